"""What other cameras and other people's software make of one retina. Pictures are RGB, uint8."""

import cv2
import numpy as np
from numpy.random import Generator

from training.examples.augment import log_uniform


def other_camera(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """Another white balance, crosstalk, tone curve and sharpening. The brightest channel may saturate."""
    lit = (picture.max(2) > 6).view(np.uint8)
    mean = np.array(cv2.mean(picture, mask=lit)[:3]) + 2
    wanted = rng.uniform(85, 195) * np.cumprod([1, rng.uniform(0.38, 0.8), rng.uniform(0.3, 0.95)])
    crosstalk = np.eye(3) + rng.uniform(-0.08, 0.25) * (1 / 3 - np.eye(3)) + rng.normal(0, 0.04, (3, 3))
    contrast = log_uniform(rng, 0.6, 1.35) * np.exp(rng.normal(0, 0.1, 3))
    matrix = (wanted * contrast)[:, None] * crosstalk / mean
    x = cv2.transform(picture, np.column_stack([matrix, wanted - matrix @ mean]))
    if rng.random() < 0.3:
        amount = rng.uniform(0.3, 1.5)
        x = cv2.addWeighted(x, 1 + amount, cv2.GaussianBlur(x, (0, 0), log_uniform(rng, 0.8, 4)), -amount, 0)
    return cv2.bitwise_and(x, x, mask=lit)


def equalised(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """CLAHE on the green channel alone, on each channel, or on lightness."""
    tiles = int(rng.integers(2, 10))
    clahe = cv2.createCLAHE(rng.uniform(1, 5), (tiles, tiles))
    kind = rng.integers(3)
    if kind == 0:
        x = cv2.cvtColor(clahe.apply(cv2.extractChannel(picture, 1)), cv2.COLOR_GRAY2RGB)
    elif kind == 1:
        x = cv2.merge([clahe.apply(channel) for channel in cv2.split(picture)])
    else:
        lightness, *colour = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2LAB))
        x = cv2.cvtColor(cv2.merge([clahe.apply(lightness), *colour]), cv2.COLOR_LAB2RGB)
    return cv2.bitwise_and(x, x, mask=(picture.max(2) > 0).view(np.uint8))


def local_mean_removed(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """Graham's preprocessing (2015). It takes the cup's pallor away, so the locator learns to ask for the original."""
    gain = rng.uniform(3, 5)
    local_mean = cv2.GaussianBlur(picture, (0, 0), len(picture) / rng.uniform(25, 70))
    x = cv2.addWeighted(picture, gain, local_mean, -gain, 128)
    x[picture.max(2) == 0] = 128 * rng.integers(2)
    return x
