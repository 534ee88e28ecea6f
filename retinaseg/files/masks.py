"""Reads masks however they were saved: 0/1, 0/255, palette, RGB, transparent, inverted or blurred by JPEG.

`decode_mask` turns a file or an array into channels. `read_mask` finds one structure in them, and `read_disc_and_cup`
finds two. The background is whatever colour lies along the picture's edge.
"""

import io
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from model_store.imaging.decoding import open_file
from model_store.imaging.decoding.limits import damage_reported
from model_store.imaging.decoding.raster import FORMATS
from model_store.imaging.geometry import main_blob
from retinaseg.errors import InvalidParameter

Mask = Path | bytes | np.ndarray
Channels = Sequence[np.ndarray]
SAME_COLOUR = 8  # levels: colours that differ by no more may be one colour, rounded differently


def colourless_marks(image: Image.Image) -> np.ndarray | None:
    """What can mark a mask without showing in its colours: alpha, or the indices of a palette of one colour."""
    if image.has_transparency_data:
        return np.asarray((image if image.mode == "RGBA" else image.convert("RGBA")).getchannel("A"))
    return np.asarray(image) if image.mode == "P" and image.convert("RGB").getcolors(1) else None


def _marks_in(content: bytes) -> np.ndarray | None:
    with damage_reported("mask"), suppress(OSError, ValueError):  # Pillow doesn't open every format that is decoded
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.has_transparency_data or image.mode == "P":
            return colourless_marks(ImageOps.exif_transpose(image))
    return None


def decode_mask(mask: Mask, keep_alpha: bool = False) -> Channels:
    """One grey channel, or red, green and blue. Alpha stands in for them where the mask is all one colour.

    With `keep_alpha`, it is a further channel, so that black on a transparent layer counts as a colour.
    """
    given = mask.read_bytes() if isinstance(mask, Path) else mask
    channels = cv2.split(open_file(given).decode().pixels if isinstance(given, bytes) else given)
    colours = channels[:1] if all(np.array_equal(channels[0], other) for other in channels[1:3]) else channels[:3]
    is_flat = all(np.ptp(channel) <= SAME_COLOUR for channel in colours)
    if is_flat or keep_alpha:
        marks = _marks_in(given) if isinstance(given, bytes) else next(iter(channels[3:]), None)
        if marks is not None and np.ptp(marks):
            return [marks] if is_flat else [*colours, marks]
    return colours


def edge_level(channel: np.ndarray) -> int:
    return int(np.median(np.concatenate([channel[0], channel[-1], channel[:, 0], channel[:, -1]])))


def from_background(channels: Channels, background: int | None = None) -> np.ndarray:
    """How far each pixel is from the colour along the picture's edge, or from a given grey, in its furthest channel."""
    levels = (edge_level(channel) if background is None else background for channel in channels)
    return reduce(cv2.max, (cv2.absdiff(c, np.full_like(c, level)) for c, level in zip(channels, levels, strict=True)))


def read_mask(mask: Mask, name: str) -> np.ndarray:
    """The structure `name`. A field reaches the picture's edge, so it is what is bright."""
    distance = from_background(decode_mask(mask), 0 if name == "field" else None)
    marked, most = distance > distance.max() / 2, int(distance.max())
    between = ((distance > 0.1 * most) & (distance < 0.8 * most)).view(np.uint8)
    if cv2.countNonZero(cv2.erode(between, np.ones((5, 5), np.uint8))) > 0.05 * np.count_nonzero(marked):
        raise InvalidParameter(f"The {name} mask has three values or more. Give each structure a mask of its own.")
    return marked


def _distance(colours: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return np.abs(colours - colour).max(1)


def _commonest(colours: np.ndarray) -> np.ndarray:
    values, counts = np.unique(colours[:: max(1, len(colours) // 2000)], axis=0, return_counts=True)
    return values[np.argmax(counts)]


def _are_two(colours: np.ndarray) -> bool:
    others = colours[(colours != colours[:1]).any(1)]
    return len(others) > 0 and bool((others == others[0]).all())


def read_disc_and_cup(mask: Mask) -> tuple[np.ndarray, np.ndarray | None]:
    """Three colours, whichever they are: the cup is the inner one. With two there is a disc alone."""
    channels = decode_mask(mask, keep_alpha=True)
    colours, distance = np.dstack(channels), from_background(channels)
    # Exactly three colours are classes, however alike. More come from JPEG or resizing, and need contrast.
    contrast = 0 if _are_two(colours[distance > 0]) else int(distance.max())
    disc = main_blob(distance, contrast / 4)
    if not disc.any():
        return disc, None
    depth = cv2.distanceTransform(disc.view(np.uint8), cv2.DIST_L2, 3)[disc]
    inside = colours[disc].astype(np.int32)
    core = depth > min(2, depth.max() - 1)  # JPEG leaves false colours along the edge
    first = _commonest(inside[core])
    other = core & (_distance(inside, first) > contrast / 3)
    if other.sum() < 0.005 * core.sum():
        return main_blob(distance, contrast / 2), None
    second = _commonest(inside[other])
    is_first = _distance(inside, first) <= _distance(inside, second)
    cup = np.zeros_like(disc)
    cup[disc] = is_first if depth[is_first].mean() > depth[~is_first].mean() else ~is_first
    return disc, main_blob(cup.view(np.uint8))
