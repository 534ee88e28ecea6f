"""Draws a result's masks, overlay and probability maps. Each function returns files' contents by their columns."""

import cv2
import numpy as np

from model_store.imaging import encoding, overlay
from model_store.imaging.geometry import resize
from retinaseg.cohort.folder.files import EXTRAS, MASKS
from retinaseg.cohort.own_outputs import marked
from retinaseg.result.result import Result

LEAST_OVERLAY_SIDE = 900


def draw_pictures(result: Result) -> dict[str, bytes]:
    masks = {kind: mask for kind in MASKS if (mask := getattr(result, f"{kind}_mask")) is not None}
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
    return {f"{kind}_mask": encoding.png(mask) for kind, mask in masks.items()} | {
        "overlay": marked(encoding.jpeg(picture))
    }


def draw_probabilities(result: Result) -> dict[str, bytes]:
    """In 8 bits, and one at a time, since each is a float32 picture until it is encoded."""
    return {
        column: encoding.png(cv2.convertScaleAbs(probability, alpha=255))
        for column in EXTRAS["probabilities"]
        if (probability := result.probability(column.partition("_")[0])) is not None
    }
