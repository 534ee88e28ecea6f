"""Masks and pictures as files, by the quickest settings: a default PNG mask takes four times as long."""

import cv2
import numpy as np

from model_store.imaging.decoding.limits import MAX_SIDE
from model_store.imaging.geometry import resize

PREVIEW_SIDE = 2048
FAST_PNG = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]


def png(mask: np.ndarray) -> bytes:
    """One bit a pixel for a boolean mask, else grey or BGR."""
    bilevel = [cv2.IMWRITE_PNG_BILEVEL, int(mask.dtype == bool)]
    return cv2.imencode(".png", np.ascontiguousarray(mask).view(np.uint8), FAST_PNG + bilevel)[1].tobytes()


def shrunk(picture: np.ndarray, side: int) -> np.ndarray:
    scale = side / max(picture.shape[:2])
    return picture if scale >= 1 else resize(picture, tuple(max(1, round(n * scale)) for n in picture.shape[:2]))


def jpeg(picture: np.ndarray, side: int = MAX_SIDE) -> bytes:
    swapped = cv2.cvtColor(shrunk(picture, side), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", swapped, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
