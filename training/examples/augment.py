"""Other cameras, exposures, cataracts, lesions and compressions. Pictures are rows x columns x RGB, uint8."""

import math

import cv2
import numpy as np
from numpy.random import Generator


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def smooth_noise(rng: Generator, cells: int, shape: tuple[int, ...], channels: int = 1) -> np.ndarray:
    """Unit noise on a coarse grid, as rows x columns x channels."""
    coarse = rng.standard_normal((cells, cells, channels), np.float32)
    return np.atleast_3d(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC))


def turned(rng: Generator, turn: float, mirror: bool) -> np.ndarray:
    """A 2 x 2 matrix: rotated by up to `turn`, a little stretched, and mirrored if asked."""
    angle = rng.uniform(-turn, turn)
    aspect = math.exp(rng.uniform(-0.08, 0.08))
    rotation = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    return rotation @ np.diag([-aspect if mirror else aspect, 1 / aspect])


def warp(picture: np.ndarray, matrix: np.ndarray, centre: np.ndarray, size: int, cubic: bool = False) -> np.ndarray:
    """A size x size view about `centre`. `matrix` takes the view's pixels to the picture's."""
    offset = centre - 0.5 - matrix @ np.full(2, (size - 1) / 2)
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR)
    return cv2.warpAffine(picture, np.column_stack([matrix, offset]), (size, size), flags=flags)


def compressed(rng: Generator, picture: np.ndarray, qualities: tuple[int, int] = (68, 97)) -> np.ndarray:
    """The picture as a JPEG of random quality, so that a network can't tell the data sets by their compression."""
    sampling = cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444 if rng.random() < 0.33 else cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420
    options = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(*qualities)), cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling]
    _, stream = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)
    decoded = cv2.imdecode(stream, cv2.IMREAD_COLOR)
    assert decoded is not None
    return cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB)


def with_lesions(rng: Generator, picture: np.ndarray, spared: np.ndarray | None, cells: int) -> np.ndarray:
    """Draws blotches like exudates or haemorrhages, anywhere but on `spared` (0 to 255).

    Don't spare the label's own pixels: the network would learn to find the label by where the blotches stop.
    """
    noise = 0.6 * smooth_noise(rng, cells, picture.shape) + smooth_noise(rng, max(3, cells // 4), picture.shape)
    cover = np.clip(3 * (noise - rng.uniform(1.4, 2.4)), 0, 1) * rng.uniform(0.3, 0.9)
    if spared is not None:
        cover = cover * (1 - spared[..., None] / 255)
    gain = np.array([1.3, 1.8, 1.5] if rng.random() < 0.55 else [0.8, 0.5, 0.6], np.float32)
    return cv2.convertScaleAbs(picture * (1 + cover.astype(np.float32) * (gain - 1)))


def photometric(
    rng: Generator, picture: np.ndarray, max_blur: float, red_free: float = 0.08, clear: bool = False
) -> np.ndarray:
    """Changes the exposure, the colour and the lighting. Unless it is to stay `clear`, it may add haze or blur."""
    strength = rng.uniform(0.2, 1.0)
    shape = picture.shape
    lit = np.maximum(picture[..., :1], picture[..., 1:2]) > 8
    gamma = np.exp(strength * (rng.uniform(-0.5, 0.5) + rng.uniform(-0.2, 0.2, 3)))
    x: np.ndarray = cv2.LUT(picture, (np.linspace(0, 1, 256)[:, None, None] ** gamma).astype(np.float32))

    saturation = 1 + strength * rng.uniform(-0.6, 0.4)
    gain = np.exp(strength * (rng.uniform(-0.8, 0.4) + rng.uniform(-0.25, 0.25, 3)))
    x = cv2.transform(x, gain[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3))
    light = 0.2 * rng.standard_normal((4, 4, 1)) + 0.04 * rng.standard_normal((4, 4, 3))
    x = x * cv2.resize(np.exp(strength * light).astype(np.float32), (shape[1], shape[0]))
    if not clear and rng.random() < 0.25:
        haze = np.clip(rng.uniform(0, 0.5) * (1 + 0.3 * smooth_noise(rng, 3, shape)), 0, 0.7) * lit
        veil = np.array(cv2.mean(x)[:3], np.float32) + np.float32(rng.uniform(0, 0.2))
        x += haze * (veil - x)
    if not clear and rng.random() < 0.35:
        amount = min(rng.uniform(-1, 2), 1)  # below 0 sharpens
        blurred = cv2.GaussianBlur(x, (0, 0), rng.uniform(0.5, max(0.6, max_blur)))
        x = cv2.addWeighted(x, 1 - amount, blurred, amount, 0)
    if rng.random() < red_free:
        weights = [(0, 1, 0), (0.3, 0.59, 0.11), (1 / 3, 1 / 3, 1 / 3)][rng.integers(3)]
        x = cv2.transform(x, np.array([weights] * 3, np.float32))
    if rng.random() < 0.3:
        x += rng.standard_normal(shape, np.float32) * np.float32(rng.uniform(0, 0.015)) * lit
    return cv2.convertScaleAbs(np.maximum(x, 0), alpha=255)
