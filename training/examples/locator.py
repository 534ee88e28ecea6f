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
class Source:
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


def prepare(recipe: Recipe, sample: Sample, photograph: Photograph, labels: Labels) -> Source:
    size = recipe.input.size * 3 // 2
    if not sample.fundus:
        blank = np.zeros((size, size, 3), np.uint8)
        return Source(np.dstack([resize(photograph.pixels, (size, size)), blank]), None, False, None)
    field = find_field(photograph.pixels)
    clear = sample.grade is None and not sample.diagnoses  # the sets that have either come from screening clinics
    mask = np.zeros(photograph.shape, np.uint8) if labels.disc is None else labels.disc * np.uint8(255)
    disc = Circle.of(mask) if mask.any() else None

    def view(square: Square) -> np.ndarray:
        picture, planes = field.cut(photograph.pixels, square, size), _fovea_planes(square, size, disc, labels.fovea)
        return np.dstack([picture, square.cut(mask, size, cv2.INTER_LINEAR), *planes])

    if disc is None:
        return Source(view(field.square), None, True, None, labels.disc is not None, clear)
    offset = (disc.x - (labels.fovea or field.square.centre)[0]) / field.square.side
    by_position: Eye | None = None if abs(offset) < NASAL else "right" if offset > 0 else "left"
    close = view(Square.around(disc.x, disc.y, CLOSE * disc.diameter))
    return Source(view(field.square), close, True, sample.eye or by_position, True, clear)


def _taught(photograph: Photograph, teacher: Checkpoint, run: Run) -> tuple[Circle | None, tuple[float, float] | None]:
    """The disc and the fovea, each where the teacher finds the same one in the mirrored picture."""
    mirrored, width = Photograph(np.ascontiguousarray(photograph.pixels[:, ::-1])), photograph.shape[1]
    plain, other = locate(photograph, teacher, run), locate(mirrored, teacher, run)
    disc, fovea = None, None
    if (a := plain.disc) and (b := other.disc) and math.hypot(width - b.x - a.x, b.y - a.y) <= a.diameter / 8:
        disc = replace(a, diameter=(a.diameter + b.diameter) / 2)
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
) -> Source | None:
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
    if kind > 0.16 or np.count_nonzero(inside := mask > 127) < 100:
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


def _view(source: Source, rng: Generator, size: int) -> tuple[np.ndarray, np.ndarray, Eye | None, float]:
    """The picture, its three maps, the eye, and how many of its pixels a whole field would span."""
    whole, eye, kind, span = source.whole, source.eye, rng.random(), float(size)
    turn, mirror = 0.25, rng.random() < 0.5
    if not source.fundus:
        if kind < 0.55:
            whole = np.dstack([resize(draw_negative(rng), whole.shape), whole[..., 3:]])
        zoom, shift = log_uniform(rng, 0.55, 1.05), 0.02
    elif kind < 0.64:
        zoom, shift = log_uniform(rng, 0.8, 1.2), 0.05
    elif kind < 0.87 or source.close is None:  # often without the disc
        zoom, shift = log_uniform(rng, 0.33, 0.8), 0.17
    else:
        whole, zoom, shift, span = source.close, log_uniform(rng, 0.36, 0.95), 0.025, size / CLOSE / USUAL_DISC
    if source.fundus and rng.random() < 0.15:
        turn, eye = math.pi, None
    matrix = turned(rng, turn, mirror) * zoom * len(whole) / size
    centre = len(whole) * (0.5 + rng.normal(0, shift, 2).clip(-0.3, 0.3))
    picture, maps = (warp(np.ascontiguousarray(part), matrix, centre, size) for part in np.split(whole, 2, 2))
    return picture, maps, ("left" if eye == "right" else "right") if eye and mirror else eye, span / zoom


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


def draw(recipe: Recipe, source: Source, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    size, fundus, hard = recipe.input.size, source.fundus, recipe.data.hard_cases
    flaws: dict[str, float] = {}
    clear = source.clear and fundus and hard
    if not recipe.data.augment:
        picture, maps = (resize(np.ascontiguousarray(part), (size, size)) for part in np.split(source.whole, 2, 2))
        eye = source.eye
    else:
        picture, maps, eye, span = _view(source, rng, size)
        aperture = _aperture(rng, size)
        picture, maps = (cv2.bitwise_and(part, part, mask=aperture) for part in (picture, maps))
        disc = np.ascontiguousarray(maps[..., 0])
        if not fundus and rng.random() < 0.2:
            picture = cv2.transform(picture, np.outer([1, 0.5, 0.25], np.full(3, 1 / 3)))
        if fundus and hard:
            picture = _diseased(rng, picture, disc)
            if rng.random() < (0.12 if disc.any() else 0.5):
                picture = with_pale_patch(rng, picture, disc, USUAL_DISC * min(span, 2.5 * size))
        if fundus and recipe.data.distractors and rng.random() < recipe.data.distractors:
            picture = _with_distractors(rng, picture, maps, min(span, 2.5 * size))
        if fundus and rng.random() < 0.2:
            picture = with_lesions(rng, picture, None, cells=44)
        if hard and rng.random() < 0.25:
            picture = other_camera(rng, picture)
        elif rng.random() < 0.7:
            picture = photometric(rng, picture, max_blur=1.6, red_free=0.15, clear=hard)
        if hard and rng.random() < (0.4 if fundus else 0.12):
            flaws = drawn_strengths(rng)
            picture = brightened(degraded(rng, picture, flaws, span))
        elif hard and rng.random() < 0.12:
            picture = equalised(rng, picture)
        elif hard and fundus and rng.random() < 0.025:
            picture, fundus, clear = local_mean_removed(rng, picture), False, False
        if hard and fundus and span < 1.25 * size and rng.random() < 0.05:
            layout = rng.random() < 0.5, rng.random() < 0.25
            picture, maps, eye, clear = _twice(picture, *layout), _twice(maps, *layout), None, False
    disc, fovea, fovea_unknown = cv2.split(maps)
    flat = {"fundus": fundus, "right_eye": eye == "right", "eye_known": eye is not None and disc.any()}
    values = flat | {"disc_known": source.disc_known, "flaws_known": clear} | flaws
    drawn = {"disc": disc, "fovea": fovea, "fovea_unknown": fovea_unknown}
    planes = [drawn.get(name, np.full_like(disc, round(255 * float(values.get(name, 0))))) for name in PLANES]
    return picture, cv2.merge(planes)
