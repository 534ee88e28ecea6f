"""What the vessel measures are computed from."""

from dataclasses import dataclass

import numpy as np

from model_store.imaging.geometry import Circle, Square
from model_store.imaging.stretch import NO_STRETCH, Transform
from retinaseg.measures.landmarks import Axis, Place
from retinaseg.measures.units import Units

SIZE = 1024  # the width at which an ordinary field is measured, so that the camera's resolution doesn't matter
FAINT = 0.05  # the vessel probability down to which a centre line is followed; chosen on the training photographs


@dataclass(frozen=True, eq=False)
class VesselMaps:
    """A square of the photograph, redrawn so that the retina has its usual scale.

    All arrays have one size, which is usually `SIZE`. The masks are boolean, and the landmarks and the area are in the
    arrays' pixels.
    """

    square: Square
    vessel: np.ndarray
    field: np.ndarray  # the visible retina
    field_area: float
    artery: np.ndarray | None = None  # where a vessel, if there is one, is an artery
    faint: np.ndarray | None = None  # where the vessel probability is above `FAINT`
    picture: np.ndarray | None = None  # RGB. Without it, the widths behind CRAE and CRVE are the mask's.
    disc: Circle | None = None
    fovea: Place | None = None
    pixel_size_um: float | None = None  # of the photograph
    transform: Transform = NO_STRETCH  # from the round copy, in which `square` lies, to the photograph

    @property
    def scale(self) -> float:
        """How many of the photograph's pixels one pixel of the maps spans."""
        return self.square.side / len(self.vessel)

    @property
    def units(self) -> Units:
        return Units(self.scale, self.disc.diameter * self.scale if self.disc else None, self.pixel_size_um)

    @property
    def axis(self) -> Axis | None:
        return Axis.between(self.disc, self.fovea)

    def to_photograph(self, points: np.ndarray) -> np.ndarray:
        """Moves points (x, y) from the maps' pixels to those of the picture as it was sent. 0 is the edge of both."""
        places = points * self.scale + (self.square.left, self.square.top)
        return places * self.transform.scales
