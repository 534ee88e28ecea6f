"""Degraded copies for judging a checkpoint. They share no code or formula with those that it trains on.

Each takes RGB from 0 to 255 as floats, and each pixel's place (x, y). The place runs from -1 to 1 across the field
or, for `DISC_DEGRADATIONS`, across the disc.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from model_store.imaging.field import find_field
from model_store.imaging.geometry import Circle, Square
from model_store.imaging.photograph import Photograph

Degradation = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
GAMMA = 2.2


def _defocused(picture: np.ndarray, x: np.ndarray, radius: float) -> np.ndarray:
    """Blurs by a circle of confusion. `radius` is a share of the field's diameter, or of the disc's."""
    pixels = 2 * radius / float(x[0, 1, 0] - x[0, 0, 0])
    offsets = np.arange(-int(pixels) - 1, int(pixels) + 2)
    disc = np.clip(pixels + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1).astype(np.float32)
    return cv2.filter2D(picture, -1, disc / disc.sum())


def _grainy(picture: np.ndarray, deviation: float | np.ndarray) -> np.ndarray:
    return picture + deviation * np.random.default_rng(0).standard_normal(picture.shape, np.float32)


def haze(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A yellowed lens: nearly half of the light is a veil, thickest in the middle."""
    share = 0.45 - 0.1 * np.minimum(x**2 + y**2, 1)
    return _grainy((1 - share) * _defocused(picture, x, 0.0025) + share * np.array([170, 130, 90], np.float32), 1.2)


def blur(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _grainy(_defocused(picture, x, 0.004), 0.8)


def shadow(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A shadow over one side, down to a fifth of the brightness."""
    return _grainy(picture * (0.6 - 0.4 * np.tanh(3 * (0.6 * x + 0.8 * y - 0.1))), 0.8)


def glare(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A patch of stray light, which is added in linear light and not in gamma-coded values."""
    stray = 0.35 / (1 + ((x + 0.3) ** 2 + (y + 0.35) ** 2) / 0.1) ** 2
    return 255 * ((picture / 255) ** GAMMA + stray) ** (1 / GAMMA)


def dark(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Three stops less exposure, with the photons' noise."""
    dim = picture * 0.125 ** (1 / GAMMA)
    return _grainy(dim, 0.5 + 0.1 * np.sqrt(dim))


def red_free(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return picture[..., [1, 1, 1]]


def compression(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """JPEG at quality 35."""
    stream = cv2.imencode(".jpg", picture[..., ::-1].astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 35])[1]
    return np.asarray(cv2.imdecode(stream, cv2.IMREAD_COLOR_RGB), np.float32)


def bleached_disc(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Two stops more light come back from the disc, and the sensor clips."""
    return picture * (1 + 3 / (1 + (x**2 + y**2) ** 4)) ** (1 / GAMMA)


def shadowed_disc(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The edge of a deep shadow crosses the disc."""
    return _grainy(picture * (0.54 - 0.46 * np.tanh(0.5 * x + 0.8 * y + 0.6)), 1.5)


def blurred_disc(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _grainy(_defocused(picture, x, 0.07), 0.8)


def glare_on_disc(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    stray = 0.5 / (1 + ((x - 0.4) ** 2 + (y + 0.7) ** 2) / 2) ** 2
    return 255 * ((picture / 255) ** GAMMA + stray) ** (1 / GAMMA)


DISC_DEGRADATIONS: dict[str, Degradation] = {
    degrade.__name__: degrade for degrade in (bleached_disc, shadowed_disc, blurred_disc, glare_on_disc)
}
DEGRADATIONS: dict[str, Degradation] = {
    degrade.__name__: degrade for degrade in (haze, blur, shadow, glare, dark, red_free, compression)
}


def degraded_copy(photograph: Photograph, degrade: Degradation, disc: Circle | None = None) -> Photograph:
    """The photograph with its field degraded, in the same way at every call. What is outside the field is kept.

    Give `disc` for one of `DISC_DEGRADATIONS`.
    """
    pixels = photograph.pixels
    field = find_field(photograph.pixels)
    square = Square.around(disc.x, disc.y, disc.diameter) if disc else field.square
    middle_x, middle_y = square.centre
    half = square.side / 2
    rows, columns = (np.arange(side, dtype=np.float32) for side in photograph.shape)
    x = (columns[None, :, None] - middle_x) / half
    y = (rows[:, None, None] - middle_y) / half
    degraded = degrade(pixels.astype(np.float32), x, y)
    as_bytes = cv2.convertScaleAbs(np.maximum(degraded, 0))  # rounds, and clips at 255
    inside = cv2.fillConvexPoly(np.zeros(photograph.shape, np.uint8), field.outline.round().astype(np.int32), (1,))
    return replace(photograph, pixels=cv2.copyTo(as_bytes, inside, pixels.copy()))
