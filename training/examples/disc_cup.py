"""Disc and cup examples, in the network's view: polar or Cartesian. Targets: disc, cup, and if the cup is known."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from model_store.errors import DiscNotFound
from model_store.imaging import polar
from model_store.imaging.field import find_field
from model_store.imaging.geometry import Circle, Square, resize
from model_store.imaging.photograph import Photograph
from model_store.pipelines.disc_cup import crop_size, disc_square, segment_disc_cup
from model_store.pipelines.network import Run
from model_store.pipelines.scene import Scene
from model_store.store import Checkpoint
from training.datasets import Labels, Sample
from training.examples.augment import compressed, log_uniform, photometric, turned
from training.examples.cup_warps import drawn_powers, powered
from training.examples.degrade import brightened, degraded, drawn_strengths, overexposed
from training.examples.disease import with_atrophy, with_even_pallor, with_swelling
from training.examples.looks import equalised, other_camera
from training.examples.teaching import with_weights_of
from training.recipe import Recipe

ROOM = 1.4  # a source reaches this far past the served crop, for scaling and shifting


@dataclass(frozen=True, eq=False)
class DiscCrop:
    """A square about the disc. The circles are in its own coordinates, from -1 to 1. A disc-only label has no cup."""

    picture: np.ndarray
    target: np.ndarray
    disc: Circle
    cup: Circle | None

    def in_pixels(self, circle: Circle) -> Circle:
        half = len(self.picture) / 2
        return Circle((circle.x + 1) * half, (circle.y + 1) * half, circle.diameter * half)


def prepare(recipe: Recipe, sample: Sample, photograph: Photograph, labels: Labels) -> DiscCrop:
    assert labels.disc is not None
    field = find_field(photograph.pixels)
    size = round(ROOM * crop_size(recipe.input))
    served = disc_square(Circle.of(labels.disc), field, recipe.input)
    square = Square.around(*served.centre, ROOM * served.side)

    def circle(mask: np.ndarray) -> Circle:
        found = Circle.of(mask).into(square, 2)
        return Circle(found.x - 1, found.y - 1, found.diameter)

    cup = np.zeros_like(labels.disc) if labels.cup is None else labels.cup
    masks = [square.cut(mask * np.uint8(255), size, cv2.INTER_LINEAR) for mask in (labels.disc, cup)]
    picture = field.cut(photograph.pixels, square, size)
    return DiscCrop(picture, np.dstack(masks), circle(labels.disc), circle(cup) if cup.any() else None)


def model_labelled(recipe: Recipe, sample: Sample, scene: Scene, teacher: Checkpoint, run: Run) -> DiscCrop | None:
    """A crop that the teacher has labelled, with a second look. None for a poor photograph or an unsure teacher."""
    if sample.grade not in (None, "good") or scene.disc is None:
        return None
    geometry = teacher.manifest.input.model_copy(update={"second_look": True})
    careful_teacher = Checkpoint(teacher.folder, teacher.manifest.model_copy(update={"input": geometry}))
    try:
        found = segment_disc_cup(scene, careful_teacher, with_weights_of(teacher, run))
    except DiscNotFound:
        return None
    if found.uncertain:
        return None
    return prepare(recipe, sample, scene.photograph, Labels(disc=found.disc, cup=found.cup))


def _with_other_cup(source: DiscCrop, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Warps the cup smaller or larger. The vessels move with it, so their bends still mark its edge."""
    assert source.cup is not None
    disc = np.ascontiguousarray(source.target[..., 0])
    picture = source.picture
    powers = drawn_powers(rng, source.cup.diameter / source.disc.diameter)
    points = powered(polar.square_points(len(picture)), disc, source.cup, powers)
    if rng.random() < 0.5:
        picture = with_even_pallor(rng, picture, disc, source.in_pixels(source.disc))
    return polar.sample(picture, points), polar.sample(source.target, points)


def _as_hard_case(
    source: DiscCrop, picture: np.ndarray, target: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At random, draws disease, degrades the picture, changes the camera's colours, or overexposes the disc."""
    disc = source.in_pixels(source.disc)
    mask = np.ascontiguousarray(target[..., 0])
    rim = (mask > 127) & (target[..., 1] < 128)
    if source.cup and rng.random() < 0.05 and rim.any():
        picture = with_swelling(rng, picture, rim, disc, rng.random() < 0.5)
        target = np.dstack([mask, 0 * mask])
    elif source.cup and rng.random() < 0.16:
        picture = with_atrophy(rng, picture, mask, disc)
    if rng.random() < 0.12:
        milder = {kind: 0.65 * strength for kind, strength in drawn_strengths(rng).items()}
        picture = brightened(degraded(rng, picture, milder, disc.diameter / 0.16))
    if rng.random() < 0.45:
        picture = other_camera(rng, picture)
    if rng.random() < 0.12:
        picture = overexposed(rng, picture, mask, rng.uniform(0, 0.6))
    if rng.random() < 0.05:
        picture = equalised(rng, picture)
    return picture, target


def draw(recipe: Recipe, source: DiscCrop, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    points = polar.view_points(recipe.input) / ROOM
    picture = source.picture
    target = source.target
    if source.cup and rng.random() < recipe.data.cup_warp:
        picture, target = _with_other_cup(source, rng)
    if recipe.data.hard_cases:
        picture, target = _as_hard_case(source, picture, target, rng)
    if recipe.data.augment:
        turn = math.pi if rng.random() < 0.15 else 0.3
        # At times the crop is shifted and scaled much more, as when the locator misplaces the disc.
        is_misplaced = recipe.data.hard_cases and rng.random() < (0.15 if source.cup else 0.5)
        jitter = 2.2 if is_misplaced else 1
        matrix = turned(rng, turn, rng.random() < 0.5) * log_uniform(rng, 0.86, 1.16) ** jitter
        points = cv2.transform(points, np.column_stack([matrix, rng.normal(0, 0.025 * jitter, 2)]))
        if rng.random() < 0.25:
            small = round(len(picture) * rng.uniform(0.3, 1))
            picture = resize(compressed(rng, resize(picture, (small, small))), picture.shape, cv2.INTER_CUBIC)
        if rng.random() < (0.5 if recipe.data.hard_cases else 0.7):
            picture = photometric(rng, picture, max_blur=2.6)
        if rng.random() < 0.15:  # a tight crop is black past its edge
            edge = int(len(picture) / 2 * max(0, 1 - source.disc.diameter * rng.uniform(0.55, 0.85)))
            kept = picture[edge : len(picture) - edge, edge : len(picture) - edge]
            picture = cv2.copyMakeBorder(kept, edge, edge, edge, edge, cv2.BORDER_CONSTANT)
    masks = polar.sample(target, points)
    cup_known = np.full_like(masks[..., 0], 255 if source.cup else 0)
    return polar.sample(picture, points), np.dstack([masks, cup_known])
