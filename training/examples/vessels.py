"""Vessel examples. Targets: vessel, artery, vein, centre line."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from skimage.morphology import skeletonize

from model_store.imaging.geometry import resize
from model_store.pipelines.network import Run
from model_store.pipelines.scene import Scene
from model_store.pipelines.vessels import vessel_view
from model_store.store import Checkpoint
from training.datasets import Labels
from training.examples.augment import compressed, log_uniform, photometric, turned, warp, with_lesions
from training.examples.degraded_vessels import degraded_crop, painted_over
from training.examples.distractors import distracted
from training.examples.teaching import Teacher
from training.recipe import Recipe

PAINTED = 0.15  # examples with a patch painted over, for each degraded one


@dataclass(frozen=True, eq=False)
class VesselField:
    """The field's square and its target. The picture is never enlarged, so it can be compressed as a camera would."""

    picture: np.ndarray
    target: np.ndarray


def prepare(recipe: Recipe, scene: Scene, labels: Labels) -> VesselField:
    """Cuts the picture and its labels as serving would, so a close crop or a wide field gets its served scale."""
    square, size = vessel_view(scene, recipe.input.size)
    vessel, artery, vein = (
        np.zeros((size, size), np.uint8) if mask is None else square.cut(mask * np.uint8(255), size, cv2.INTER_LINEAR)
        for mask in (labels.vessel, labels.artery, labels.vein)
    )
    centre_line = skeletonize(vessel > 127) * np.uint8(255) if recipe.loss.centre_line else np.zeros_like(vessel)
    picture = scene.field.cut(scene.photograph.pixels, square, min(size, square.side))
    return VesselField(picture, np.dstack([vessel, artery, vein, centre_line]))


def _taught(recipe: Recipe, source: VesselField, teacher: Teacher) -> np.ndarray:
    return resize(teacher.labels(source.picture, len(source.target) / recipe.input.size), source.target.shape)


def blended(recipe: Recipe, source: VesselField, teacher: Teacher, share: float) -> VesselField:
    """Mixes the teacher's soft labels in. They are steadier than a person's outline, and so quicker to learn."""
    target = source.target.copy()
    target[..., :3] = cv2.addWeighted(_taught(recipe, source, teacher), share, target[..., :3], 1 - share, 0)
    return VesselField(source.picture, target)


def without_haemorrhages(recipe: Recipe, source: VesselField, scene: Scene, haemorrhage: np.ndarray) -> VesselField:
    """A teacher takes some haemorrhages for vessels. Where graders have outlined them, the labels lose those."""
    square, size = vessel_view(scene, recipe.input.size)
    is_clear = square.cut(haemorrhage * np.uint8(255), size, cv2.INTER_LINEAR) < 128
    return VesselField(source.picture, source.target * is_clear[..., None])


def with_taught_kinds(recipe: Recipe, source: VesselField, teacher: Checkpoint, run: Run) -> VesselField:
    """Artery or vein by the teacher, where both it and the label see a vessel."""
    target = source.target.copy()
    taught = _taught(recipe, source, Teacher(teacher, run, recipe.teaching))
    target[..., 1:3] = taught[..., 1:3] * (target[..., :1] / 255)
    return VesselField(source.picture, target)


def draw(recipe: Recipe, source: VesselField, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """One random example: a crop of the source, turned, scaled and altered as the recipe says, and its target."""
    size = len(source.target)
    usual = recipe.input.size
    augment = recipe.data.augment
    crop = recipe.crop
    radius = math.sqrt(rng.random()) * (1.05 * size - 0.8 * crop) / 2 if crop < size else 0
    angle = rng.uniform(0, 2 * math.pi)
    centre = size / 2 + radius * np.array([math.cos(angle), math.sin(angle)])
    matrix = turned(rng, math.pi, rng.random() < 0.5) * log_uniform(rng, 0.75, 1.33) if augment else np.eye(2)
    target = warp(source.target, matrix, centre, crop)

    # Only what the crop shows is worked on, and at the camera's own resolution.
    field = len(source.picture)
    centre = centre * field / size
    matrix = matrix * field / size
    reach = np.abs(matrix).sum(1) * crop / 2 + 3
    low = np.clip(centre - reach, 0, field - 16).astype(int)
    high = np.maximum(centre + reach, low + 16).astype(int)
    picture = source.picture[low[1] : high[1], low[0] : high[0]]
    share = recipe.data.degraded
    is_degraded = share > 0 and rng.random() < share
    if is_degraded:
        picture = degraded_crop(rng, picture, field * usual / size)
    elif augment and rng.random() < (0.45 if share else 0.55):  # degraded copies are often compressed already
        picture = compressed(rng, picture)
    picture = warp(picture, matrix, centre - low, crop, cubic=True)
    if augment and rng.random() < 0.12:
        picture = with_lesions(rng, picture, None, cells=max(4, crop * 128 // usual))
    if recipe.data.distractors and rng.random() < recipe.data.distractors:
        picture, target = distracted(rng, picture, target, usual)
    if share and rng.random() < PAINTED * share:
        picture, target = painted_over(rng, picture, target)
    photometric_share = 0.6 if share else 0.7
    if is_degraded:
        photometric_share = 0.3
    if augment and rng.random() < photometric_share:
        picture = photometric(rng, picture, max_blur=2 * usual / 1024, clear=share > 0)
    return picture, target
