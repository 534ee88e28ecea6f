"""Vessel examples. Targets: vessel, artery, vein, centre line."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from skimage.morphology import skeletonize

from model_store.field import find_field
from model_store.geometry import resize
from model_store.photograph import Photograph
from model_store.pipelines.network import Run, gamma_corrected, probability
from model_store.store import Checkpoint
from training.datasets import Labels, Sample
from training.examples.augment import compressed, log_uniform, photometric, turned, warp, with_lesions
from training.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Source:
    """The field's square. The picture is never enlarged, so that it can be compressed as a camera would."""

    picture: np.ndarray
    target: np.ndarray


def prepare(recipe: Recipe, sample: Sample, photograph: Photograph, labels: Labels) -> Source:
    field, size = find_field(photograph.pixels), recipe.input.size
    vessel, artery, vein = (
        np.zeros((size, size), np.uint8)
        if mask is None
        else field.square.cut(mask * np.uint8(255), size, cv2.INTER_LINEAR)
        for mask in (labels.vessel, labels.artery, labels.vein)
    )
    centre_line = skeletonize(vessel > 127) * np.uint8(255) if recipe.loss.centre_line else np.zeros_like(vessel)
    picture = field.cut(photograph.pixels, field.square, min(size, field.square.side))
    return Source(picture, np.dstack([vessel, artery, vein, centre_line]))


def model_labelled(recipe: Recipe, sample: Sample, photograph: Photograph, teacher: Checkpoint, run: Run) -> Source:
    """Soft labels: the teacher's probabilities, averaged over the picture and its half turn."""
    picture, geometry = prepare(recipe, sample, photograph, Labels()).picture, teacher.manifest.input
    shown = gamma_corrected(resize(picture, geometry.shape, cv2.INTER_CUBIC), geometry)
    upright, flipped = (probability(run(teacher, np.ascontiguousarray(shown[::s, ::s]))[0]) for s in (1, -1))
    vessel, *artery = (upright + flipped[:, ::-1, ::-1]) / 2
    kinds = [vessel * artery[0], vessel * (1 - artery[0])] if artery else [0 * vessel] * 2
    target = cv2.convertScaleAbs(np.dstack([vessel, *kinds, 0 * vessel]), alpha=255)
    return Source(picture, resize(target, recipe.input.shape))


def draw(recipe: Recipe, source: Source, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    size, augment = recipe.input.size, recipe.data.augment
    crop = recipe.data.crop or size
    radius = math.sqrt(rng.random()) * (1.05 * size - 0.8 * crop) / 2 if crop < size else 0
    angle = rng.uniform(0, 2 * math.pi)
    centre = size / 2 + radius * np.array([math.cos(angle), math.sin(angle)])
    matrix = turned(rng, math.pi, rng.random() < 0.5) * log_uniform(rng, 0.75, 1.33) if augment else np.eye(2)
    target = warp(source.target, matrix, centre, crop)

    scale, picture = len(source.picture) / size, source.picture
    centre, matrix = centre * scale, matrix * scale
    if augment and rng.random() < 0.55:
        low = np.clip(centre - 1.05 * crop * scale, 0, len(picture) - 16).astype(int)
        high = np.maximum(centre + 1.05 * crop * scale, low + 16).astype(int)
        picture, centre = compressed(rng, picture[low[1] : high[1], low[0] : high[0]]), centre - low
    picture = warp(picture, matrix, centre, crop, cubic=True)
    if augment and rng.random() < 0.12:
        picture = with_lesions(rng, picture, target[..., 0], cells=max(4, crop * 128 // size))
    if augment and rng.random() < 0.7:
        picture = photometric(rng, picture, max_blur=2 * size / 1024)
    return picture, target
