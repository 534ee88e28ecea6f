"""Reads masks however they were saved: 0/1, 0/255, palette, RGB, inverted or blurred by JPEG."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from model_store.imaging.geometry import main_blob


def read_colours(path: Path) -> np.ndarray:
    """Rows x columns x channels, int32."""
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith(("I", "F", "L")) and not image.has_transparency_data:
        return np.round(np.asarray(image) * (255 if image.mode == "F" else 1)).astype(np.int32)[..., None]
    if image.has_transparency_data:
        return np.asarray(image.convert("RGBA").convert("RGBa")).astype(np.int32)
    colours = np.asarray(image.convert("RGB")).astype(np.int32)
    if image.mode == "P" and (colours == colours[0, 0]).all():  # a palette of one colour: the indices are the classes
        return np.asarray(image).astype(np.int32)[..., None]
    return colours


def _distance(colours: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return np.maximum.reduce([np.abs(colours[..., k] - colour[k]) for k in range(colours.shape[-1])])


def _background(colours: np.ndarray) -> np.ndarray:
    """The colour along the frame's edge."""
    return np.median(np.concatenate([colours[0], colours[-1], colours[:, 0], colours[:, -1]]), 0).astype(np.int32)


def read_binary(path: Path) -> np.ndarray:
    colours = read_colours(path)
    distance = _distance(colours, _background(colours))
    return distance > (distance.max() / 2 if distance.max() > 8 else 0)  # small numbers are classes, not brightness


def read_level(path: Path, lowest: int) -> np.ndarray:
    return read_colours(path)[..., 0] >= lowest


def read_arteries_and_veins(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Red is artery and blue vein. Green or white, a crossing or unsure, is neither."""
    with Image.open(path) as image:
        red, green, blue = np.moveaxis(np.asarray(image.convert("RGB")) > 127, -1, 0)
    return red & ~green & ~blue, blue & ~green & ~red


def _commonest(colours: np.ndarray) -> np.ndarray:
    values, counts = np.unique(colours[:: max(1, len(colours) // 2000)], axis=0, return_counts=True)
    return values[np.argmax(counts)]


def read_disc_and_cup(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Three colours, whichever they are: the cup is the inner one. With two there is a disc alone."""
    colours = read_colours(path)
    from_background = _distance(colours, _background(colours))
    contrast = from_background.max()
    disc = main_blob(from_background, contrast / 4)
    if not disc.any():
        return disc, None
    depth = cv2.distanceTransform(disc.view(np.uint8), cv2.DIST_L2, 3)[disc]
    inside, core = colours[disc], depth > min(2, depth.max() - 1)  # JPEG leaves false colours along the edge
    first = _commonest(inside[core])
    other = core & (_distance(inside, first) > contrast / 3)
    if other.sum() < 0.005 * core.sum():
        return main_blob(from_background, contrast / 2), None
    second = _commonest(inside[other])
    is_first = _distance(inside, first) <= _distance(inside, second)
    cup = np.zeros_like(disc)
    cup[disc] = is_first if depth[is_first].mean() > depth[~is_first].mean() else ~is_first
    return disc, main_blob(cup.view(np.uint8))
