"""A distribution as an SVG figure."""

from collections.abc import Sequence
from html import escape

import numpy as np

BINS = 20
LEFT, TOP, WIDTH, HEIGHT = 62, 8, 232, 100


def _step(most: int) -> int:
    """A round whole number, of which at most four reach `most`."""
    return next(step for power in range(12) for unit in (1, 2, 5) if 4 * (step := unit * 10**power) >= most)


def histogram(title: str, values: Sequence[float]) -> str:
    numbers = np.asarray(values)
    counts, edges = np.histogram(numbers, BINS, (numbers.min(), numbers.max() + 1e-3))
    step, floor, wide = _step(counts.max()), TOP + HEIGHT, WIDTH / BINS
    ticks = range(0, counts.max() + step, step)
    axis = "".join(
        f'<path d="M{LEFT - 3} {(y := floor - HEIGHT * tick / ticks[-1]):.1f}h{WIDTH + 3}"/>'
        f'<text class="count" x="{LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{tick:,}</text>'
        for tick in ticks
    )
    axis += f'<text transform="translate(10 {TOP + HEIGHT // 2}) rotate(-90)" text-anchor="middle">Photographs</text>'
    bars = "".join(
        f'<rect x="{LEFT + wide * k:.1f}" y="{floor - height:.1f}" width="{wide - 1:.1f}" height="{height:.1f}">'
        f"<title>{edges[k]:.4g} to {edges[k + 1]:.4g}: {counts[k]}</title></rect>"
        for k, height in enumerate(HEIGHT * counts / ticks[-1])
    )
    ends = "".join(
        f'<text x="{LEFT + wide * k:.0f}" y="{floor + 16}" text-anchor="{anchor}">{edges[k]:.3f}</text>'
        for k, anchor in ((0, "start"), (BINS // 2, "middle"), (BINS, "end"))
    )
    caption = f"<b>{escape(title)}</b><br>median {np.median(numbers):.3f} of {len(numbers):,}"
    return (
        f'<figure><svg viewBox="0 0 300 130" role="img" aria-label="{escape(title)}">{axis}{bars}{ends}</svg>'
        f"<figcaption>{caption}</figcaption></figure>"
    )
