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
THICKEST_LASH = 15
SHORTEST_LASH = 15
LASH_GAP = 19
NEAREST = 0.65 * POLE  # no lash lies nearer to the pole's centre
LEAST_AREA = 1200
# Two levels of contrast. A row of faint marks counts as lashes only if it holds enough strong, upright marks.
FAINT = 0.1
STRONG = 0.17
FEWEST_STRONG = 100  # pixels
BLACK = 0.06  # of the pole's brightness: the lid's shadow
RAYS = 360


def _round_kernel(side: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def _upright(marks: np.ndarray) -> np.ndarray:
    """The marks that hold a line within 45 degrees of the vertical."""
    kept = np.zeros_like(marks)
    half = SHORTEST_LASH // 2
    for lean in np.linspace(-half, half, 7).round().astype(int).tolist():
        line = cv2.line(np.zeros((SHORTEST_LASH,) * 2, np.uint8), (half + lean, 0), (half - lean, 2 * half), (1,))
        kept |= cv2.morphologyEx(marks, cv2.MORPH_OPEN, line)
    return kept


def _contrast(picture: np.ndarray) -> np.ndarray:
    """How much each pixel looks like a lash: a dark line in both red and green, or a white line that shines."""
    light = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1.2) + 4
    dark = 1 - light / cv2.morphologyEx(light, cv2.MORPH_CLOSE, _round_kernel(THICKEST_LASH))
    bright = 1 - cv2.morphologyEx(light, cv2.MORPH_OPEN, _round_kernel(THICKEST_LASH)) / light
    is_white = light[..., 2] > 0.6 * light[..., 0]
    dark_line = np.minimum(dark[..., 0], dark[..., 1])
    bright_line = np.minimum(np.minimum(bright[..., 0], bright[..., 1]), bright[..., 2])
    return np.maximum(dark_line, bright_line * is_white)


def _fringes(contrast: np.ndarray) -> np.ndarray:
    """Rows of lashes, with the gaps between the lashes filled."""
    marks = cv2.morphologyEx((contrast > FAINT).view(np.uint8), cv2.MORPH_OPEN, _round_kernel(3))
    count, regions = cv2.connectedComponents(cv2.morphologyEx(marks, cv2.MORPH_CLOSE, _round_kernel(LASH_GAP)))
    strong_marks = _upright((contrast > STRONG).view(np.uint8)) > 0
    is_fringe = np.bincount(regions[strong_marks], minlength=count) >= FEWEST_STRONG
    return is_fringe[np.asarray(regions, np.int32)] & (regions > 0)


def _beyond(barrier: np.ndarray, centre: tuple[float, float]) -> np.ndarray:
    """The barrier, and all that it hides from the centre."""
    reach = 1.5 * len(barrier)
    shape = barrier.shape[::-1]
    polar = cv2.warpPolar(barrier, (round(reach), RAYS), centre, reach, cv2.WARP_FILL_OUTLIERS)
    shadow = np.maximum.accumulate(polar, axis=1)
    return cv2.warpPolar(shadow, shape, centre, reach, cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS) | barrier


def without_eyelids(field: Field, pixels: np.ndarray, pole: Circle) -> Field:
    """The field, with the lashes and lids marked as hidden. `pole` is the posterior pole."""
    size = round(POLE * field.square.side / pole.diameter)
    picture = field.cut(pixels, field.square, size)
    pole = pole.into(field.square, size)
    rows, columns = np.ogrid[:size, :size]
    down = np.abs(rows - pole.y)
    across = np.abs(columns - pole.x)
    above_or_below = (np.hypot(down, across) > NEAREST) & (down > 0.2 * across)
    inside = field.mask(field.square, size) > 0
    brightness = np.maximum.reduce(cv2.split(picture))
    clear_of_edge = cv2.erode(inside.view(np.uint8), _round_kernel(THICKEST_LASH), borderValue=(0,)) > 0

    has_colour = not is_grey(picture)  # without colour, a vessel would pass for a lash
    fringe = _fringes(_contrast(picture) * (above_or_below & clear_of_edge & has_colour))
    pole_brightness = np.median(brightness[pole.mask((size, size))])
    shadow = (brightness < BLACK * pole_brightness) & above_or_below & inside
    _, regions, stats, _ = cv2.connectedComponentsWithStats((fringe | shadow).view(np.uint8))
    is_large = stats[:, cv2.CC_STAT_AREA] >= LEAST_AREA
    barrier = (is_large[regions] & (regions > 0)).view(np.uint8)
    if not barrier.any():
        return field
    hidden = cv2.dilate(_beyond(barrier, (pole.x, pole.y)), _round_kernel(9))
    # Closing takes in the lid that shows between two rows of lashes.
    hidden = cv2.morphologyEx(hidden, cv2.MORPH_CLOSE, _round_kernel(2 * LASH_GAP + 1))
    return replace(field, hidden=hidden.view(bool) & inside)
