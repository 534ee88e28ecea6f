"""Undoes the stretch of a picture that was resized to another shape, as data sets often are to a square."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from model_store.imaging.field import Field
from model_store.imaging.geometry import resize
from model_store.imaging.percentiles import percentiles
from model_store.imaging.photograph import Photograph

LEAST_RATIO, MOST_RATIO = 1.08, 2.2  # of the long axis to the short one
ROUND = 0.04  # a fit whose squared axes differ by less than this share ends the search, as nearly every first fit does
STRAIGHT = 0.16  # in fields: a longer side of the outline is where the frame cuts the field
LEAST_ARC = 1.3  # in fields: how much of the outline must lie on the ellipse
MOST_MISS = 0.0022  # in fields: the mean distance from that part of the outline to the ellipse


@dataclass(frozen=True)
class Transform:
    """Maps between a photograph as it was sent and the round copy in which it is segmented and measured.

    The round copy of an ordinary photograph is the photograph itself, and then every method returns what it is given.
    So no caller needs to ask whether a picture was stretched. The copy has the same area as the photograph.
    """

    stretch: float | None = None  # the field's width over its height, if the picture was stretched
    frame: tuple[int, int] = (1, 1)  # the rows and columns of a stretched picture

    @property
    def round_frame(self) -> tuple[int, int]:
        rows, columns = self.frame
        factor = math.sqrt(self.stretch or 1)
        return round(rows * factor), round(columns / factor)

    @property
    def scales(self) -> np.ndarray:
        """How many of the photograph's pixels one pixel of the round copy spans, along x and along y."""
        return np.divide(self.frame, self.round_frame)[::-1]

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """A picture, a map or a boolean mask of the photograph, as it is in the round copy."""
        return _resized(values, self.round_frame) if self.stretch else values

    def restored(self, values: np.ndarray) -> np.ndarray:
        """Undoes `rounded`."""
        return _resized(values, self.frame) if self.stretch else values

    def rounded_point(self, x: float, y: float) -> tuple[float, float]:
        x_scale, y_scale = self.scales.tolist()
        return x / x_scale, y / y_scale

    def restored_point(self, x: float, y: float) -> tuple[float, float]:
        x_scale, y_scale = self.scales.tolist()
        return x * x_scale, y * y_scale

    def round_copy(self, photograph: Photograph) -> Photograph:
        return replace(photograph, pixels=self.rounded(photograph.pixels))


NO_STRETCH = Transform()


def _resized(values: np.ndarray, frame: tuple[int, int]) -> np.ndarray:
    if values.dtype == bool:
        return _resized(values * np.uint8(255), frame) > 127
    # One axis shrinks and the other grows. Each needs its own kind of interpolation, so they are resized in turn.
    shrunk = resize(values, np.minimum(values.shape[:2], frame).tolist())
    return resize(shrunk, frame, cv2.INTER_CUBIC if values.ndim == 3 else cv2.INTER_LINEAR)


def _arcs(field: Field) -> np.ndarray:
    """Points along the curved parts of the outline, a hundredth of the field apart, in fields from its centre."""
    corners = (np.vstack([field.outline, field.outline[:1]]) - field.square.centre) / field.square.side
    sides = np.hypot(*np.diff(corners, axis=0).T)
    ends = np.concatenate([[0], sides.cumsum()])
    along = np.arange(0, ends[-1], 0.01)
    points = np.column_stack([np.interp(along, ends, corners[:, axis]) for axis in range(2)])
    return points[sides[np.searchsorted(ends, along, "right") - 1] < STRAIGHT]


def _misses(terms: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fits `terms @ weights = 1` to the kept points. Returns the weights, and about how far each point is off."""
    weights = np.linalg.lstsq(terms[kept], np.ones(kept.sum()))[0]
    return weights, np.abs(terms @ weights - 1) / 4


def find_stretch(field: Field) -> Transform:
    """A picture counts as stretched only if its field is clearly an ellipse whose axes are the picture's."""
    x, y = _arcs(field).T
    if len(x) < 100 * LEAST_ARC:
        return NO_STRETCH
    ellipse_terms = np.column_stack([x * x, y * y, x, y])
    kept = np.ones(len(x), bool)
    for _ in range(3):  # drops the worst points, since a camera's notch and a shadow's edge are no part of the ellipse
        weights, ellipse_misses = _misses(ellipse_terms, kept)
        if abs(weights[1] - weights[0]) < ROUND * weights[0]:
            return NO_STRETCH
        kept = ellipse_misses <= percentiles(ellipse_misses, 85)[0]
    _, circle_misses = _misses(np.column_stack([x * x + y * y, x, y]), kept)
    allowed_miss = min(MOST_MISS, circle_misses[kept].mean() / 3)  # the ellipse must fit far better than a circle
    if weights[:2].min() <= 0 or ellipse_misses[kept].mean() > allowed_miss:
        return NO_STRETCH
    ratio = math.sqrt(weights[1] / weights[0])
    return Transform(ratio, field.frame) if LEAST_RATIO <= max(ratio, 1 / ratio) <= MOST_RATIO else NO_STRETCH
