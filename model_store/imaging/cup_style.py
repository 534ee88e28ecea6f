"""Cup styles: graders differ in where they end the cup, and one style is turned into another by a power.

Along each ray from the cup's centre, the cup's radius over the disc's radius is raised to that power.
"""

from contextlib import suppress
from typing import Literal

import numpy as np

from model_store.imaging.cdr import extent
from model_store.imaging.geometry import Circle, sample_rays

CupStyle = Literal["narrow", "wide"] | float
POWERS = {"narrow": 1.0, "wide": 1 / 1.3}  # REFUGE's graders and ORIGA's, from the two sets' median CDRs
LEAST_POWER = 0.25
MOST_POWER = 4.0
RAYS = 360
ANGLES = np.linspace(-np.pi, np.pi, RAYS, endpoint=False)


def power_of(style: CupStyle) -> float:
    return POWERS[style] if isinstance(style, str) else style


def nearest_style(power: float) -> str:
    return min(POWERS, key=lambda name: abs(POWERS[name] - power))


def radii(mask: np.ndarray, x: float, y: float) -> np.ndarray:
    """How far a mask of 0 to 255 reaches from (x, y) at each of `ANGLES`, to a fraction of a pixel."""
    steps = np.linspace(0, np.hypot(*mask.shape), 1024, dtype=np.float32)
    along = sample_rays(mask, x, y, ANGLES, steps) / 255
    lengths = (along.sum(1) - along[:, 0] / 2) * steps[1]  # the mask's integral along each ray, by the trapezoid rule
    return np.maximum(lengths, 1e-3)


def at_angles(values: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """Interpolates `values`, which has one value for each of `ANGLES`, in the directions (dx, dy)."""
    return np.interp(np.arctan2(dy, dx), np.append(ANGLES, np.pi), np.append(values, values[0])).astype(np.float32)


def _rays(disc: np.ndarray, cup: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """At each of `ANGLES`, the disc's radius and the cup's share of it. Then each pixel's dx and dy from the centre."""
    centre = Circle.of(np.ascontiguousarray(cup))
    outer, inner = (radii(mask * np.uint8(255), centre.x, centre.y) for mask in (disc, cup))
    dy, dx = np.ogrid[: disc.shape[0], : disc.shape[1]]
    dx, dy = (dx + 0.5 - centre.x).astype(np.float32), (dy + 0.5 - centre.y).astype(np.float32)
    return outer, np.minimum(inner / outer, 1), dx, dy


def restyled(disc: np.ndarray, cup: np.ndarray, power: float) -> np.ndarray:
    """The cup's mask in another style: a power under 1 widens it. The masks are boolean."""
    if power == 1:
        return cup
    box = extent(disc)
    if box is None or not cup[box.window].any():
        return cup
    outer, share, dx, dy = _rays(disc[box.window], cup[box.window])
    styled = np.zeros_like(cup)
    styled[box.window] = (np.hypot(dx, dy) < at_angles(outer * share**power, dx, dy)) & disc[box.window]
    return styled


def vertical_cdrs(disc: np.ndarray, cup: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """The vertical CDR that `restyled` gives at each power, without drawing each cup. The disc must hold a cup."""
    box = extent(disc)
    assert box is not None
    outer, share, dx, dy = _rays(disc[box.window], cup[box.window])
    relative_radius = np.maximum(np.hypot(dx, dy) / at_angles(outer, dx, dy), 1e-6)
    # A pixel is in the cup while relative_radius < share ** power. Solve that for the power at which it leaves.
    leaving_power = np.log(relative_radius) / np.minimum(np.log(at_angles(share, dx, dy)), -1e-9)
    row_leaving_power = (leaving_power * disc[box.window]).max(1)
    cup_heights = (row_leaving_power > powers[:, None]).sum(1)
    return cup_heights / box.height


def parse_style(given: str | float) -> CupStyle:
    """`narrow` or `wide`, in any case, or a power."""
    name = str(given).strip().lower()
    if name in POWERS:
        return "narrow" if name == "narrow" else "wide"
    with suppress(ValueError):
        power = float(name)
        if LEAST_POWER <= power <= MOST_POWER:
            return power
    raise ValueError(f"a cup style is narrow, wide, or a number from {LEAST_POWER:g} to {MOST_POWER:g}")
