"""Warps that make the cup smaller or larger while the disc's edge stays.

The sets hold few very small or very large cups, and a network that has seen none draws every cup near the mean.
"""

import math

import numpy as np
from numpy.random import Generator

from model_store.imaging.cup_style import ANGLES, at_angles, radii
from model_store.imaging.geometry import Circle
from training.examples.augment import log_uniform

LARGEST_CUP = 0.9  # its diameter over the disc's
# The ranges of the power that makes a cup larger, and smaller.
LARGER = 0.25, 0.8
SMALLER = 0.8, 2.8


def drawn_powers(rng: Generator, ratio: float) -> np.ndarray:
    """A power for each of `ANGLES`, for a cup that spans `ratio` of the disc. Some have glaucoma's notch at a pole."""
    least_power = math.log(LARGEST_CUP) / math.log(min(ratio, LARGEST_CUP))  # a lower one would pass `LARGEST_CUP`
    low, high = LARGER if rng.random() < 0.55 else SMALLER
    powers = np.full_like(ANGLES, max(least_power, log_uniform(rng, low, high)))
    if rng.random() < 0.4:
        pole = rng.choice([-1, 1]) * math.pi / 2 + rng.normal(0, 0.25)
        notch = np.exp(-(((ANGLES - pole) / rng.uniform(0.3, 0.7)) ** 2))
        powers *= np.minimum(rng.uniform(0.1, 0.3) / powers, 1) ** notch
    return powers


def powered(points: np.ndarray, disc: np.ndarray, centre: Circle, power: float | np.ndarray) -> np.ndarray:
    """Moves sampling points so that, within the disc, what lies at relative radius r shows at r to the power.

    `disc` is a square mask of 0 to 255. The points and the centre are in its coordinates, from -1 to 1.
    `power` is one number, or one for each of `ANGLES`.
    """
    half = len(disc) / 2
    middle = np.array([centre.x, centre.y], np.float32)
    dx, dy = np.moveaxis(points - middle, -1, 0)
    edge = at_angles(radii(disc, (centre.x + 1) * half, (centre.y + 1) * half) / half, dx, dy)
    relative = np.clip(np.hypot(dx, dy) / edge, 1e-4, 1)
    exponent = at_angles(np.broadcast_to(1 / power - 1, ANGLES.shape), dx, dy)
    return middle + (points - middle) * (relative**exponent)[..., None]
