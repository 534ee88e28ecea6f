"""Undoes the stretch of a picture that was resized to another shape, as data sets often are to a square."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from model_store.imaging.field import Field
from model_store.imaging.geometry import resize
from model_store.imaging.photograph import Photograph

LEAST_RATIO, MOST_RATIO = 1.08, 2.2  # of the long axis to the short one
STRAIGHT = 0.16  # in fields: a longer side of the outline is where the frame cuts the field
LEAST_ARC = 1.3  # in fields: how much of the outline must lie on the ellipse
MOST_MISS = 0.0022  # in fields: the mean distance from that part of the outline to the ellipse


@dataclass(frozen=True)
class Stretch:
    """Maps between a picture and its round copy. The copy has the same area, so areas in pixels stay as they are."""

    ratio: float  # the field's width over its height
    frame: tuple[int, int]  # the picture's rows and columns

    @property
    def round_frame(self) -> tuple[int, int]:
        return round(self.frame[0] * math.sqrt(self.ratio)), round(self.frame[1] / math.sqrt(self.ratio))

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """A picture, a map or a boolean mask, as it is in the round copy."""
        return _resized(values, self.round_frame)

    def restored(self, values: np.ndarray) -> np.ndarray:
        return _resized(values, self.frame)

    def rounded_point(self, x: float, y: float) -> tuple[float, float]:
        return x * self.round_frame[1] / self.frame[1], y * self.round_frame[0] / self.frame[0]

    def restored_point(self, x: float, y: float) -> tuple[float, float]:
        return x * self.frame[1] / self.round_frame[1], y * self.frame[0] / self.round_frame[0]

    def of(self, photograph: Photograph) -> Photograph:
        return replace(photograph, pixels=self.rounded(photograph.pixels))


def _resized(values: np.ndarray, frame: tuple[int, int]) -> np.ndarray:
    if values.dtype == bool:
        return _resized(values * np.uint8(255), frame) > 127
    fewer = np.minimum(values.shape[:2], frame).tolist()  # one axis shrinks and the other grows
    return resize(resize(values, fewer), frame, cv2.INTER_CUBIC if values.ndim == 3 else cv2.INTER_LINEAR)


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


def find_stretch(field: Field) -> Stretch | None:
    """None unless the field is clearly an ellipse whose axes are the picture's."""
    x, y = _arcs(field).T
    kept, terms = np.ones(len(x), bool), np.column_stack([x * x, y * y, x, y])
    if len(x) < 100 * LEAST_ARC:
        return None
    for _ in range(3):  # a camera's notch and a shadow's edge are no part of the ellipse
        weights, misses = _misses(terms, kept)
        kept = misses <= np.percentile(misses, 85)
    circle = _misses(np.column_stack([x * x + y * y, x, y]), kept)[1]
    if weights[:2].min() <= 0 or misses[kept].mean() > min(MOST_MISS, circle[kept].mean() / 3):
        return None
    ratio = math.sqrt(weights[1] / weights[0])
    return Stretch(ratio, field.frame) if LEAST_RATIO <= max(ratio, 1 / ratio) <= MOST_RATIO else None
