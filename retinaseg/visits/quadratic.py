"""The quadratic transform, which maps one photograph of the curved retina onto another (Can et al. 2002)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

Mapping = Callable[[np.ndarray], np.ndarray]
GRID_STEP = 8  # pixels: a whole frame is mapped at this spacing, and interpolated between


def terms(points: np.ndarray) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], -1)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """`coefficients` has a row for each of 1, x, y, x², xy and y², and a column for the new x and the new y."""

    coefficients: np.ndarray

    @classmethod
    def affine(cls, matrix: np.ndarray) -> Self:
        """From OpenCV's 2 x 3 matrix."""
        return cls(np.vstack([matrix[:, 2], matrix[:, 0], matrix[:, 1], np.zeros((3, 2))]))

    @classmethod
    def of(cls, mapping: Mapping, side: float) -> Self:
        """The coefficients of a mapping that is known to be quadratic, such as one between scaled frames."""
        points = np.mgrid[:3, :3].reshape(2, -1).T / 2
        scaled = np.linalg.lstsq(terms(points), mapping(points * side))[0]
        return cls(scaled / terms(np.full(2, float(side)))[:, None])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return terms(points) @ self.coefficients

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        return (self(point + np.eye(2)) - self(point - np.eye(2))).T / 2

    def scale_and_rotation(self, point: np.ndarray) -> tuple[float, float]:
        """The magnification near a point, and the clockwise rotation in degrees."""
        (a, b), (c, d) = self.jacobian(point)
        return float(np.sqrt(abs(a * d - b * c))), float(np.degrees(np.arctan2(c - b, a + d)))

    def pull(self, picture: np.ndarray, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """A picture of `shape`, in which each pixel has the value that `picture` has at the pixel's mapped place."""
        rows, columns = (math.ceil(side / GRID_STEP) + 2 for side in shape[:2])
        grid = (np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))) - 0.5) * GRID_STEP
        places = cv2.resize((self(grid) - 0.5).astype(np.float32), None, fx=GRID_STEP, fy=GRID_STEP)
        places = places[GRID_STEP : GRID_STEP + shape[0], GRID_STEP : GRID_STEP + shape[1]]
        return cv2.remap(picture, places, None, interpolation)  # type: ignore[call-overload]
