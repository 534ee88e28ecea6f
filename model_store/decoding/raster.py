"""JPEG, PNG, TIFF, BMP, WebP, PPM, GIF and JPEG 2000 files."""

import io
import warnings

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from model_store.decoding.deep_colour import decode_deep_colour, is_deep_colour, refuse_float_colour
from model_store.decoding.depth import inverted, to_rgb8
from model_store.decoding.limits import TOO_LARGE, check_size, damage_reported
from model_store.errors import ImageTooLarge, UnsupportedFormat
from model_store.photograph import Photograph

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "GIF", "JPEG2000")
SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"GIF8")

warnings.filterwarnings("ignore", module=r"PIL\.")  # it warns of sizes and damage that we refuse ourselves


class RasterFile:
    def __init__(self, content: bytes) -> None:
        self._content = content
        with damage_reported("picture"):
            try:
                image = self._open()
            except Image.DecompressionBombError:
                raise ImageTooLarge(TOO_LARGE) from None
            except UnidentifiedImageError:
                if content.startswith(SIGNATURES):
                    refuse_float_colour(content)
                    raise
                raise UnsupportedFormat(
                    "The file is in no format that is read here. Send JPEG, PNG, TIFF, BMP, WebP, PPM, GIF, "
                    "JPEG 2000 or DICOM."
                ) from None
            self.width, self.height = image.size
            check_size(self.width, self.height)
            check_size(self.width, self.height, _has_several_frames(image))

    def _open(self) -> ImageFile.ImageFile:
        return Image.open(io.BytesIO(self._content), formats=FORMATS)

    def decode(self) -> Photograph:
        with damage_reported("picture"):
            image = self._open()
            if is_deep_colour(image, self._content):
                return Photograph(decode_deep_colour(image, self._content))
            zero_is_white = image.format == "TIFF" and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
            ImageOps.exif_transpose(image, in_place=True)
            if zero_is_white and image.mode.startswith(("I", "F")):  # Pillow inverts only 8 bits and fewer
                return Photograph(to_rgb8(inverted(np.asarray(image))))
            if image.mode.startswith(("I", "F")) or (image.mode in ("RGB", "L") and not image.has_transparency_data):
                return Photograph(to_rgb8(np.asarray(image)))
            if image.has_transparency_data:
                return Photograph(_on_black(np.asarray(image.convert("RGBA"))))
            return Photograph(np.asarray(image.convert("RGB")))


def _has_several_frames(image: Image.Image) -> bool:
    """A camera's JPEG or TIFF may carry smaller previews of its one photograph, which don't count."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    if image.format != "TIFF":
        return True
    first = image.width * image.height
    image.seek(1)
    return image.width * image.height >= first


def _on_black(rgba: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), cv2.COLOR_RGBA2RGB)
