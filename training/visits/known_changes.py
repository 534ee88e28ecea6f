"""Copies of a photograph in which the eye has changed by a known amount, or in which only the camera has."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt
from skimage.morphology import skeletonize

from model_store.imaging.cdr import extent
from model_store.imaging.cup_style import at_angles, radii
from model_store.imaging.field import find_field
from model_store.imaging.geometry import Circle
from retinaseg.visits.visit import MASKS, Visit

THINNEST_RIM = 0.04  # of the disc's radius: the enlarged cup stops this far from the disc's edge
NARROW_FIELD = 2 / 3  # of the whole field's width, as 30 degrees are of 45


def _moved(pixels: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """Each pixel takes the colour that lies at its own place plus (dx, dy)."""
    y, x = np.indices(pixels.shape[:2], np.float32)
    return cv2.remap(pixels, (x + dx).astype(np.float32), (y + dy).astype(np.float32), cv2.INTER_CUBIC)


def narrowed(pixels: np.ndarray, vessel: np.ndarray, share: float = 0.1) -> np.ndarray:
    """The vessels of the mask are narrower by `share`. The retina beside them stretches to fill the gap."""
    distance, (rows, columns) = distance_transform_edt(~skeletonize(vessel), return_indices=True)
    reach = distance_transform_edt(vessel)[rows, columns] + 2
    gain = share / (1 - share) * np.clip(2 - distance / reach, 0, 1)
    y, x = np.indices(vessel.shape)
    dx, dy = (cv2.GaussianBlur(gain * offset, (0, 0), 0.7) for offset in (x - columns, y - rows))
    return _moved(pixels, dx, dy)


def with_larger_cup(pixels: np.ndarray, disc: np.ndarray, cup: np.ndarray, growth: float = 0.1) -> np.ndarray:
    """The cup is enlarged about its centre until the vertical CDR is higher by `growth`. The disc's edge stays."""
    disc_box = extent(disc)
    cup_box = extent(cup)
    centre = Circle.of(cup)
    assert disc_box is not None
    assert cup_box is not None
    outer, inner = (radii(mask * np.uint8(255), centre.x, centre.y) for mask in (disc, cup))
    grown = np.minimum(inner * (1 + growth * disc_box.height / cup_box.height), outer * (1 - THINNEST_RIM))
    y, x = np.indices(disc.shape) + 0.5
    dx, dy = x - centre.x, y - centre.y
    radius = np.hypot(dx, dy)
    edge, old, new = (at_angles(values, dx, dy) for values in (outer, inner, grown))
    # The radius from which each pixel takes its colour: the cup is stretched, and the rim is squeezed.
    in_cup = radius * old / new
    in_rim = old + (radius - new) * (edge - old) / (edge - new)
    source = np.where(radius < new, in_cup, in_rim)
    gain = np.where(radius < edge, source / np.maximum(radius, 1e-6) - 1, 0)
    return _moved(pixels, gain * dx, gain * dy)


def from_another_camera(pixels: np.ndarray) -> np.ndarray:
    """At 0.7 times the size, turned by 12 degrees, with another colour balance and tone curve, and sharpened."""
    small = cv2.resize(pixels, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    rows, columns = small.shape[:2]
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), 12, 1)
    turned = cv2.warpAffine(small, turn, (columns, rows), flags=cv2.INTER_CUBIC).astype(np.float32)
    toned = 255 * (turned / 255) ** 1.25 * np.array([1.0, 0.9, 0.7], np.float32)
    return cv2.convertScaleAbs(np.maximum(1.4 * toned - 0.4 * cv2.GaussianBlur(toned, (0, 0), 1), 0))


def around_the_disc(pixels: np.ndarray, disc: np.ndarray) -> np.ndarray:
    """A narrower field that is centred on the disc. What the photograph doesn't show of it is black."""
    centre = Circle.of(disc)
    field = Circle(centre.x, centre.y, NARROW_FIELD * find_field(pixels).square.side)
    return pixels * field.mask(disc.shape)[..., None]


def with_larger_pallor(pixels: np.ndarray, disc: np.ndarray, cup: np.ndarray, growth: float = 0.1) -> np.ndarray:
    """As `with_larger_cup`, but only the cup's pallor spreads. The vessels stay where they are."""
    diameter = Circle.of(disc).diameter
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(diameter / 8) | 1,) * 2)
    pallor = cv2.GaussianBlur(cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, kernel), (0, 0), diameter / 100)
    gain = (with_larger_cup(pallor, disc, cup, growth) + 1.0) / (pallor + 1.0)
    return (pixels * gain).round().clip(0, 255).astype(np.uint8)


def mirrored(visit: Visit) -> Visit:
    arrays = {name: getattr(visit, name) for name in ("pixels", *MASKS)}
    flipped: dict[str, Any] = {name: array[:, ::-1].copy() for name, array in arrays.items() if array is not None}
    return replace(visit, fovea=visit.fovea and (visit.pixels.shape[1] - visit.fovea[0], visit.fovea[1]), **flipped)
