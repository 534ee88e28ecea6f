"""The size and the outline of the disc and the cup, and the shape of the ellipse that fits the disc."""

import math
from dataclasses import asdict

import cv2
import numpy as np
from skimage.measure import find_contours

from model_store.imaging.cdr import Extent, extent
from model_store.imaging.geometry import Circle, Ellipse
from retinaseg.catalogue.disc import DiscShape, Region
from retinaseg.measures.landmarks import Axis, Place
from retinaseg.measures.units import Units

LEAST_OVALITY = 1.05  # the long axis of a rounder disc has no reliable direction
OUTLINE_TOLERANCE = 0.6  # pixels: just enough to straighten the staircase of a mask's edge


def axis_to_fovea(disc: Ellipse, fovea: Place | None) -> Axis | None:
    return Axis.between(Circle(disc.x, disc.y, math.sqrt(disc.long_axis * disc.short_axis)), fovea)


def measure_disc_shape(disc: np.ndarray, fovea: Place | None) -> DiscShape:
    ellipse = Ellipse.of(disc)
    ovality = ellipse.long_axis / ellipse.short_axis
    axis = axis_to_fovea(ellipse, fovea)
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
    return Region.model_validate(asdict(box) | areas | {"outline": _outline(mask, box)})


def _outline(mask: np.ndarray, box: Extent) -> list[list[float]]:
    """A closed polygon [x, y] along the edge of the mask's largest shape."""
    padded = np.pad(mask[box.window], 1)  # so that the contour closes where the shape touches its box
    contour = max(find_contours(padded, 0.5), key=len)
    # A contour is (row, column) of the padded pixels' centres, and the first centre lies half a pixel outside the box.
    points = (contour[:-1, ::-1] + (box.x - 0.5, box.y - 0.5)).astype(np.float32, order="C")
    tolerance = max(OUTLINE_TOLERANCE, max(box.width, box.height) / 300)
    simplified = cv2.approxPolyDP(points, tolerance, closed=True).reshape(-1, 2)
    corners = (simplified if len(simplified) >= 3 else points).tolist()
    return [*corners, corners[0]]
