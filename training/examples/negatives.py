"""Drawn pictures that are no fundus: documents, charts, flat colours, noise, scans and slides."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from training.examples.augment import smooth_noise

SIZE = 256
SHAPE = (SIZE, SIZE)


def _colour(rng: Generator) -> tuple[int, ...]:
    """A random colour. It is often a fundus's orange, so that a network can't go by colour alone."""
    if rng.random() < 0.3:
        return tuple(int(rng.uniform(120, 255) * share) for share in (1, rng.uniform(0.3, 0.6), rng.uniform(0, 0.3)))
    return tuple(rng.integers(0, 256, 3).tolist())


def _point(rng: Generator, size: int = SIZE) -> tuple[int, int]:
    return int(rng.integers(size)), int(rng.integers(size))


def _paper(rng: Generator, size: int) -> tuple[np.ndarray, tuple[int, ...]]:
    """A page and an ink that shows on it."""
    light_grey = (int(rng.integers(200, 256)),) * 3
    dark_grey = (int(rng.integers(40)),) * 3
    grounds = [(255, 255, 255), light_grey, dark_grey, _colour(rng)]
    ground = grounds[rng.integers(4)]
    ink: tuple[int, ...] = (0, 0, 0) if sum(ground) > 300 else (240, 240, 240)
    if rng.random() < 0.3:
        ink = _colour(rng)
    return np.full((size, size, 3), ground, np.uint8), ink


def _write(rng: Generator, page: np.ndarray, at: tuple[int, int], scale: float, ink: tuple[int, ...], n: int) -> None:
    words = "".join(rng.choice(list(string.ascii_letters + string.digits + " " * 12), n))
    cv2.putText(page, words, at, int(rng.integers(5)), scale, ink, 1 + int(scale), cv2.LINE_AA)


def document(rng: Generator) -> np.ndarray:
    page, ink = _paper(rng, 2 * SIZE)
    scale = rng.uniform(0.25, 1.3)
    left = int(rng.integers(80))
    for y in range(int(rng.integers(20, 120)), int(rng.integers(200, 512)), int(scale * rng.uniform(28, 60))):
        _write(rng, page, (left, y), scale, ink, int(rng.uniform(8, 28) / scale))
    return cv2.resize(page, SHAPE, interpolation=cv2.INTER_AREA)


def chart(rng: Generator) -> np.ndarray:
    page, ink = _paper(rng, SIZE)
    kind = ("bars", "lines", "pie", "bubbles", "boxes")[rng.integers(5)]
    if rng.random() < 0.6:
        for at in range(24, SIZE, int(rng.integers(12, 230))):
            cv2.line(page, (at, 10), (at, SIZE - 24), ink)
            cv2.line(page, (24, SIZE - at), (SIZE - 10, SIZE - at), ink)
    for k in range(int(rng.integers(2, 10))):
        colour = _colour(rng)
        if kind == "bars":
            cv2.rectangle(page, (30 + 24 * k, int(rng.integers(20, 220))), (48 + 24 * k, 232), colour, -1)
        elif kind == "lines":
            walk = np.column_stack([np.linspace(24, 246, 30), rng.uniform(40, 220) + rng.normal(0, 7, 30).cumsum()])
            cv2.polylines(page, [walk.astype(np.int32)], False, colour, int(rng.integers(1, 3)), cv2.LINE_AA)
        elif kind == "pie":
            cv2.ellipse(page, (128, 128), (105, 105), 0, 0, 360 / (k + 1), colour, -1, cv2.LINE_AA)
        elif kind == "bubbles":
            cv2.circle(page, _point(rng), int(rng.integers(3, 60)), colour, -1, cv2.LINE_AA)
        else:
            cv2.rectangle(page, _point(rng), _point(rng), colour, -1)
        _write(rng, page, _point(rng), 0.35, ink, 5)
    return page


def flat(rng: Generator) -> np.ndarray:
    """One colour, a gradient or a chequerboard."""
    first, second = (np.array(_colour(rng), np.float32) for _ in range(2))
    y, x = np.mgrid[-1:1:256j, -1:1:256j].astype(np.float32)
    squares = rng.uniform(2, 16)
    blend = [0 * x, 0 * x, (x + 1) / 2, (y + 1) / 2, (np.floor(x * squares) + np.floor(y * squares)) % 2]
    level = rng.choice([0, 0.05, 1, 1, 1, 1, 9])
    return cv2.convertScaleAbs((first + blend[rng.integers(5)][..., None] * (second - first)) * level)


def ball(rng: Generator) -> np.ndarray:
    """A shaded ball, at times with a bright spot: a fundus's outline and colour, with no vessels."""
    y, x = np.mgrid[-1:1:256j, -1:1:256j].astype(np.float32)
    shade = (1 - rng.uniform(0, 0.6) * (x * x + y * y)) * (x * x + y * y < rng.uniform(0.7, 1))
    picture = cv2.convertScaleAbs(shade[..., None] * np.array(_colour(rng), np.float32))
    if rng.random() < 0.4:
        cv2.circle(picture, (int(rng.integers(60, 200)), 128), int(rng.integers(10, 30)), (255, 230, 170), -1)
    return picture


def noise(rng: Generator) -> np.ndarray:
    grain = smooth_noise(rng, int(rng.choice([16, 40, 100, 256, 256])), SHAPE, int(rng.choice([1, 3])))
    ground = np.array(_colour(rng) if rng.random() < 0.5 else (128,) * 3, np.float32)
    return np.clip(ground + grain * rng.uniform(4, 80), 0, 255).astype(np.uint8)


def _speckled(rng: Generator, grey: np.ndarray) -> np.ndarray:
    grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.5, 3))
    grey *= 1 + rng.uniform(0, 0.3) * smooth_noise(rng, int(rng.integers(40, 256)), SHAPE)[..., 0]
    return cv2.cvtColor(cv2.convertScaleAbs(grey), cv2.COLOR_GRAY2RGB)


def layered_scan(rng: Generator) -> np.ndarray:
    """Bands, as in OCT or ultrasound."""
    y, x = np.mgrid[:SIZE, :SIZE].astype(np.float32)
    depth = y - rng.uniform(50, 130) - 10 * smooth_noise(rng, 4, (1, SIZE))[..., 0]
    depth -= rng.uniform(0, 25) * np.exp(-(((x - 128) / 22) ** 2))
    levels = np.concatenate([[12], rng.uniform(40, 240, 9), [15]])
    return _speckled(rng, np.interp(depth, np.linspace(0, rng.uniform(40, 130), 11), levels).astype(np.float32))


def section_scan(rng: Generator) -> np.ndarray:
    """Nested ovals and folds, as in CT, MRI or a radiograph."""
    grey = np.zeros(SHAPE, np.float32)
    axes = rng.integers(85, 135, 2)
    cv2.ellipse(grey, (128, 128), axes.tolist(), 0, 0, 360, (rng.uniform(60, 255),), -1)
    cv2.ellipse(grey, (128, 128), (axes - rng.integers(3, 14)).tolist(), 0, 0, 360, (rng.uniform(50, 170),), -1)
    for _ in range(int(rng.integers(2, 10))):
        centre = rng.integers(65, 190, 2).tolist()
        oval = rng.integers(5, 55, 2).tolist()
        angle = rng.uniform(0, 180)
        level = rng.uniform(0, 255)
        thickness = int(rng.choice([-1, -1, 5]))  # -1 fills it
        cv2.ellipse(grey, centre, oval, angle, 0, 360, (level,), thickness)
    folds = np.tanh(3 * smooth_noise(rng, int(rng.integers(6, 36)), SHAPE)[..., 0])
    return _speckled(rng, grey * (1 + np.float32(rng.uniform(0, 0.4)) * folds))


def slide(rng: Generator) -> np.ndarray:
    """Cells on stained tissue or, as in fluorescence, on black."""
    ground = np.array([(232, 170, 200), (235, 225, 215), (200, 150, 110), (8, 8, 8), _colour(rng)][rng.integers(5)])
    tissue = 1 + rng.uniform(0, 0.2) * smooth_noise(rng, int(rng.integers(8, 70)), SHAPE)
    picture = cv2.convertScaleAbs(tissue * ground)
    stain = np.array(_colour(rng))
    radius = int(rng.integers(2, 22))
    for _ in range(int(rng.integers(3, 8 + 700 // radius))):
        oval = (radius * rng.uniform(0.6, 1.3, 2) + 1).astype(int).tolist()
        colour = (stain * rng.uniform(0.6, 1.1)).tolist()
        cv2.ellipse(picture, _point(rng), oval, rng.uniform(0, 180), 0, 360, colour, int(rng.choice([-1, -1, 2])))
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.5))


KINDS = (document, chart, flat, ball, noise, layered_scan, section_scan, slide)


def draw_negative(rng: Generator) -> np.ndarray:
    return KINDS[rng.integers(len(KINDS))](rng)
