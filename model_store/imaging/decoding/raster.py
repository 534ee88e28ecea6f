"""JPEG, PNG, TIFF, BMP, WebP, PPM, GIF and JPEG 2000 files. Pillow decodes 8 bits, and imagecodecs the deeper ones."""

import io

import imagecodecs
import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from model_store.errors import ImageTooLarge, UnsupportedFormat
from model_store.imaging.decoding import streams, tiff
from model_store.imaging.decoding.colour import from_ybr
from model_store.imaging.decoding.deep_colour import decode_deep_colour, is_deep_colour
from model_store.imaging.decoding.depth import consume_to_rgb8, image_to_rgb8
from model_store.imaging.decoding.limits import TOO_LARGE, check_size, damage_reported
from model_store.imaging.decoding.orientation import orientation_of, upright
from model_store.imaging.photograph import Photograph

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "GIF", "JPEG2000")
SIGNATURES = (streams.JPEG, b"\x89PNG", *tiff.SIGNATURES, b"GIF8", streams.JP2, streams.CODESTREAM)


class RasterFile:
    def __init__(self, content: bytes) -> None:
        with damage_reported("picture"):
            self._picture = _picture(content)
        self.width = self._picture.width
        self.height = self._picture.height

    def decode(self) -> Photograph:
        with damage_reported("picture"):
            return Photograph(self._picture.pixels())


class _PillowPicture:
    def __init__(self, content: bytes) -> None:
        self._content = content
        image = self._open()
        self.width, self.height = image.size
        check_size(self.width, self.height)
        # A camera's JPEG may carry smaller previews of its one photograph, which don't count.
        several_frames = image.format != "MPO" and getattr(image, "is_animated", False)
        check_size(self.width, self.height, several_frames)

    def _open(self) -> ImageFile.ImageFile:
        return Image.open(io.BytesIO(self._content), formats=FORMATS)

    def pixels(self) -> np.ndarray:
        image = self._open()
        if is_deep_colour(image, self._content):
            return decode_deep_colour(image, self._content)
        # The same decoder as Pillow's, without the copies that double its time. It would pad a file that is cut short.
        if image.format in ("JPEG", "MPO") and image.mode == "RGB" and self._content.endswith(streams.EOI):
            pixels = imagecodecs.jpeg8_decode(self._content, outcolorspace="RGB")
            return upright(pixels, orientation_of(image.getexif()))
        ImageOps.exif_transpose(image, in_place=True)
        return image_to_rgb8(image)


class _DeepJpeg:
    """A JPEG file of more than 8 bits, which Pillow can't open."""

    def __init__(self, content: bytes) -> None:
        self._stream = streams.read_stream(content)
        self.width = self._stream.width
        self.height = self._stream.height
        if self._stream.channels not in (1, 3):
            raise UnsupportedFormat("The JPEG file is neither RGB nor grey. Save it as one of those.")

    def pixels(self) -> np.ndarray:
        stream = self._stream
        exif = Image.Exif()
        exif.load(stream.exif)
        ybr = stream.ybr
        if ybr is None:
            ybr = stream.frame not in streams.LOSSLESS
        if ybr and stream.channels == 3:
            pixels = from_ybr(stream.samples(), stream.bits)
        else:
            pixels = consume_to_rgb8(stream.samples(), 2**stream.bits - 1)
        return upright(pixels, orientation_of(exif))


def _picture(content: bytes) -> tiff.Tiff | _PillowPicture | _DeepJpeg:
    if content.startswith(tiff.SIGNATURES):
        return tiff.Tiff(content)
    try:
        return _PillowPicture(content)
    except Image.DecompressionBombError:
        raise ImageTooLarge(TOO_LARGE) from None
    except UnidentifiedImageError:
        if content.startswith(streams.JPEG):
            return _DeepJpeg(content)
        if content.startswith(SIGNATURES):
            raise
        raise UnsupportedFormat(
            "The file is in no format that is read here. Send JPEG, PNG, TIFF, BMP, WebP, PPM, GIF, JPEG 2000 or DICOM."
        ) from None
