"""The polar transform of a square picture about its centre. Rows are radius and columns angle."""

from functools import lru_cache

import cv2
import numpy as np

from model_store.manifest import Geometry


@lru_cache(maxsize=16)
def view_points(geometry: Geometry) -> np.ndarray:
    """Where each of the network's pixels lies in the square from -1 to 1: rows x columns x (x, y)."""
    size = geometry.size
    if not geometry.polar:
        return square_points(size)
    radius = (np.arange(size) + 0.5) / size
    angle = (np.arange(-geometry.wrap, size + geometry.wrap) + 0.5) / size * 2 * np.pi
    return np.stack([np.outer(radius, np.cos(angle)), np.outer(radius, np.sin(angle))], -1).astype(np.float32)


def square_points(size: int) -> np.ndarray:
    """The centres of a size x size grid over the square from -1 to 1: rows x columns x (x, y)."""
    axis = (np.arange(size, dtype=np.float32) + 0.5) / size * 2 - 1
    return np.stack(np.meshgrid(axis, axis), -1)


def sample(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Reads a square picture at points given from -1 to 1."""
    return cv2.remap(picture, *_pixels(points, len(picture)), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _pixels(points: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Points from -1 to 1 as the x and y maps that `cv2.remap` takes, for a picture `size` wide."""
    x, y = cv2.split(((points + 1) * (size / 2) - 0.5).astype(np.float32, copy=False))
    return x, y


@lru_cache(maxsize=16)
def _view_pixels(geometry: Geometry, size: int) -> tuple[np.ndarray, np.ndarray]:
    return _pixels(view_points(geometry), size)


def to_view(picture: np.ndarray, geometry: Geometry) -> np.ndarray:
    """The square picture as the network sees it: polar, or plainly resized."""
    return cv2.remap(picture, *_view_pixels(geometry, len(picture)), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def seamless(logits: np.ndarray, geometry: Geometry) -> np.ndarray:
    """Cross-fades the logits of the angles that both ends of a polar map show, so that no seam is left."""
    if not (geometry.polar and geometry.wrap):
        return logits
    overlap = 2 * geometry.wrap
    share = (np.arange(overlap, dtype=np.float32) + 0.5) / overlap
    faded = share * logits[:, :overlap] + (1 - share) * logits[:, -overlap:]
    joined = logits.copy()
    joined[:, :overlap] = faded
    joined[:, -overlap:] = faded
    return joined


def from_view(values: np.ndarray, geometry: Geometry, size: int) -> np.ndarray:
    """Undoes `to_view` for one float32 map, at size x size. Past the polar picture's reach the map is zero."""
    if not geometry.polar:
        return cv2.resize(values, (size, size))
    columns, rows, within = _polar_places(geometry, size)
    return cv2.remap(values, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) * within


@lru_cache(maxsize=16)
def _polar_places(geometry: Geometry, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel of a square: its column and row in the polar picture, and whether that picture covers it."""
    x, y = np.moveaxis(square_points(size), -1, 0)
    radius = np.hypot(x, y)
    turn = np.arctan2(y, x) / (2 * np.pi) % 1
    return turn * geometry.size + geometry.wrap - 0.5, radius * geometry.size - 0.5, radius < 1
