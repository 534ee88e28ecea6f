"""Disc and cup examples, in the network's view: polar or Cartesian. Targets: disc, cup."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from model_store import polar
from model_store.field import find_field
from model_store.geometry import Circle, Square, resize
from model_store.photograph import Photograph
from model_store.pipelines.disc_cup import crop_size, disc_square
from training.datasets import Labels, Sample
from training.examples.augment import compressed, log_uniform, photometric, turned
from training.recipe import Recipe

ROOM = 1.4  # a source reaches this far past the served crop, for scaling and shifting


@dataclass(frozen=True, eq=False)
class Source:
    """A square about the disc. The circles are in its own coordinates, from -1 to 1."""

    picture: np.ndarray
    target: np.ndarray
    disc: Circle
    cup: Circle


def prepare(recipe: Recipe, sample: Sample, photograph: Photograph, labels: Labels) -> Source:
    assert labels.disc is not None and labels.cup is not None
    field, size = find_field(photograph.pixels), round(ROOM * crop_size(recipe.input))
    served = disc_square(Circle.of(labels.disc), field, recipe.input)
    square = Square.around(*served.centre, ROOM * served.side)
    masks = [square.cut(mask * np.uint8(255), size, cv2.INTER_LINEAR) for mask in (labels.disc, labels.cup)]
    disc, cup = (Circle.of(mask).into(square, 2) for mask in (labels.disc, labels.cup))
    circles = (Circle(circle.x - 1, circle.y - 1, circle.diameter) for circle in (disc, cup))
    return Source(field.cut(photograph.pixels, square, size), np.dstack(masks), *circles)


def cup_resized(points: np.ndarray, source: Source, factor: float) -> np.ndarray:
    """Moves sampling points so that the cup comes out `factor` times its size while the disc's edge stays.

    The sets hold few very small or very large cups, and a network that has seen none draws every cup near the mean.
    """
    centre = np.array([source.cup.x, source.cup.y], np.float32)
    cup, disc = source.cup.diameter / 2, source.disc.diameter / 2
    shown = min(cup * factor, 0.88 * disc)
    if cup >= 0.95 * disc:
        return points
    radius = np.hypot(points[..., 0] - centre[0], points[..., 1] - centre[1]) + 1e-6
    read = np.interp(radius, [0, shown, disc, 9], [0, cup, disc, 9])
    return centre + (points - centre) * (read / radius).astype(np.float32)[..., None]


def draw(recipe: Recipe, source: Source, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    points, picture = polar.view_points(recipe.input) / ROOM, source.picture
    if recipe.data.augment:
        turn = math.pi if rng.random() < 0.15 else 0.3
        matrix = turned(rng, turn, rng.random() < 0.5) * log_uniform(rng, 0.86, 1.16)
        points = cv2.transform(points, np.column_stack([matrix, rng.normal(0, 0.025, 2)]))
        if rng.random() < 0.25:
            small = round(len(picture) * rng.uniform(0.3, 1))
            picture = resize(compressed(rng, resize(picture, (small, small))), picture.shape, cv2.INTER_CUBIC)
        if rng.random() < 0.7:
            picture = photometric(rng, picture, max_blur=2.6)
        if rng.random() < 0.15:  # a tight crop is black past its edge
            edge = int(len(picture) / 2 * max(0, 1 - source.disc.diameter * rng.uniform(0.55, 0.85)))
            kept = picture[edge : len(picture) - edge, edge : len(picture) - edge]
            picture = cv2.copyMakeBorder(kept, edge, edge, edge, edge, cv2.BORDER_CONSTANT)
    if rng.random() < recipe.data.cup_warp:
        points = cup_resized(points, source, log_uniform(rng, 0.5, 1.3))
    return polar.sample(picture, points), polar.sample(source.target, points)
