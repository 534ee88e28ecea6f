"""Decodes files of more than 8 bits that Pillow opens but misreads: it keeps the high byte, or lets values overflow."""

import io
import re

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile, PngImagePlugin

from model_store.imaging.decoding import tiff
from model_store.imaging.decoding.depth import consume_to_rgb8, unsigned
from model_store.imaging.decoding.orientation import orientation_of, upright
from model_store.imaging.decoding.streams import read_stream

PNG_SIGNATURE_BYTES = 8
PNG_CHECKSUM_BYTES = 4


def is_deep_colour(image: ImageFile.ImageFile, content: bytes) -> bool:
    if image.format == "TIFF":
        return np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8 and len(image.getbands()) > 1
    if image.format == "JPEG2000":
        return read_stream(content).bits > 8
    if image.format == "PPM":  # Pillow reads all but plain 8-bit files sample by sample, in Python
        return image.mode in ("RGB", "L", "I") and image.tile[0].codec_name != "raw"
    return image.format == "PNG" and ";16" in str(image.tile[0].args) and image.mode in ("RGB", "RGBA", "LA")


def decode_deep_colour(image: ImageFile.ImageFile, content: bytes) -> np.ndarray:
    if image.format == "TIFF":
        return tiff.Tiff(content).pixels()
    if image.format == "JPEG2000":
        stream = read_stream(content)
        return consume_to_rgb8(unsigned(stream.samples()), 2**stream.bits - 1)
    if image.format == "PPM":
        return _ppm(image, content)
    return upright(consume_to_rgb8(imagecodecs.png_decode(content)), _png_orientation(content))


def _ppm(image: ImageFile.ImageFile, content: bytes) -> np.ndarray:
    codec, _, offset, arguments = image.tile[0]
    assert isinstance(arguments, tuple)
    white = arguments[-1]
    shape = image.height, image.width, len(image.getbands())
    if codec == "ppm_plain":
        samples = np.fromstring(re.sub(rb"#.*", b"", content[offset:]), np.uint16, sep=" ")
    else:
        samples = np.frombuffer(content, ">u2" if white > 255 else "u1", np.prod(shape), offset)
    return consume_to_rgb8(samples[: np.prod(shape)].reshape(shape), white)


def _png_orientation(content: bytes) -> int:
    """The EXIF orientation, read chunk by chunk. It may follow the pixels, which Pillow would decode to get there."""
    file = io.BytesIO(content)
    carrier = Image.Image()
    file.seek(PNG_SIGNATURE_BYTES)
    chunks = PngImagePlugin.PngStream(file)
    while file.tell() + 8 <= len(content):
        kind, start, length = chunks.read()
        if kind == b"IEND":
            break
        if kind in (b"eXIf", b"tEXt", b"zTXt", b"iTXt"):
            chunks.call(kind, start, length)
        file.seek(start + length + PNG_CHECKSUM_BYTES)
    carrier.info = chunks.im_info
    return orientation_of(carrier.getexif())
