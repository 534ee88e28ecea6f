"""The size and the outline of the disc and the cup, and the shape of the ellipse that fits the disc."""

import math
from dataclasses import asdict, dataclass

import cv2
import numpy as np
from skimage.measure import find_contours

from model_store.imaging.cdr import extent
from model_store.imaging.geometry import Circle
from retinaseg.catalogue.disc import DiscShape, Region
from retinaseg.measures.landmarks import Axis, Place
from retinaseg.measures.units import Units

LEAST_OVALITY = 1.05  # the long axis of a rounder disc has no reliable direction
OUTLINE_TOLERANCE = 0.6  # pixels: just enough to straighten the staircase of a mask's edge


@dataclass(frozen=True)
class Ellipse:
    x: float
    y: float
    long_axis: float  # full lengths, in pixels
    short_axis: float
    angle: float  # of the long axis, in radians clockwise from the right

    @classmethod
    def of(cls, mask: np.ndarray) -> "Ellipse":
        """The ellipse with the mask's centroid and second moments."""
        box = extent(mask)
        assert box is not None
        moments = cv2.moments(mask[box.window].view(np.uint8), binaryImage=True)
        x, y, xx, xy, yy = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02"))
        # The variances along the two axes are `mean` plus and minus `spread`. A pixel's own variance is 1 / 12.
        mean = (xx + yy) / 2 + 1 / 12
        spread = math.hypot((xx - yy) / 2, xy)
        return cls(
            x=box.x + x + 0.5,
            y=box.y + y + 0.5,
            long_axis=4 * math.sqrt(mean + spread),
            short_axis=4 * math.sqrt(mean - spread),
            angle=math.atan2(2 * xy, xx - yy) / 2,
        )

    def axis_to(self, fovea: Place | None) -> Axis | None:
        return Axis.between(Circle(self.x, self.y, math.sqrt(self.long_axis * self.short_axis)), fovea)


def measure_disc_shape(disc: np.ndarray, fovea: Place | None) -> DiscShape:
    ellipse = Ellipse.of(disc)
    ovality = ellipse.long_axis / ellipse.short_axis
    axis = ellipse.axis_to(fovea)
    if ovality < LEAST_OVALITY or axis is None:
        return DiscShape(ovality=ovality, torsion=None)
    on_long_axis = np.array([(ellipse.x + math.cos(ellipse.angle), ellipse.y + math.sin(ellipse.angle))])
    temporal, up = (float(part[0]) for part in axis.from_disc(on_long_axis))
    lean = temporal * math.copysign(1, up)  # of the long axis's upper end, towards the fovea
    return DiscShape(ovality=ovality, torsion=math.degrees(math.atan2(lean, abs(up))))


def measure_region(mask: np.ndarray, pixel_size_um: float | None) -> Region | None:
    box = extent(mask)
    if box is None:
        return None
    areas = Units(pixel_size_um=pixel_size_um).area_fields(box.area)
    return Region.model_validate(asdict(box) | areas | {"outline": outline_of(mask)})


def outline_of(mask: np.ndarray) -> list[list[float]]:
    """A closed polygon [x, y] along the edge of the mask's largest shape. It is empty for an empty mask."""
    box = extent(mask)
    if box is None:
        return []
    padded = np.pad(mask[box.window], 1)  # so that the contour closes where the shape touches its box
    contour = max(find_contours(padded, 0.5), key=len)
    # A contour is (row, column) of the padded pixels' centres, and the first centre lies half a pixel outside the box.
    points = (contour[:-1, ::-1] + (box.x - 0.5, box.y - 0.5)).astype(np.float32, order="C")
    tolerance = max(OUTLINE_TOLERANCE, max(box.width, box.height) / 300)
    simplified = cv2.approxPolyDP(points, tolerance, closed=True).reshape(-1, 2)
    corners = (simplified if len(simplified) >= 3 else points).tolist()
    return [*corners, corners[0]]
