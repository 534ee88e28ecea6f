"""Whatever a caller hands the library, as a file's bytes, an array or a photograph."""

import hashlib
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from model_store.errors import ImageTooSmall
from model_store.imaging.decoding import MIN_SIDE, open_file
from model_store.imaging.decoding.depth import consume_to_rgb8
from model_store.imaging.decoding.limits import check_size
from model_store.imaging.photograph import Photograph
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, InvalidParameter, MissingFile
from retinaseg.files.masks import colourless_marks

Picture = str | PathLike[str] | bytes | Image.Image | np.ndarray


def file_or_array(picture: Picture, name: str = "photograph") -> bytes | np.ndarray:
    """An array is rows x columns, with or without a last axis of channels, and of whole numbers or booleans."""
    if isinstance(picture, Image.Image):
        picture = _array_of(picture, is_mask=name != "photograph")
    if isinstance(picture, np.ndarray):
        return _checked(picture, name)
    if not isinstance(picture, str | PathLike | bytes):
        given = type(picture).__name__
        raise InvalidParameter(f"The {name} is a {given}. Give a path, bytes, a Pillow image or a NumPy array.")
    try:
        size = len(picture) if isinstance(picture, bytes) else Path(picture).stat().st_size
        if size > MAX_FILE_BYTES:
            raise FileTooLarge
        return picture if isinstance(picture, bytes) else Path(picture).read_bytes()
    except OSError as error:
        raise MissingFile(f"The {name} can't be read from {error.filename}: {error.strerror}.") from None


def _array_of(image: Image.Image, is_mask: bool) -> np.ndarray:
    """The upright pixels. A mask keeps, as a fourth channel, any marks that its colours don't show."""
    upright = ImageOps.exif_transpose(image)
    is_usable = upright.mode[0] in "1IF" or upright.mode == "RGBA"  # converting these would lose depth or alpha
    pixels = np.asarray(upright if is_usable else upright.convert("RGB"))
    marks = colourless_marks(upright) if is_mask and pixels.shape[2:] == (3,) else None
    return pixels if marks is None else np.dstack([pixels, marks])


def _checked(array: np.ndarray, name: str) -> np.ndarray:
    shape = " x ".join(map(str, array.shape))
    if array.dtype.kind not in "biu":
        remedy = "Scale it to 0..255 as uint8." if name == "photograph" else "Threshold it first, as in `p > 0.5`."
        raise InvalidParameter(f"The {name} is an array of {array.dtype}, whose range can't be known. {remedy}")
    if array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        raise InvalidParameter(f"The {name} is {shape}, with its channels first. Use np.moveaxis(array, 0, -1).")
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InvalidParameter(f"The {name} is {shape}. Give rows x columns, or rows x columns x RGB.")
    check_size(array.shape[1], array.shape[0])
    if not array.size or array.min() < 0 or array.max() > 0xFFFF:
        raise InvalidParameter(f"The {name} is empty, or has values outside 0 to 65,535.")
    return np.ascontiguousarray(array, np.uint8 if array.max() <= 0xFF else np.uint16)


def decoded(given: bytes | np.ndarray) -> Photograph:
    if isinstance(given, bytes):
        return open_file(given).decode()
    if min(given.shape[:2]) < MIN_SIDE:
        raise ImageTooSmall(f"The picture is under {MIN_SIDE} pixels on a side. Give a larger one.")
    return Photograph(consume_to_rgb8(given.copy()))


def sha256(*given: bytes | np.ndarray) -> str:
    digest = hashlib.sha256()
    for part in given:
        digest.update(part if isinstance(part, bytes) else part.data)
    return digest.hexdigest()
