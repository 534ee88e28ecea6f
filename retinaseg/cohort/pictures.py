"""Draws a result's masks, overlay, disc crop and probability maps, as files' contents by their columns."""

import cv2
import numpy as np

from model_store.imaging import encoding, overlay
from model_store.imaging.geometry import Circle, Square, resize
from retinaseg.cohort.folder.files import EXTRAS, MASKS
from retinaseg.cohort.own_outputs import marked
from retinaseg.result.result import Result

LEAST_OVERLAY_SIDE = 900
CROP_SIDE = 320  # the disc crop's side in pixels
CROP_DISCS = 1.8  # its side in disc diameters


def _disc_crop(pixels: np.ndarray, disc: np.ndarray, cup: np.ndarray) -> np.ndarray:
    """Draws the disc with its outlines alone, since coloured vessels would hide the cup's edge."""
    circle = Circle.of(np.ascontiguousarray(disc))
    square = Square.around(circle.x, circle.y, CROP_DISCS * circle.diameter)
    disc, cup = (square.cut(mask * np.uint8(255), CROP_SIDE) > 127 for mask in (disc, cup))
    return overlay.disc_cup_overlay(square.cut(pixels, CROP_SIDE), disc, cup)


def draw_pictures(result: Result) -> dict[str, bytes]:
    """Encodes a photograph's masks, overlay and disc crop. Returns each file's content by the column that names it."""
    every_kind = {kind: getattr(result, f"{kind}_mask") for kind in MASKS}
    masks = {kind: mask for kind, mask in every_kind.items() if mask is not None}
    # A small photograph is enlarged, or its outlines would be little more than their dark edges.
    shape = result.pixels.shape[:2]
    zoom = min(max(1, LEAST_OVERLAY_SIDE / min(shape)), encoding.PREVIEW_SIDE / max(shape))
    size = tuple(max(1, round(zoom * side)) for side in shape)
    picture = resize(result.pixels, size)

    def fitted(kind: str) -> np.ndarray:
        return resize(masks[kind] * np.uint8(255), size) > 127

    if "vessel" in masks:
        picture = overlay.vessel_overlay(picture, fitted("vessel"), fitted("artery") if "artery" in masks else None)
    if "disc" in masks:
        picture = overlay.disc_cup_overlay(picture, fitted("disc"), fitted("cup"))
    drawn = {"overlay": picture}
    if "disc" in masks and masks["disc"].any():
        drawn["disc_crop"] = _disc_crop(result.pixels, masks["disc"], masks["cup"])
    files = {f"{kind}_mask": encoding.png(mask) for kind, mask in masks.items()}
    return files | {column: marked(encoding.jpeg(pixels)) for column, pixels in drawn.items()}


def draw_probabilities(result: Result) -> dict[str, bytes]:
    """Encodes the maps in 8 bits. It takes one at a time, since each is a float32 picture until it is encoded."""
    files = {}
    for column in EXTRAS["probabilities"]:
        probability = result.probability(column.removesuffix("_probability"))
        if probability is not None:
            files[column] = encoding.png(cv2.convertScaleAbs(probability, alpha=255))
    return files
