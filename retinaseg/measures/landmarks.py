"""The line from the disc's centre to the fovea."""

import math
from dataclasses import dataclass

import numpy as np

from model_store.imaging.geometry import Circle, Square
from retinaseg.catalogue.records import DiscFovea
from retinaseg.measures.units import Units

Place = tuple[float, float]  # x and y


@dataclass(frozen=True)
class Axis:
    disc: Circle
    fovea: Place

    @classmethod
    def between(cls, disc: Circle | None, fovea: Place | None) -> "Axis | None":
        """Returns None if either landmark is missing, or if the fovea lies on the disc."""
        axis = cls(disc, fovea) if disc and fovea else None
        return axis if axis and axis.length > axis.disc.diameter / 2 else None

    @property
    def length(self) -> float:
        return math.dist((self.disc.x, self.disc.y), self.fovea)

    def from_disc(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each point lies along the line, and how far to the side of it that is up in the picture."""
        cos = (self.fovea[0] - self.disc.x) / self.length
        sin = (self.fovea[1] - self.disc.y) / self.length
        x = points[:, 0] - self.disc.x
        y = points[:, 1] - self.disc.y
        along = x * cos + y * sin
        across = x * sin - y * cos  # this points up if the fovea lies to the right of the disc, and else down
        return along, across * math.copysign(1, cos)


def place_in(place: Place | None, square: Square, size: int) -> Place | None:
    """Moves a point from the photograph's pixels to those of the square drawn `size` wide."""
    moved = Circle(*place, 0).into(square, size) if place else None
    return (moved.x, moved.y) if moved else None


def measure_disc_fovea(disc: Circle | None, fovea: Place | None, pixel_size_um: float | None) -> DiscFovea | None:
    axis = Axis.between(disc, fovea)
    if axis is None:
        return None
    angle = math.degrees(math.asin((axis.fovea[1] - axis.disc.y) / axis.length))
    return DiscFovea(distance=Units(1, axis.disc.diameter, pixel_size_um).length(axis.length), angle=angle)
