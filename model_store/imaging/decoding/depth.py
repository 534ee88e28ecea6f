"""Samples of any depth to 8-bit RGB, a band of rows at a time, so that no step copies a whole large picture."""

from collections.abc import Iterator
from types import EllipsisType

import cv2
import numpy as np
from PIL import Image

BAND_PIXELS = 1 << 20


def _bands(rows: int, columns: int) -> Iterator[slice]:
    """Slices of rows with about `BAND_PIXELS` pixels each, from the bottom up."""
    step = max(1, BAND_PIXELS // columns)
    return (slice(top, min(top + step, rows)) for top in reversed(range(0, rows, step)))


def full_scale(samples: np.ndarray, declared: int | None = None) -> int:
    """The value of white in the depth that the samples really use: a 16-bit file often holds 10, 12 or 14 bits.

    `declared` is the value of white by the file's header, which may give an unusual depth.
    """
    bands = [samples[band] for band in _bands(len(samples), samples[0].size)]
    brightest = max(float(_finite(band).max()) for band in bands)
    if brightest == 65535:  # lettering or a border may have been painted in the file's white, not the camera's
        brightest = max(float((band * (band < 65535)).max()) for band in map(_finite, bands))
    if samples.dtype.kind == "f" and brightest <= 1.5:
        return 1
    whites = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
    if declared:  # A depth just below the declared one is no candidate: a good picture often stays within it.
        whites = sorted([declared, *(white for white in whites if not declared / 3 < white <= declared)])
    return next((white for white in whites if brightest < white + 1), int(brightest))


def _finite(samples: np.ndarray) -> np.ndarray:
    return np.nan_to_num(samples, posinf=0) if samples.dtype.kind == "f" else samples


def inverted(samples: np.ndarray, declared: int | None = None) -> np.ndarray:
    """The negative of grey samples, for a file in which 0 is white."""
    white = full_scale(samples, declared)
    return white - samples.clip(max=white)


def unsigned(samples: np.ndarray) -> np.ndarray:
    """Signed samples, raised until none is negative."""
    if samples.dtype.kind != "i":
        return samples
    lowest = samples.dtype.type(min(0, samples.min()))
    return (samples - lowest).astype(f"u{samples.itemsize}")


def _scaled(samples: np.ndarray, white: int) -> np.ndarray:
    if samples.dtype == np.uint8 and white == 255:
        return samples
    if samples.dtype != np.uint16:
        samples = _finite(samples.astype(np.float32)).clip(min=0)
    return cv2.convertScaleAbs(samples, alpha=255 / white)


def _rgb(samples: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB) if samples.ndim == 2 else np.ascontiguousarray(samples)


def _on_black(pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.multiply(pixels, _rgb(alpha), scale=1 / 255)


def to_rgb8(samples: np.ndarray) -> np.ndarray:
    """Rows x columns, grey or x RGB, to rows x columns x RGB in uint8."""
    return _rgb(samples if samples.dtype == np.uint8 else _scaled(samples, full_scale(samples)))


def consume_to_rgb8(samples: np.ndarray, declared: int | None = None, alpha: bool = True) -> np.ndarray:
    """As `to_rgb8`, with any alpha laid on black. It destroys `samples`: read neither it nor a view of it after.

    Each band's memory is freed once it is converted, since 64 megapixels of 16-bit colour alone are 384 MB.
    """
    channels = samples.shape[2] if samples.ndim == 3 else 1
    colour: tuple[EllipsisType | slice | int, ...] = (...,)  # indexes the channels other than alpha
    if samples.ndim == 3:
        colour = np.s_[..., :3] if channels >= 3 else np.s_[..., 0]
    white = full_scale(samples[colour], declared)
    opaque = full_scale(samples[..., -1], declared) if alpha and channels in (2, 4) else None
    pixels = np.empty((*samples.shape[:2], 3), np.uint8)
    for band in _bands(*samples.shape[:2]):
        pixels[band] = _rgb(_scaled(samples[band][colour], white))
        if opaque:
            pixels[band] = _on_black(pixels[band], _scaled(samples[band, :, -1], opaque))
        if samples.flags.owndata and samples.flags.c_contiguous:
            samples.resize((band.start, *samples.shape[1:]), refcheck=False)
    return pixels


def image_to_rgb8(image: Image.Image) -> np.ndarray:
    """Any mode of Pillow's, with any alpha laid on black."""
    if image.mode.startswith(("I", "F")):
        return to_rgb8(np.asarray(image))
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for band in _bands(image.height, image.width):
        part = image.crop((0, band.start, image.width, band.stop))
        if image.has_transparency_data:
            rgba = np.asarray(part.convert("RGBA"))
            pixels[band] = _on_black(rgba[..., :3], rgba[..., 3])
        else:
            pixels[band] = np.asarray(part if part.mode == "RGB" else part.convert("RGB"))
    return pixels
