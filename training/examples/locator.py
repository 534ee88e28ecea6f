"""Locator examples: whole fields, parts with or without the disc, tight crops, and pictures that are no fundus.

Targets: the disc and, as flat planes, fundus, right eye, and whether the eye is known.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from model_store.field import find_field
from model_store.geometry import Circle, Square, resize
from model_store.photograph import Eye, Photograph
from model_store.pipelines.locate import locate
from model_store.pipelines.network import Run
from model_store.store import Checkpoint
from training.datasets import Labels, Sample
from training.examples.augment import log_uniform, photometric, turned, warp, with_lesions
from training.examples.negatives import draw_negative
from training.recipe import Recipe

CLOSE = 3.2  # the close view's side, in disc diameters
NASAL = 0.17  # a disc this far from the centre, in fields, is on the nose's side of a macula-centred photograph


@dataclass(frozen=True, eq=False)
class Source:
    """Views of RGB and the disc's mask. There is no close view without a disc."""

    whole: np.ndarray
    close: np.ndarray | None
    fundus: bool
    eye: Eye | None


def prepare(recipe: Recipe, sample: Sample, photograph: Photograph, labels: Labels) -> Source:
    size = recipe.input.size * 3 // 2
    if not sample.fundus:
        return Source(
            np.dstack([resize(photograph.pixels, (size, size)), np.zeros((size, size), np.uint8)]), None, False, None
        )
    assert labels.disc is not None
    field, mask, disc = find_field(photograph.pixels), labels.disc * np.uint8(255), Circle.of(labels.disc)
    whole, close = (
        np.dstack([field.cut(photograph.pixels, square, size), square.cut(mask, size, cv2.INTER_LINEAR)])
        for square in (field.square, Square.around(disc.x, disc.y, CLOSE * disc.diameter))
    )
    offset = (disc.x - field.square.centre[0]) / field.square.side
    by_position: Eye | None = None if abs(offset) < NASAL else "right" if offset > 0 else "left"
    return Source(whole, close, True, sample.eye or by_position)


def model_labelled(
    recipe: Recipe, sample: Sample, photograph: Photograph, teacher: Checkpoint, run: Run
) -> Source | None:
    """The disc as the circle that the teacher finds, where it finds the same one in the mirrored picture."""
    disc = locate(photograph, teacher, run).disc
    other = locate(Photograph(np.ascontiguousarray(photograph.pixels[:, ::-1])), teacher, run).disc
    if (
        not disc
        or not other
        or math.hypot(photograph.shape[1] - other.x - disc.x, other.y - disc.y) > disc.diameter / 8
    ):
        return None
    mask = np.zeros(photograph.shape, np.uint8)
    cv2.circle(mask, (int(disc.x), int(disc.y)), round((disc.diameter + other.diameter) / 4), (1,), -1)
    return prepare(recipe, sample, photograph, Labels(disc=mask.view(bool)))


def _view(source: Source, rng: Generator, size: int) -> tuple[np.ndarray, Eye | None]:
    picture, eye, kind = source.whole, source.eye, rng.random()
    turn, mirror = 0.25, rng.random() < 0.5
    if not source.fundus:
        if kind < 0.55:
            picture = np.dstack([resize(draw_negative(rng), picture.shape), picture[..., 3]])
        zoom, shift = log_uniform(rng, 0.55, 1.05), 0.02
    elif kind < 0.55:
        zoom, shift = log_uniform(rng, 0.8, 1.2), 0.05
    elif kind < 0.83 or source.close is None:  # often without the disc
        zoom, shift = log_uniform(rng, 0.33, 0.8), 0.17
    else:
        picture, zoom, shift = source.close, log_uniform(rng, 0.36, 0.95), 0.025
    if source.fundus and rng.random() < 0.15:
        turn, eye = math.pi, None
    matrix = turned(rng, turn, mirror) * zoom * len(picture) / size
    view = warp(picture, matrix, len(picture) * (0.5 + rng.normal(0, shift, 2).clip(-0.3, 0.3)), size)
    return view, ("left" if eye == "right" else "right") if eye and mirror else eye


def _aperture(rng: Generator, size: int) -> np.ndarray:
    """Round, cut at two sides, both or neither: no shape of frame may tell a fundus from anything else."""
    aperture: np.ndarray = np.full((size, size), 255, np.uint8)
    if rng.random() < 0.35:
        aperture = cv2.circle(0 * aperture, (size // 2, size // 2), int(size * rng.uniform(0.44, 0.53)), (255,), -1)
    if rng.random() < 0.4:
        bar = int(size * rng.uniform(0.01, 0.2)) + 1
        lines = aperture if rng.random() < 0.7 else aperture.T
        lines[:bar] = lines[-bar:] = 0
    rim = max(1, size // 100)
    aperture[:rim] = aperture[-rim:] = aperture[:, :rim] = aperture[:, -rim:] = 0
    return aperture


def draw(recipe: Recipe, source: Source, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    size = recipe.input.size
    if not recipe.data.augment:
        view, eye = resize(source.whole, (size, size)), source.eye
        picture, disc = np.ascontiguousarray(view[..., :3]), view[..., 3]
    else:
        view, eye = _view(source, rng, size)
        view = cv2.bitwise_and(view, view, mask=_aperture(rng, size))
        picture, disc = np.ascontiguousarray(view[..., :3]), view[..., 3]
        if not source.fundus and rng.random() < 0.2:
            picture = cv2.transform(picture, np.outer([1, 0.5, 0.25], np.full(3, 1 / 3)))
        if source.fundus and rng.random() < 0.25:
            picture = with_lesions(rng, picture, disc, cells=44)
        if rng.random() < 0.75:
            picture = photometric(rng, picture, max_blur=1.6, red_free=0.18)
    flags = (source.fundus, eye == "right", eye is not None and disc.any())
    return picture, np.dstack([disc, *(np.full_like(disc, 255 * flag) for flag in flags)])
