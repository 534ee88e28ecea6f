"""What degrades a photograph, each at a strength from 0 (barely) to 1 (little is left). Pictures are RGB, uint8."""

import math
from collections.abc import Callable
from functools import reduce

import cv2
import numpy as np
from numpy.random import Generator

from model_store.imaging.field import DIM
from model_store.manifest import FLAWS
from training.examples.augment import log_uniform, smooth_noise

GRID = 48  # light varies slowly, so its maps are drawn this small and enlarged
_Y, _X = np.mgrid[-1 : 1 : GRID * 1j, -1 : 1 : GRID * 1j].astype(np.float32)


def _enlarged(values: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """A small map at the picture's size, in three channels. NumPy is several times slower if it must broadcast."""
    return cv2.cvtColor(cv2.resize(values.astype(np.float32), picture.shape[1::-1]), cv2.COLOR_GRAY2RGB)


def _towards(x: np.ndarray, colour: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """Blends each pixel towards the colour, by its `cover` from 0 to 1."""
    row = np.tile(colour.astype(np.float32), (x.shape[1], 1))
    return x + cover * (row - x)


def _brightness(picture: np.ndarray) -> np.ndarray:
    return reduce(cv2.max, cv2.split(picture))


def _patch(rng: Generator, strength: float) -> np.ndarray:
    """A soft blob, or a crescent along the rim, from 0 to 1. Strength widens it."""
    angle = rng.uniform(0, 2 * math.pi)
    uneven = 1 + 0.08 * smooth_noise(rng, 4, _X.shape)[..., 0]
    along = _X * math.cos(angle) + _Y * math.sin(angle)
    across = _Y * math.cos(angle) - _X * math.sin(angle)
    if rng.random() < 0.35:
        depth = np.hypot(along + 0.6, 0.9 * across) * uneven - (1.45 - 0.8 * strength)
        return np.clip(0.5 + depth / rng.uniform(0.2, 0.7), 0, 1)
    stretch = log_uniform(rng, 0.7, 1.4)
    distance = np.hypot((along - rng.uniform(0, 0.65)) * stretch, across / stretch) * uneven
    return np.exp(-((distance / (0.2 + 0.65 * strength)) ** rng.uniform(2, 5)))


def blur(rng: Generator, x: np.ndarray, strength: float, field: float) -> np.ndarray:
    sigma = field * (0.001 + 0.009 * strength)
    if rng.random() < 0.8:
        return cv2.GaussianBlur(x, (0, 0), sigma)
    # Otherwise the eye moved, which blurs along a line.
    side = int(5 * sigma) | 1
    streak = np.zeros((side, side), np.float32)
    turn = rng.uniform(0, math.pi)
    half = side // 2
    start = round(half * (1 + math.cos(turn))), round(half * (1 + math.sin(turn)))
    end = round(half * (1 - math.cos(turn))), round(half * (1 - math.sin(turn)))
    cv2.line(streak, start, end, (1,))
    return cv2.filter2D(cv2.GaussianBlur(x, (0, 0), sigma / 2), -1, streak / streak.sum())


def haze(rng: Generator, x: np.ndarray, strength: float, field: float) -> np.ndarray:
    """Scattered light: partly the retina's own, partly the lamp's."""
    colours = cv2.resize(x, (16, 16), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    mean = (colours * colours[:, :1]).sum(0) / (colours[:, 0].sum() + 1e-3)  # weighted by red, to ignore the border
    tint = np.array([(1, 1, 1), (1.25, 0.97, 0.68), (0.85, 1, 1.1), (1.05, 1, 0.75)][rng.integers(4)])
    share = rng.random()
    veil = ((1 - share) * mean + share * tint * mean.mean()) * rng.uniform(0.9, 1.45)
    clear = (1 - 0.85 * strength) ** np.exp(0.25 * smooth_noise(rng, 3, _X.shape)[..., 0])
    x = cv2.GaussianBlur(x, (0, 0), 0.01 + field * 0.004 * strength * rng.random())
    return _towards(x, veil, 1 - _enlarged(clear, x))


def dark(rng: Generator, x: np.ndarray, strength: float, field: float) -> np.ndarray:
    """Underexposure: few grey levels are left, and the sensor's noise shows among them."""
    highlight = max(float(np.percentile(_brightness(x[::4, ::4]), 99)), 1)
    gain = 90 * 0.15**strength / highlight
    cells = int(min(len(x), 300 * len(x) / field))
    noise = smooth_noise(rng, cells, x.shape, 3) * np.float32(rng.uniform(0.3, 1))
    return np.maximum(x * min(gain, 1) - np.float32(rng.uniform(0, 2)) + noise, 0)


def glare(rng: Generator, x: np.ndarray, strength: float, field: float) -> np.ndarray:
    colour = np.array([(1, 1, 1), (1, 0.92, 0.7), (0.75, 0.92, 1), (1, 0.8, 0.5)][rng.integers(4)], np.float32)
    cover = _patch(rng, strength) * min(1, rng.uniform(0.45, 0.75) + 0.45 * strength)
    return _towards(x, colour * np.float32(rng.uniform(215, 280)), _enlarged(cover, x))


def shadow(rng: Generator, x: np.ndarray, strength: float, field: float) -> np.ndarray:
    """The shadow of a small pupil or of a lid. Stray light keeps it from being black."""
    stray = np.float32(rng.uniform(4, 45)) * np.array([1, rng.uniform(0.8, 1.3), rng.uniform(0.6, 1.5)], np.float32)
    cover = _patch(rng, strength) * min(1, rng.uniform(0.65, 0.85) + 0.35 * strength)
    return _towards(x, stray, _enlarged(cover, x))


DEGRADATIONS: dict[str, Callable[[Generator, np.ndarray, float, float], np.ndarray]] = {
    degrade.__name__: degrade for degrade in (blur, haze, shadow, glare, dark)
}


def drawn_strengths(rng: Generator) -> dict[str, float]:
    """Random strengths for one flaw, or at times for two or three. Each further flaw tends to be weaker."""
    kinds = rng.choice(FLAWS, rng.choice([1, 2, 3], p=[0.65, 0.27, 0.08]), replace=False)
    return {str(kind): float(rng.uniform(0.05, 1) ** (1 + 0.5 * index)) for index, kind in enumerate(kinds)}


def degraded(rng: Generator, picture: np.ndarray, strengths: dict[str, float], field: float) -> np.ndarray:
    """Applies the flaws in `strengths`, and leaves what is black as it is.

    `field` is how many pixels a whole field would span at the picture's scale.
    """
    lit = (_brightness(picture) > 6).view(np.uint8)
    x = picture.astype(np.float32)
    for kind, degrade in DEGRADATIONS.items():
        if kind in strengths:
            x = degrade(rng, x, strengths[kind], field)
    copy = cv2.convertScaleAbs(x)
    return cv2.bitwise_and(copy, copy, mask=lit)


def overexposed(rng: Generator, picture: np.ndarray, disc: np.ndarray, strength: float) -> np.ndarray:
    """Too strong a flash, which bleaches the disc first. `disc` is its mask, of 0 to 255.

    At strength 0 the disc's green just reaches the sensor's limit. At 1 nearly all of it is past the limit.
    """
    green = picture[..., 1][disc > 127]
    if not green.size:
        return picture
    level = max(float(np.percentile(green, 99 - 90 * strength)), 20)
    gains = np.minimum(255 / level, 6) ** np.array([rng.uniform(0.3, 1), 1, rng.uniform(0.9, 1.3)])
    light = np.linspace(0, 1, 256)[:, None, None] * np.maximum(gains, 1)
    shoulder = log_uniform(rng, 5, 40)
    tone_curve = 255 * light / (1 + light**shoulder) ** (1 / shoulder)  # it bends softly into the sensor's limit
    return cv2.LUT(picture, np.round(tone_curve).astype(np.uint8))


def brightened(picture: np.ndarray) -> np.ndarray:
    """Brightens a dim picture, as `Field.cut` does before a network sees it."""
    highlight = max(float(np.percentile(_brightness(picture[::4, ::4]), 99)), 1)
    return cv2.convertScaleAbs(picture, alpha=min(DIM / highlight, 8)) if highlight < DIM else picture
