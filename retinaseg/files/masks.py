"""Reads masks however they were saved: 0/1, 0/255, palette, RGB, inverted or blurred by JPEG."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from model_store.errors import ImageTooLarge
from model_store.imaging.decoding.limits import TOO_LARGE, check_size
from model_store.imaging.geometry import main_blob


def read_samples(path: Path) -> np.ndarray:
    """Rows x columns x channels, of whole numbers. Alpha is multiplied in, so that all that is clear is one colour."""
    try:
        with Image.open(path) as file:
            check_size(*file.size)
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError:
        raise ImageTooLarge(TOO_LARGE) from None
    if image.has_transparency_data:
        return np.asarray(image.convert("RGBA").convert("RGBa"))
    if image.mode.startswith(("I", "F")):
        return np.round(np.asarray(image) * (255 if image.mode == "F" else 1)).astype(np.int32)[..., None]
    if image.mode == "L":
        return np.asarray(image)[..., None]
    indices = colourless_marks(image)
    return np.asarray(image.convert("RGB")) if indices is None else indices[..., None]


def colourless_marks(image: Image.Image) -> np.ndarray | None:
    """What can mark a mask without showing in its colours: alpha, or the indices of a palette of one colour."""
    if image.has_transparency_data:
        return np.asarray((image if image.mode == "RGBA" else image.convert("RGBA")).getchannel("A"))
    return np.asarray(image) if image.mode == "P" and image.convert("RGB").getcolors(1) else None


def from_background(channels: Sequence[np.ndarray], background: int | None = None) -> np.ndarray:
    """How far each pixel is from the colour along the frame's edge, or from a given grey, in its furthest channel."""

    def apart(channel: np.ndarray) -> np.ndarray:
        edge = np.concatenate([channel[0], channel[-1], channel[:, 0], channel[:, -1]])
        return cv2.absdiff(channel, np.full_like(channel, int(np.median(edge)) if background is None else background))

    return reduce(cv2.max, map(apart, channels))


def read_binary(path: Path) -> np.ndarray:
    distance = from_background(cv2.split(read_samples(path)))
    return distance > (distance.max() / 2 if distance.max() > 8 else 0)  # small numbers are classes, not brightness


def _distance(colours: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return np.abs(colours - colour).max(1)


def _commonest(colours: np.ndarray) -> np.ndarray:
    values, counts = np.unique(colours[:: max(1, len(colours) // 2000)], axis=0, return_counts=True)
    return values[np.argmax(counts)]


def _are_two(colours: np.ndarray) -> bool:
    others = colours[(colours != colours[:1]).any(1)]
    return len(others) > 0 and bool((others == others[0]).all())


def read_disc_and_cup(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Three colours, whichever they are: the cup is the inner one. With two there is a disc alone."""
    colours = read_samples(path)
    distance = from_background(cv2.split(colours))
    # Exactly three colours are classes, however alike. More are JPEG's or a resizing's, and part by their contrast.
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
