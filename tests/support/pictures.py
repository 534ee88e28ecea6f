"""The sample photograph, and the files that tests make of it."""

import base64
import io
import struct
import zlib
from functools import cache

import cv2
import numpy as np
from PIL import Image
from skimage.data import retina

SIDE = 640
DISC = (98, 293, 95)  # x, y and diameter in `fundus()`
FOVEA = (319, 318)


@cache
def fundus():
    """Wider than high, so that a swap of rows and columns shows."""
    picture = cv2.resize(retina(), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    picture = np.pad(picture, ((0, 0), (0, 24), (0, 0)))
    picture.flags.writeable = False
    return picture


def saved(picture, format="PNG", **options):
    file = io.BytesIO()
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(np.ascontiguousarray(picture))
    image.save(file, format, **options)
    return file.getvalue()


@cache
def jpeg():
    return saved(fundus(), "JPEG", quality=95)


def opened(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def mask_of(text):
    return opened(base64.b64decode(text)) > 0


def ellipse(shape, centre, axes, angle=0):
    canvas = np.zeros(shape, np.uint8)
    return cv2.ellipse(canvas, (centre, (2 * axes[0], 2 * axes[1]), angle), 1, -1).view(bool)


def dice(a, b):
    assert a.shape == b.shape
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def black_png(width, height):
    """A few kilobytes, however many pixels."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    rows = zlib.compress(bytes((1 + (width + 7) // 8) * height))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
