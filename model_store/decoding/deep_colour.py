"""Colour of more than 8 bits. Pillow keeps only the high byte of it, which leaves 12-bit samples black."""

import io
import logging

import cv2
import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageFile, ImageOps

from model_store.decoding.depth import to_rgb8
from model_store.errors import UnsupportedFormat

JPEG2000_HEADER = b"\xff\x4f\xff\x51"
JPEG2000_DEPTH = 42  # from the header to the byte whose low 7 bits are the first channel's depth less one

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
logging.getLogger("tifffile").setLevel(logging.CRITICAL + 1)


def is_deep_colour(image: ImageFile.ImageFile, content: bytes) -> bool:
    if image.mode not in ("RGB", "RGBA", "LA"):
        return False
    if image.format == "TIFF":
        return np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8
    if image.format == "JPEG2000":  # Pillow scales the depths in between rightly
        return content[content.index(JPEG2000_HEADER) + JPEG2000_DEPTH] == 15
    if image.format == "PPM":  # Pillow reads all but plain 8-bit files sample by sample, in Python
        return image.tile[0].codec_name != "raw"
    return image.format == "PNG" and ";16" in str(image.tile[0].args)


def decode_deep_colour(image: Image.Image, content: bytes) -> np.ndarray:
    planar = image.format == "TIFF" and image.getexif().get(ExifTags.Base.PlanarConfiguration) == 2
    samples = _planes(content) if planar else _interleaved(content)
    pixels = to_rgb8(samples if samples.ndim == 2 else samples[..., :3])
    if samples.shape[2:] == (4,):
        pixels[samples[..., 3] == 0] = 0
    if image.format != "PNG" and not planar:  # OpenCV has turned a TIFF upright, and the others have no orientation
        return pixels
    upright = Image.fromarray(pixels)
    upright.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return np.asarray(ImageOps.exif_transpose(upright))


def _interleaved(content: bytes) -> np.ndarray:
    samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    assert samples is not None
    if samples.ndim == 2:
        return samples
    return cv2.cvtColor(samples, cv2.COLOR_BGR2RGB if samples.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _planes(content: bytes) -> np.ndarray:
    """OpenCV scrambles these."""
    page = tifffile.TiffFile(io.BytesIO(content)).pages.first
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise UnsupportedFormat("The TIFF file holds 16-bit colour in compressed planes. Save it interleaved.")
    return np.dstack(list(page.asarray()))


def refuse_float_colour(content: bytes) -> None:
    """Pillow can't open such a TIFF, which would otherwise pass for a damaged one."""
    if content.startswith((b"II", b"MM")) and tifffile.TiffFile(io.BytesIO(content)).pages.first.sampleformat == 3:
        raise UnsupportedFormat("The TIFF file holds floating-point colour. Save it with 8 or 16 bits.")
