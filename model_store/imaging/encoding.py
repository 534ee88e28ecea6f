"""Masks and pictures as files, by the quickest settings."""

import struct
import zlib

import cv2
import imagecodecs
import numpy as np

from model_store.imaging.decoding.limits import MAX_SIDE
from model_store.imaging.geometry import resize

PREVIEW_SIDE = 2048


def png(picture: np.ndarray) -> bytes:
    """Of a boolean mask, with one bit a pixel, or of a grey or RGB picture.

    It is written here, because the codecs take twice as long for a picture, and five to ten times as long for a mask.
    """
    height, width = picture.shape[:2]
    is_mask = picture.dtype == bool
    samples = np.packbits(picture, axis=1) if is_mask else picture.reshape(height, -1)
    rows = np.zeros((height, 1 + samples.shape[1]), np.uint8)  # each row starts with its filter's number
    rows[:, 1:] = samples
    if not is_mask:  # filter 2 stores each row's difference from the row above
        rows[:, 0] = 2
        rows[1:, 1:] -= samples[:-1]
    colour_type = 2 if picture.ndim == 3 else 0
    header = struct.pack(">IIBBBBB", width, height, 1 if is_mask else 8, colour_type, 0, 0, 0)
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
