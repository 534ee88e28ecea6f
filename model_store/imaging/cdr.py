"""The cup-to-disc ratios."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Extent:
    """A shape's bounding box, from its top left corner, and its area. All in pixels."""

    x: int
    y: int
    width: int
    height: int
    area: int

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


@dataclass(frozen=True)
class Ratios:
    """The cup's height, width and area over the disc's."""

    vertical: float
    horizontal: float
    area: float


def extent(mask: np.ndarray) -> Extent | None:
    """The mask's bounding box and area, or None for an empty mask."""
    rows = np.flatnonzero(mask.any(1))
    if not len(rows):
        return None
    band = mask[rows[0] : rows[-1] + 1]
    columns = np.flatnonzero(band.any(0))
    width = int(columns[-1] - columns[0]) + 1
    return Extent(x=int(columns[0]), y=int(rows[0]), width=width, height=len(band), area=int(np.count_nonzero(band)))


def ratios(disc: Extent, cup: Extent) -> Ratios:
    return Ratios(cup.height / disc.height, cup.width / disc.width, cup.area / disc.area)


def longest_column_cdr(disc: np.ndarray, cup: np.ndarray) -> float:
    """The vertical CDR as the REFUGE challenge scores it. A tilted cup's longest column is less than its height."""
    return float(cup.sum(0).max() / max(disc.sum(0).max(), 1))
