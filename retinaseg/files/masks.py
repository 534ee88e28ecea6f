"""Reads masks however they were saved: 0/1, 0/255, palette, RGB, transparent, inverted or blurred by JPEG.

`decode_mask` turns a file or an array into channels. `read_mask` finds one structure in them, and `read_disc_and_cup`
finds two. The background is whatever colour lies along the picture's edge.
"""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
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
MOST_CLASSES = 3  # halving a mask's size already gives four levels beside the background
SECOND_STRUCTURE = 0.05  # of the marks: a smaller share in another colour is taken for stray pixels
SAMPLED_PIXELS = 1 << 20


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


def _apart(channel: np.ndarray, level: int) -> np.ndarray:
    return cv2.absdiff(channel, np.full_like(channel, level))


def from_background(channels: Channels, background: int | None = None) -> np.ndarray:
    """How far each pixel is from the colour along the picture's edge, or from a given grey, in its furthest channel."""
    return reduce(cv2.max, (_apart(c, edge_level(c) if background is None else background) for c in channels))


@dataclass(frozen=True, eq=False)
class Marks:
    """What differs from a mask's background, and whether it is drawn in more than one colour."""

    mask: np.ndarray
    several_colours: bool


def _sampled(channels: Channels, where: np.ndarray) -> np.ndarray:
    """The colours at `where`, as pixels x channels, from at most about a megapixel of the picture."""
    step = 1 + int((where.size / SAMPLED_PIXELS) ** 0.5)
    return np.stack([channel[::step, ::step][where[::step, ::step]] for channel in channels], 1).astype(np.int32)


def _has_classes(channels: Channels, distance: np.ndarray, most: int) -> bool:
    """Whether it has a few exact colours that mark regions of their own. A smoothed edge has no such region."""
    marked = distance > 0
    colours = _sampled(channels, marked)
    codes = colours @ (1 << 16 * np.arange(len(channels)))  # one number for each colour
    _, first, counts = np.unique(codes, return_index=True, return_counts=True)
    if most <= SAME_COLOUR:  # class numbers, such as 0, 1 and 2
        return len(first) > 1
    if not 2 <= len(first) <= MOST_CLASSES:
        return False
    palette = colours[first]
    strength = _distance(palette, np.array([edge_level(channel) for channel in channels]))
    strongest = palette[np.lexsort((counts, strength))[-1]]
    apart = reduce(cv2.max, (_apart(c, int(level)) for c, level in zip(channels, strongest, strict=True)))
    beside = cv2.dilate((apart <= SAME_COLOUR).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    return bool(np.count_nonzero(marked & ~beside) > SECOND_STRUCTURE * np.count_nonzero(marked))


def _has_hues(channels: Channels, marked: np.ndarray) -> bool:
    """Whether the marks have two hues. JPEG and resizing make a colour paler, but keep its hue."""
    if len(channels) < 3:
        return False
    colours = _sampled(channels, marked) - [edge_level(channel) for channel in channels]
    chroma = colours @ np.exp(2j * np.pi * np.arange(3) / 3)
    is_saturated = np.abs(chroma) > 0.3 * np.abs(colours).max(initial=0)
    hues = np.angle(chroma[is_saturated], deg=True)
    counts, edges = np.histogram(hues, 36, (-180, 180))
    commonest_hue = edges[counts.argmax()] + 5
    degrees_away = np.abs((hues - commonest_hue + 180) % 360 - 180)
    return bool(np.count_nonzero(degrees_away > 45) > SECOND_STRUCTURE * len(colours))


def _has_plateau(distance: np.ndarray, most: int, area: int) -> bool:
    """Whether a level between the background and the marks fills a region, as a second grey does after JPEG."""
    wide = cv2.erode(((distance > 0.1 * most) & (distance < 0.8 * most)).view(np.uint8), np.ones((5, 5), np.uint8))
    flat = cv2.morphologyEx(distance, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 0.15 * most
    narrow = flat & (distance > 0.3 * most) & (distance < 0.7 * most)
    return max(cv2.countNonZero(wide), 2 * int(np.count_nonzero(narrow))) > SECOND_STRUCTURE * area


def find_marks(channels: Channels, background: int | None = None) -> Marks:
    distance = from_background(channels, background)
    most = int(distance.max())
    if _has_classes(channels, distance, most):
        return Marks(distance > 0, several_colours=True)
    mask = distance > most // 2
    return Marks(mask, _has_hues(channels, mask) or _has_plateau(distance, most, int(np.count_nonzero(mask))))


def read_mask(mask: Mask, name: str) -> np.ndarray:
    """The one structure `name`. A field reaches the picture's edge, so it is what is bright."""
    marks = find_marks(decode_mask(mask), 0 if name == "field" else None)
    if marks.several_colours:
        remedy = "Give each structure a mask of its own, in two colours."
        if name in ("vessel", "artery", "vein"):
            remedy += " To measure a picture of arteries and veins, give it as artery_vein."
        raise InvalidParameter(f"The {name} mask has three values or more, so it marks several structures. {remedy}")
    return marks.mask


def _distance(colours: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return np.abs(colours - colour).max(1)


def _commonest(colours: np.ndarray) -> np.ndarray:
    values, counts = np.unique(colours[:: max(1, len(colours) // 2000)], axis=0, return_counts=True)
    return values[np.argmax(counts)]


def _are_two(colours: np.ndarray) -> bool:
    """Whether the pixels have exactly two colours."""
    others = colours[(colours != colours[:1]).any(1)]
    return len(others) > 0 and bool((others == others[0]).all())


def read_disc_and_cup(mask: Mask) -> tuple[np.ndarray, np.ndarray | None]:
    """Three colours, whichever they are: the cup is the inner one. With two there is a disc alone."""
    channels = decode_mask(mask, keep_alpha=True)
    colours = np.dstack(channels)
    distance = from_background(channels)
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
