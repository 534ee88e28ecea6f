"""Drawn things that are dark and long, but are no vessels: haemorrhages, pigment and eyelashes.

Pictures are RGB, uint8. `field` is how many of their pixels a 45-degree field would span.
"""

import math

import cv2
import numpy as np
from numpy.random import Generator

from training.examples.augment import log_uniform, smooth_noise


def _stroke(
    canvas: np.ndarray, start: np.ndarray, angle: float, bend: float, length: float, widths: np.ndarray
) -> None:
    """An arc that turns by `bend` radians, with one of `widths` for each of its pieces."""
    headings = angle + np.linspace(0, bend, len(widths))
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * length / len(widths)
    points = np.round(start + np.vstack([(0, 0), steps.cumsum(0)])).astype(int).tolist()
    for here, there, width in zip(points, points[1:], widths, strict=False):
        cv2.line(canvas, here, there, (255,), max(1, round(width)), cv2.LINE_AA)


def _perpendicular(direction: np.ndarray) -> np.ndarray:
    return direction[::-1] * (1, -1)


def _softened(canvas: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), max(sigma, 0.5))


def _dimmed(picture: np.ndarray, cover: np.ndarray, absorbed: np.ndarray) -> np.ndarray:
    """Darkens the picture by `cover`. `absorbed` is the share of red, green and blue that full cover takes."""
    return cv2.convertScaleAbs(picture * (1 - cv2.merge([cover * np.float32(share) for share in absorbed])))


def with_haemorrhages(rng: Generator, picture: np.ndarray, field: float) -> tuple[np.ndarray, np.ndarray]:
    """Flame-shaped haemorrhages, which lie along the nerve fibres, and blots.

    Like the other distractors, it also returns how much each pixel is hidden, from 0 to 1. Blood hides no vessel.
    """
    side = len(picture)
    fibres = rng.uniform(0, math.pi)
    cover = np.zeros(picture.shape[:2], np.float32)
    for _ in range(rng.integers(1, 4)):
        canvas = np.zeros(picture.shape[:2], np.uint8)
        for _ in range(rng.integers(1, 5)):
            centre = rng.uniform(0, side, 2)
            angle = fibres + rng.normal(0, 0.25)
            if rng.random() < 0.4:
                axes = field * log_uniform(rng, 0.005, 0.06) * rng.uniform(0.6, 1, 2)
                cv2.ellipse(canvas, (centre.tolist(), axes.tolist(), math.degrees(angle)), (255,), -1)
                continue
            length = field * log_uniform(rng, 0.025, 0.17)
            width = length * rng.uniform(0.1, 0.4)
            along = np.array([math.cos(angle), math.sin(angle)])
            for _ in range(rng.integers(3, 14)):
                lengthwise = along * length * rng.normal(0, 0.15)
                sideways = _perpendicular(along) * width * rng.normal(0, 0.3)
                start = centre + lengthwise + sideways
                spindle = width * rng.uniform(0.15, 0.6) * np.sin(np.linspace(0.2, math.pi - 0.1, 8))
                _stroke(canvas, start, angle + rng.normal(0, 0.06), 0, length * rng.uniform(0.4, 1), spindle)
        cover = np.maximum(cover, _softened(canvas, field * log_uniform(rng, 0.001, 0.005)) * rng.uniform(0.5, 1))
    grain = smooth_noise(rng, max(4, round(side / field * log_uniform(rng, 40, 160))), picture.shape)[..., 0]
    cover = np.clip(cover * (1 + np.float32(rng.uniform(0.05, 0.3)) * grain), 0, 1)
    green = rng.uniform(0.18, 0.6)
    absorbed = green * np.array([rng.uniform(0.1, 0.6), 1, rng.uniform(0.4, 1)])
    return _dimmed(picture, cover, absorbed), np.zeros_like(cover)


def with_pigment(rng: Generator, picture: np.ndarray, field: float) -> tuple[np.ndarray, np.ndarray]:
    """Clumps, bone spicules and the dark rims of scars. Unlike blood, pigment is dark in red light too."""
    side = len(picture)
    canvas = np.zeros(picture.shape[:2], np.uint8)
    for _ in range(rng.integers(2, 16)):
        centre = rng.uniform(0, side, 2)
        size = field * log_uniform(rng, 0.008, 0.04)
        if rng.random() < 0.15:  # a scar's rim
            axes = (2 * size * rng.uniform(0.6, 1, 2)).astype(int).tolist()
            turn = rng.uniform(0, 360)
            thickness = max(2, round(size * rng.uniform(0.15, 0.5)))
            cv2.ellipse(canvas, centre.astype(int).tolist(), axes, turn, 0, rng.uniform(90, 360), (255,), thickness)
            continue
        for _ in range(rng.integers(2, 7)):
            widths = size * rng.uniform(0.15, 0.6) * np.linspace(1, 0.2, 5) * rng.uniform(0.6, 1.3, 5)
            start = centre + rng.normal(0, size / 4, 2)
            _stroke(canvas, start, rng.uniform(0, 2 * math.pi), rng.normal(0, 1), size * rng.uniform(0.4, 1.3), widths)
    grain = smooth_noise(rng, max(4, round(side / field * 120)), picture.shape)[..., 0]
    cover = np.clip(_softened(canvas, field * log_uniform(rng, 0.0007, 0.003)) * (1 + 0.25 * grain), 0, 1)
    red = rng.uniform(0.3, 0.85)
    return _dimmed(picture, cover, red * np.array([1, rng.uniform(0.75, 1), rng.uniform(0.5, 1)])), cover * red


def with_lashes(rng: Generator, picture: np.ndarray, field: float) -> tuple[np.ndarray, np.ndarray]:
    """Eyelashes from one side: tapering, out of focus, and dark in every colour. Some catch the light instead."""
    side = len(picture)
    angle = rng.uniform(0, 2 * math.pi)
    along = np.array([math.cos(angle), math.sin(angle)])
    cover = np.zeros(picture.shape[:2], np.float32)
    thickness = field * log_uniform(rng, 0.012, 0.08)
    for _ in range(2):
        canvas = np.zeros(picture.shape[:2], np.uint8)
        for _ in range(rng.integers(1, 3 + int(0.25 * side / thickness))):
            start = side * (0.5 - along * rng.uniform(0.6, 1) + _perpendicular(along) * rng.uniform(-0.6, 0.6))
            widths = thickness * rng.uniform(0.5, 1.2) * np.linspace(1, 0.15, 14)
            _stroke(canvas, start, angle + rng.normal(0, 0.3), rng.normal(0, 0.5), side * rng.uniform(0.6, 2), widths)
        layer = _softened(canvas, thickness * rng.uniform(0.08, 0.35)) * rng.uniform(0.5, 1)
        cover = 1 - (1 - cover) * (1 - layer)
    if rng.random() < 0.15:
        lit = np.full_like(picture, rng.uniform(110, 230) * rng.uniform(0.75, 1, 3)) * (picture[..., :1] > 6)
        return cv2.blendLinear(lit, picture, cover, 1 - cover), cover
    return _dimmed(picture, cover, rng.uniform(0.9, 1, 3)), cover


def distracted(rng: Generator, picture: np.ndarray, target: np.ndarray, field: float) -> tuple[np.ndarray, np.ndarray]:
    """Draws one kind of distractor. A vessel that it hides is taken out of the target."""
    draw = (with_haemorrhages, with_pigment, with_lashes)[rng.choice(3, p=[0.5, 0.2, 0.3])]
    picture, hidden = draw(rng, picture, field)
    return picture, target * (hidden < 0.6)[..., None]
