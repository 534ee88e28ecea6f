"""Masks and pictures as files, by the quickest settings."""

import struct
import zlib

import cv2
import imagecodecs
import numpy as np

from model_store.imaging.decoding.limits import MAX_SIDE
from model_store.imaging.geometry import resize

PREVIEW_SIDE = 2048
FAST_PNG = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]


def png(mask: np.ndarray) -> bytes:
    """One bit a pixel for a boolean mask, else grey or BGR."""
    if mask.dtype != bool:
        return cv2.imencode(".png", np.ascontiguousarray(mask), FAST_PNG)[1].tobytes()
    # Written here, because the codecs pack bits one at a time, and take five to ten times as long.
    rows = np.pad(np.packbits(mask, axis=1), ((0, 0), (1, 0)))  # each row starts with its filter's number, 0
    header = struct.pack(">IIBBBBB", mask.shape[1], len(mask), 1, 0, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + imagecodecs.zlibng_encode(rows.tobytes(), level=2), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def shrunk(picture: np.ndarray, side: int) -> np.ndarray:
    """The picture, scaled down if its longer side is over `side`."""
    scale = side / max(picture.shape[:2])
    if scale >= 1:
        return picture
    return resize(picture, tuple(max(1, round(length * scale)) for length in picture.shape[:2]))


def jpeg(picture: np.ndarray, side: int = MAX_SIDE) -> bytes:
    bgr = cv2.cvtColor(shrunk(picture, side), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
