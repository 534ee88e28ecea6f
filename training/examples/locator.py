"""Locator examples: whole fields, parts with or without the disc, tight crops, and pictures that are no fundus.

`PLANES` names the targets. Those that hold one value for the whole picture are flat.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from model_store.imaging.field import USUAL_DISC, find_field
from model_store.imaging.geometry import Circle, Square, resize
from model_store.imaging.photograph import Eye, Photograph
from model_store.manifest import FLAWS
from model_store.pipelines.locate import locate
from model_store.pipelines.network import Run
from model_store.pipelines.scene import FOVEA_DISTANCE
from model_store.store import Checkpoint
from training.datasets import Labels, Sample
from training.examples.augment import log_uniform, photometric, turned, warp, with_lesions
from training.examples.degrade import brightened, degraded, drawn_strengths
from training.examples.disease import with_atrophy, with_pale_patch, with_scars, with_swelling
from training.examples.distractors import with_haemorrhages, with_pigment
from training.examples.looks import equalised, local_mean_removed, other_camera
from training.examples.negatives import draw_negative
from training.recipe import Recipe

PLANES = ("disc", "fundus", "right_eye", "eye_known", "fovea", "fovea_unknown", "disc_known", "flaws_known", *FLAWS)
CLOSE = 3.2  # the close view's side, in disc diameters
NASAL = 0.17  # a disc this far from the centre, in fields, is on the nose's side of a macula-centred photograph
NEAREST_FOVEA, FARTHEST_FOVEA = 1.3, 5.0  # from the disc's centre, in disc diameters
TAUGHT_FOVEA = 1.8, 3.6  # the distances at which a teacher is believed in a diseased eye


@dataclass(frozen=True, eq=False)
class LocatorViews:
    """Views of RGB, the disc's mask, the fovea's spot, and where an unlabelled fovea may be.

    There is no close view without a disc.
    """

    whole: np.ndarray
    close: np.ndarray | None
    fundus: bool
    eye: Eye | None
    disc_known: bool = True
    clear: bool = True  # its flaws are only those that are drawn on it


def _fovea_planes(
    square: Square, size: int, disc: Circle | None, fovea: tuple[float, float] | None
) -> list[np.ndarray]:
    rows, columns = ((np.arange(size) + 0.5) * square.side / size + start for start in (square.top, square.left))
    nothing = np.zeros((size, size), np.uint8)
    if disc is None:
        return [nothing, ~nothing]
    x, y = fovea or (disc.x, disc.y)
    distance = np.hypot(columns - x, rows[:, None] - y) / disc.diameter
    if fovea:
        return [cv2.convertScaleAbs(np.exp(-((distance / 0.4) ** 2)), alpha=255), nothing]
    return [nothing, ((distance > NEAREST_FOVEA) & (distance < FARTHEST_FOVEA)) * np.uint8(255)]


def prepare(recipe: Recipe, sample: Sample, photograph: Photograph, labels: Labels) -> LocatorViews:
    size = recipe.input.size * 3 // 2
    if not sample.fundus:
        blank = np.zeros((size, size, 3), np.uint8)
        return LocatorViews(np.dstack([resize(photograph.pixels, (size, size)), blank]), None, False, None)
    field = find_field(photograph.pixels)
    clear = sample.grade is None and not sample.diagnoses  # the sets that have either come from screening clinics
    mask = np.zeros(photograph.shape, np.uint8) if labels.disc is None else labels.disc * np.uint8(255)
    disc = Circle.of(mask) if mask.any() else None

    def view(square: Square) -> np.ndarray:
        picture = field.cut(photograph.pixels, square, size)
        planes = _fovea_planes(square, size, disc, labels.fovea)
        return np.dstack([picture, square.cut(mask, size, cv2.INTER_LINEAR), *planes])

    if disc is None:
        return LocatorViews(view(field.square), None, True, None, labels.disc is not None, clear)
    offset = (disc.x - (labels.fovea or field.square.centre)[0]) / field.square.side
    by_position: Eye | None = None if abs(offset) < NASAL else "right" if offset > 0 else "left"
    close = view(Square.around(disc.x, disc.y, CLOSE * disc.diameter))
    return LocatorViews(view(field.square), close, True, sample.eye or by_position, True, clear)


def _taught(photograph: Photograph, teacher: Checkpoint, run: Run) -> tuple[Circle | None, tuple[float, float] | None]:
    """The disc and the fovea, each where the teacher finds the same one in the mirrored picture."""
    width = photograph.shape[1]
    plain = locate(photograph, teacher, run)
    other = locate(Photograph(np.ascontiguousarray(photograph.pixels[:, ::-1])), teacher, run)
    disc = None
    if plain.disc and other.disc:
        apart = math.hypot(width - other.disc.x - plain.disc.x, other.disc.y - plain.disc.y)
        if apart <= plain.disc.diameter / 8:
            disc = replace(plain.disc, diameter=(plain.disc.diameter + other.disc.diameter) / 2)
    fovea = None
    if plain.fovea and other.fovea:
        both = np.array([plain.fovea, (width - other.fovea[0], other.fovea[1])])
        if math.dist(*both) <= USUAL_DISC * plain.field.square.side / 8:
            fovea = tuple(both.mean(0).tolist())
    return disc, fovea


def with_taught_fovea(photograph: Photograph, labels: Labels, teacher: Checkpoint, run: Run) -> Labels:
    if labels.fovea or labels.disc is None or not teacher.manifest.network.fovea:
        return labels
    return replace(labels, fovea=_taught(photograph, teacher, run)[1])


def _is_where_a_fovea_lies(fovea: tuple[float, float], disc: Circle, eye: Eye | None) -> bool:
    """In a diseased eye the teacher may take a scar for the fovea, which lies on the temple's side of the disc."""
    across = (disc.x - fovea[0]) / disc.diameter
    temporal = across if eye == "right" else -across
    return TAUGHT_FOVEA[0] < temporal < TAUGHT_FOVEA[1] and abs(fovea[1] - disc.y) < 0.5 * temporal * disc.diameter


def model_labelled(
    recipe: Recipe, sample: Sample, photograph: Photograph, teacher: Checkpoint, run: Run
) -> LocatorViews | None:
    """Where the set marks the disc's centre, the teacher gives only its size."""
    disc, fovea = _taught(photograph, teacher, run)
    marked = sample.labels() if sample.marked else Labels()
    if marked.disc_centre and marked.fovea:
        diameter = math.dist(marked.disc_centre, marked.fovea) / FOVEA_DISTANCE
        if disc and math.dist(marked.disc_centre, (disc.x, disc.y)) < disc.diameter / 4:
            diameter = disc.diameter
        disc = Circle(*marked.disc_centre, diameter)
    if sample.diagnoses and disc and fovea and not _is_where_a_fovea_lies(fovea, disc, sample.eye):
        fovea = None
    labels = Labels(disc=disc.mask(photograph.shape) if disc else None, fovea=marked.fovea or fovea)
    return prepare(recipe, sample, photograph, labels)


def _diseased(rng: Generator, picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    kind = rng.random()
    inside = mask > 127
    if kind > 0.16 or np.count_nonzero(inside) < 100:
        return picture
    disc = Circle.of(inside)
    return with_atrophy(rng, picture, mask, disc) if kind > 0.04 else with_swelling(rng, picture, inside, disc, True)


def _with_distractors(rng: Generator, picture: np.ndarray, maps: np.ndarray, span: float) -> np.ndarray:
    """With dark lesions that could be taken for the fovea. `span` is the width of a whole field, in pixels."""
    kind = rng.random()
    if kind < 0.7:
        return with_scars(rng, picture, maps[..., :2].max(2), USUAL_DISC * span)
    draw_lesions = with_pigment if kind < 0.85 else with_haemorrhages
    return draw_lesions(rng, picture, span)[0]


@dataclass(frozen=True, eq=False)
class Example:
    """A picture on its way to becoming a training example, with what is true of it."""

    picture: np.ndarray
    maps: np.ndarray  # the disc, the fovea's spot, and where an unlabelled fovea may be
    eye: Eye | None
    span: float  # how many of the picture's pixels a whole field would span
    is_fundus: bool
    flaws: dict[str, float] | None  # the strength of each drawn flaw; None if the picture may have others


def _view(views: LocatorViews, rng: Generator, size: int) -> Example:
    """The whole field, a part of it, or a crop of the disc. It is turned a little, and half are mirrored."""
    layers = views.whole
    span = float(size)
    kind = rng.random()
    mirror = rng.random() < 0.5
    if not views.fundus:
        if kind < 0.55:
            layers = np.dstack([resize(draw_negative(rng), layers.shape), layers[..., 3:]])
        zoom = log_uniform(rng, 0.55, 1.05)
        shift = 0.02
    elif kind < 0.64:
        zoom = log_uniform(rng, 0.8, 1.2)
        shift = 0.05
    elif kind < 0.87 or views.close is None:  # often without the disc
        zoom = log_uniform(rng, 0.33, 0.8)
        shift = 0.17
    else:
        layers = views.close
        span = size / CLOSE / USUAL_DISC
        zoom = log_uniform(rng, 0.36, 0.95)
        shift = 0.025

    is_turned_far = views.fundus and rng.random() < 0.15
    eye = None if is_turned_far else views.eye
    if eye and mirror:
        eye = "left" if eye == "right" else "right"
    matrix = turned(rng, math.pi if is_turned_far else 0.25, mirror) * zoom * len(layers) / size
    centre = len(layers) * (0.5 + rng.normal(0, shift, 2).clip(-0.3, 0.3))
    parts = [warp(np.ascontiguousarray(part), matrix, centre, size) for part in np.split(layers, 2, 2)]
    aperture = _aperture(rng, size)
    picture, maps = (cv2.bitwise_and(part, part, mask=aperture) for part in parts)
    return Example(picture, maps, eye, span / zoom, views.fundus, {})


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


def _twice(view: np.ndarray, mirror: bool, stacked: bool) -> np.ndarray:
    """Two eyes in one picture."""
    size = len(view)
    half = resize(view, (size // 2, size // 2))
    pair = np.concatenate([half, half[:, ::-1] if mirror else half], 0 if stacked else 1)
    return np.pad(pair, [((size - side) // 2,) * 2 for side in pair.shape[:2]] + [(0, 0)])


def _with_disease(recipe: Recipe, rng: Generator, example: Example) -> np.ndarray:
    picture = example.picture
    disc = np.ascontiguousarray(example.maps[..., 0])
    span = min(example.span, 2.5 * len(picture))
    if recipe.data.hard_cases:
        picture = _diseased(rng, picture, disc)
        if rng.random() < (0.12 if disc.any() else 0.5):
            picture = with_pale_patch(rng, picture, disc, USUAL_DISC * span)
    if recipe.data.distractors and rng.random() < recipe.data.distractors:
        picture = _with_distractors(rng, picture, example.maps, span)
    return with_lesions(rng, picture, None, cells=44) if rng.random() < 0.2 else picture


def _as_hard_case(rng: Generator, example: Example) -> Example:
    """At times degraded, filtered by other software, or beside a second eye."""
    if rng.random() < (0.4 if example.is_fundus else 0.12):
        flaws = drawn_strengths(rng)
        picture = brightened(degraded(rng, example.picture, flaws, example.span))
        example = replace(example, picture=picture, flaws=flaws)
    elif rng.random() < 0.12:
        example = replace(example, picture=equalised(rng, example.picture))
    elif example.is_fundus and rng.random() < 0.025:
        return replace(example, picture=local_mean_removed(rng, example.picture), is_fundus=False, flaws=None)
    if example.is_fundus and example.span < 1.25 * len(example.picture) and rng.random() < 0.05:
        layout = rng.random() < 0.5, rng.random() < 0.25
        picture, maps = (_twice(part, *layout) for part in (example.picture, example.maps))
        return replace(example, picture=picture, maps=maps, eye=None, flaws=None)
    return example


def _augmented(recipe: Recipe, views: LocatorViews, rng: Generator) -> Example:
    hard_cases = recipe.data.hard_cases
    example = _view(views, rng, recipe.input.size)
    picture = example.picture
    if views.fundus:
        picture = _with_disease(recipe, rng, example)
    elif rng.random() < 0.2:  # in a retina's colours, so that colour alone can't tell a fundus
        picture = cv2.transform(picture, np.outer([1, 0.5, 0.25], np.full(3, 1 / 3)))
    if hard_cases and rng.random() < 0.25:
        picture = other_camera(rng, picture)
    elif rng.random() < 0.7:
        picture = photometric(rng, picture, max_blur=1.6, red_free=0.15, clear=hard_cases)
    example = replace(example, picture=picture)
    return _as_hard_case(rng, example) if hard_cases else example


def draw(recipe: Recipe, views: LocatorViews, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """One example: its picture, and its targets in the order of `PLANES`."""
    size = recipe.input.size
    if recipe.data.augment:
        example = _augmented(recipe, views, rng)
    else:
        picture, maps = (resize(np.ascontiguousarray(part), (size, size)) for part in np.split(views.whole, 2, 2))
        example = Example(picture, maps, views.eye, size, views.fundus, {})
    disc, fovea, fovea_unknown = cv2.split(example.maps)
    drawn = {"disc": disc, "fovea": fovea, "fovea_unknown": fovea_unknown}
    values = {
        "fundus": example.is_fundus,
        "right_eye": example.eye == "right",
        "eye_known": example.eye is not None and disc.any(),
        "disc_known": views.disc_known,
        "flaws_known": example.flaws is not None and views.clear and views.fundus and recipe.data.hard_cases,
        **(example.flaws or {}),
    }
    planes = [drawn.get(name, np.full_like(disc, round(255 * float(values.get(name, 0))))) for name in PLANES]
    return example.picture, cv2.merge(planes)
