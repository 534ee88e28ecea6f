"""Warnings about the photograph itself."""

import cv2
import numpy as np

from model_store.field import Field
from model_store.photograph import Notice
from model_store.pipelines.locate import Scene
from model_store.pipelines.vessels import vessel_square

LOWEST_RESOLUTION = 350  # pixels across a whole field
DARKEST_HIGHLIGHT = 70
MOST_BURNT = 0.1
LEAST_SHARPNESS = 0.33  # sharp training photographs score 0.36 to 0.8
EDGE = 0.006  # in fields: how well the field's outline is known


def burnt_share(scene: Scene, inside: np.ndarray) -> float:
    """Red saturates in many good photographs, so it is green that counts."""
    return float(np.mean(scene.picture[..., 1][inside] >= 235))


def sharpness(scene: Scene, inside: np.ndarray) -> float:
    """The strongest fine detail over the strongest coarse detail, in the green channel. Contrast cancels."""
    green = scene.picture[..., 1].astype(np.float32)
    zoom = vessel_square(scene).side / scene.field.square.side  # above 1 in a close crop
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), zoom * sigma) for sigma in (0.6, 1.2, 3))
    small, large = (np.percentile(np.abs(band[inside]), 98) for band in (fine - middle, middle - coarse))
    return float(small / (large + 0.5))


def interior(scene: Scene) -> np.ndarray:
    """The field in the locator's picture, clear of its edge."""
    field = scene.field.mask(scene.field.square, len(scene.picture))
    return cv2.erode(field, np.ones((21, 21), np.uint8), borderValue=(0,)) > 0


def quality_notices(scene: Scene) -> list[Notice]:
    notices, inside = [], interior(scene)
    if vessel_square(scene).side < LOWEST_RESOLUTION:
        notices.append(
            Notice("low_resolution", "The resolution is very low: thin vessels and the cup's edge are lost.")
        )
    if scene.field.highlight < DARKEST_HIGHLIGHT:
        notices.append(Notice("underexposed", "The photograph is very dark, so the masks are less sure."))
    elif inside.any() and burnt_share(scene, inside) > MOST_BURNT:
        notices.append(Notice("overexposed", "Much of the photograph is burnt out, so the masks are less sure."))
    if inside.any() and sharpness(scene, inside) < LEAST_SHARPNESS:
        notices.append(Notice("blurred", "The photograph is blurred or hazy, so the masks are less sure."))
    return notices


def edge_notices(outline: np.ndarray, field: Field) -> list[Notice]:
    """`outline` is points (x, y) on the disc's edge."""
    if min(cv2.pointPolygonTest(field.outline, (float(x), float(y)), True) for x, y in outline) > max(
        1.5, EDGE * field.square.side
    ):
        return []
    return [Notice("disc_at_edge", "The disc touches the picture's edge, so its size and ratios may be wrong.")]
