"""Finds the eyelashes and lids in a wide-field picture, so that they count neither as vessels nor as retina.

A lash is thicker than a peripheral vessel, stands upright, and hides red light as well as green. Vessels show mainly in
green, and the choroid's streaks mainly in red. Whatever lies beyond the lashes, seen from the posterior pole, is lid.
"""

from dataclasses import replace

import cv2
import numpy as np

from model_store.imaging.field import Field
from model_store.imaging.geometry import Circle
from model_store.imaging.photograph import is_grey

POLE = 128  # the posterior pole is drawn this wide. The lengths below are in those pixels.
THICKEST_LASH, SHORTEST_LASH, LASH_GAP = 15, 15, 19
NEAREST = 0.65 * POLE  # to the pole's centre
LEAST_AREA = 1200
FAINT, PLAIN = 0.1, 0.17  # contrasts. A fringe of faint marks counts only if it holds plain, upright ones.
FEWEST_PLAIN = 100  # pixels
BLACK = 0.06  # of the pole's brightness: the lid's shadow
RAYS = 360


def _round(side: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def _upright(marks: np.ndarray) -> np.ndarray:
    """The marks that hold a line within 45 degrees of the vertical."""
    kept, half = np.zeros_like(marks), SHORTEST_LASH // 2
    for lean in np.linspace(-half, half, 7).round().astype(int).tolist():
        line = cv2.line(np.zeros((SHORTEST_LASH,) * 2, np.uint8), (half + lean, 0), (half - lean, 2 * half), (1,))
        kept |= cv2.morphologyEx(marks, cv2.MORPH_OPEN, line)
    return kept


def _contrast(picture: np.ndarray) -> np.ndarray:
    """Of dark lashes, and of those that catch the light."""
    light = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1.2) + 4
    dark = 1 - light / cv2.morphologyEx(light, cv2.MORPH_CLOSE, _round(THICKEST_LASH))
    bright = 1 - cv2.morphologyEx(light, cv2.MORPH_OPEN, _round(THICKEST_LASH)) / light
    is_white = light[..., 2] > 0.6 * light[..., 0]
    return np.maximum(dark[..., :2].min(2), bright.min(2) * is_white)


def _fringes(contrast: np.ndarray) -> np.ndarray:
    """Rows of lashes, with the gaps between the lashes filled."""
    marks = cv2.morphologyEx((contrast > FAINT).view(np.uint8), cv2.MORPH_OPEN, _round(3))
    count, regions = cv2.connectedComponents(cv2.morphologyEx(marks, cv2.MORPH_CLOSE, _round(LASH_GAP)))
    plain = np.bincount(regions[_upright((contrast > PLAIN).view(np.uint8)) > 0], minlength=count)
    return (plain >= FEWEST_PLAIN)[np.asarray(regions, np.int32)] & (regions > 0)


def _beyond(barrier: np.ndarray, centre: tuple[float, float]) -> np.ndarray:
    """The barrier, and all that it hides from the centre."""
    reach, shape = 1.5 * len(barrier), barrier.shape[::-1]
    polar = cv2.warpPolar(barrier, (round(reach), RAYS), centre, reach, cv2.WARP_FILL_OUTLIERS)
    shadow = np.maximum.accumulate(polar, axis=1)
    return cv2.warpPolar(shadow, shape, centre, reach, cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS) | barrier


def without_eyelids(field: Field, pixels: np.ndarray, pole: Circle) -> Field:
    size = round(POLE * field.square.side / pole.diameter)
    picture, pole = field.cut(pixels, field.square, size), pole.into(field.square, size)
    rows, columns = np.ogrid[:size, :size]
    down, across = np.abs(rows - pole.y), np.abs(columns - pole.x)
    above_or_below = (np.hypot(down, across) > NEAREST) & (down > 0.2 * across)
    inside, brightness = field.mask(field.square, size) > 0, picture.max(2)
    clear_of_edge = cv2.erode(inside.view(np.uint8), _round(THICKEST_LASH), borderValue=(0,)) > 0

    has_colour = not is_grey(picture)  # without colour, a vessel would pass for a lash
    fringe = _fringes(_contrast(picture) * (above_or_below & clear_of_edge & has_colour))
    shadow = (brightness < BLACK * np.median(brightness[pole.mask((size, size))])) & above_or_below & inside
    _, regions, stats, _ = cv2.connectedComponentsWithStats((fringe | shadow).view(np.uint8))
    barrier = ((stats[:, cv2.CC_STAT_AREA] >= LEAST_AREA)[regions] & (regions > 0)).view(np.uint8)
    if not barrier.any():
        return field
    hidden = cv2.dilate(_beyond(barrier, (pole.x, pole.y)), _round(9))
    hidden = cv2.morphologyEx(hidden, cv2.MORPH_CLOSE, _round(2 * LASH_GAP + 1))  # the lid shows between two fringes
    return replace(field, hidden=hidden.view(bool) & inside)
