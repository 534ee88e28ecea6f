"""A skeleton's segments side by side, each with its width and its kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retinaseg.measures.polylines import Layout
from retinaseg.measures.skeleton import Segment


@dataclass(frozen=True, eq=False)
class Lines:
    """The first arrays have a row for each point, as a `Segment`'s do, and the last three one for each segment."""

    layout: Layout
    points: np.ndarray
    steps: np.ndarray
    areas: np.ndarray
    clear: np.ndarray
    knots: np.ndarray
    radii: np.ndarray
    redness: np.ndarray  # the share of the centre line that is artery

    @classmethod
    def of(cls, segments: Sequence[Segment], artery: np.ndarray | None = None) -> "Lines":
        def joined(name: str, empty: np.ndarray) -> np.ndarray:
            return np.concatenate([empty, *(getattr(segment, name) for segment in segments)])

        layout = Layout(np.array([len(segment.points) for segment in segments], int))
        x, y = joined("pixels", np.zeros((0, 2), int)).T
        return cls(
            layout,
            joined("points", np.zeros((0, 2))),
            joined("steps", np.zeros(0)),
            joined("areas", np.zeros(0)),
            joined("clear", np.zeros(0, bool)),
            np.array([segment.knots for segment in segments], int).reshape(-1, 2),
            np.array([segment.radii for segment in segments]).reshape(-1, 2),
            np.zeros(len(segments)) if artery is None else layout.sums(artery[y, x]) / layout.counts,
        )

    @cached_property
    def arcs(self) -> np.ndarray:
        return self.layout.sums(self.steps)

    @cached_property
    def chords(self) -> np.ndarray:
        return np.hypot(*(self.points[self.layout.last] - self.points[self.layout.first]).T)

    @cached_property
    def widths(self) -> np.ndarray:
        """Each segment's area over its length: away from its ends, if it is long enough."""
        used = self.clear | (self.layout.sums(self.clear) < 3)[self.layout.owner]
        return (self.layout.sums(self.areas * used) / self.layout.sums(self.steps * used).clip(min=1)).clip(min=1)
