"""The examples that the disc's grade is fitted to: real discs, and copies of clear ones that were degraded or diseased.

Every example is model-labelled. Its trust says how far the CDR holds, from 0 to 1.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from rich.progress import track

from model_store.errors import DiscNotFound
from model_store.imaging.geometry import Circle, Square, resize
from model_store.imaging.photograph import Photograph
from model_store.manifest import Grading
from model_store.pipelines.disc_cup import MOST_BLUR, MOST_MISS, DiscCup, segment_disc_cup
from model_store.pipelines.locate import locate_unstretched
from model_store.pipelines.network import Run
from model_store.pipelines.scene import Scene
from model_store.store import Checkpoint
from training.console import console
from training.datasets import Sample, load, read_set, spread, unseen_first
from training.datasets.diagnoses import has_diagnosis
from training.evaluation.scores import dice
from training.examples.augment import compressed, log_uniform
from training.examples.degrade import degraded, drawn_strengths, overexposed
from training.examples.disease import with_lost_margin, with_myelin
from training.examples.teaching import with_weights_of
from training.recipe import DiscQualityData

AROUND = 3.6  # the changed square's side, in disc diameters
# Each pair is where an example is still wholly trusted, and where it is no longer trusted at all.
CDR_MOVE = 0.06, 0.12
OUTLINE_ERROR = 0.08, 0.16  # 1 - Dice
DETAIL_LOST = 0.65, 0.85  # the network draws a usual cup where it sees none, so its CDR may hold by luck
MYELINATED_TRUST = 0.5  # about half of the outlines in such eyes take in some of the fibres
CHANGES = {"flaw": 0.4, "bleached": 0.2, "small": 0.07, "myelin": 0.08, "swollen": 0.12, "cut_off": 0.13}


@dataclass(frozen=True, eq=False)
class DiscExample:
    origin: str  # `clear`, `labelled`, `clinic`, `myelinated`, or one of `CHANGES`
    features: dict[str, float]
    trust: float | None  # None where nothing says whether the CDR holds

    @property
    def is_real(self) -> bool:
        return self.origin not in CHANGES

    @property
    def is_trusted(self) -> bool:
        return self.trust is None or self.trust > 0.5


def _trust(amount: float, bounds: tuple[float, float]) -> float:
    return float(np.interp(amount, bounds, (1, 0)))


def _changed_part(rng: Generator, change: str, part: np.ndarray, disc: Circle, rim: np.ndarray) -> np.ndarray:
    """The square around the disc, changed. `disc` and its `rim` are in the square's pixels."""
    if change == "bleached":
        part = overexposed(rng, part, disc.mask(part.shape[:2]) * np.uint8(255), rng.uniform(0.1, 1))
        return cv2.convertScaleAbs(part, alpha=max(1, rng.uniform(0.6, 1.4)))
    if change == "myelin":
        return with_myelin(rng, part, disc)
    if change == "swollen":
        return with_lost_margin(rng, part, rim, disc)
    return degraded(rng, part, drawn_strengths(rng), len(part) / AROUND / 0.14)


def _changed(rng: Generator, change: str, scene: Scene, clear: DiscCup) -> Photograph:
    disc = Circle.of(clear.disc)
    square = Square.around(disc.x, disc.y, AROUND * disc.diameter)
    size = min(square.side, 400)
    rim = square.cut((clear.disc & ~clear.cup) * np.uint8(255), size, cv2.INTER_LINEAR) > 127
    part = _changed_part(rng, change, square.cut(scene.photograph.pixels, size), disc.into(square, size), rim)
    if rng.random() < 0.5:
        part = compressed(rng, part)
    pixels = scene.photograph.pixels.copy()
    in_photograph, in_square = square.windows(pixels.shape, square.side)
    pixels[in_photograph] = resize(part, (square.side, square.side), cv2.INTER_CUBIC)[in_square]
    return Photograph(pixels)


def _cut_off(rng: Generator, scene: Scene, disc: Circle, inside: float) -> Photograph:
    """As if the camera had been aimed so that the disc's centre lay only `inside` disc diameters within the field."""
    diameter = 0.9 * scene.field.square.side
    x, y = scene.fovea or scene.field.square.centre
    angle = math.atan2(y - disc.y, x - disc.x) + rng.normal(0, 0.4)
    distance = diameter / 2 - inside * disc.diameter
    aperture = Circle(disc.x + distance * math.cos(angle), disc.y + distance * math.sin(angle), diameter)
    return Photograph(scene.photograph.pixels * aperture.mask(scene.photograph.shape)[..., None])


def _detail_lost(clear: Photograph, copy: Photograph, disc: Circle) -> float:
    """The share of the clear disc's vessels and cup edge that the copy no longer shows, whatever its brightness."""
    square = Square.around(disc.x, disc.y, 0.8 * disc.diameter)

    def detail(photograph: Photograph) -> np.ndarray:
        green = square.cut(photograph.pixels, 48)[..., 1].astype(np.float32)
        surroundings = cv2.GaussianBlur(green, (0, 0), 5)
        return (green - surroundings) / (surroundings + 20)

    before = detail(clear)
    return 1 - float((before * detail(copy)).sum() / (np.square(before).sum() + 1e-6))


class DiscReader:
    """Runs the served pipeline, with the features of the grade that is still to be fitted."""

    def __init__(self, checkpoint: Checkpoint, locator: Checkpoint, run: Run) -> None:
        manifest = checkpoint.manifest.model_copy(update={"grading": Grading(weights={}, bias=0)})
        self._checkpoint = checkpoint
        self._with_features = replace(checkpoint, manifest=manifest)
        self._locator = locator
        self._run = run

    def locate(self, photograph: Photograph) -> Scene:
        return locate_unstretched(photograph, self._locator, self._run)

    def segment(self, scene: Scene) -> DiscCup | None:
        try:
            return segment_disc_cup(scene, self._with_features, with_weights_of(self._checkpoint, self._run))
        except DiscNotFound:
            return None


def _trust_by_move(copy: DiscCup, clear: DiscCup) -> float:
    after, before = (found.cdr.vertical if found.cdr else 0 for found in (copy, clear))
    return _trust(abs(after - before), CDR_MOVE)


def _copy(rng: Generator, reader: DiscReader, scene: Scene, clear: DiscCup) -> DiscExample | None:
    assert scene.disc is not None
    change = str(rng.choice(list(CHANGES), p=list(CHANGES.values())))
    disc = Circle.of(clear.disc)
    if change == "cut_off":
        inside = rng.uniform(-0.05, 0.3) if rng.random() < 0.65 else rng.uniform(0.5, 0.7)
        found = reader.segment(reader.locate(_cut_off(rng, scene, disc, inside)))
        return DiscExample(change, found.features or {}, float(inside > 0.4)) if found else None

    if change == "small":
        scale = log_uniform(rng, 12, 50) / disc.diameter
        shape = tuple(round(scale * side) for side in scene.photograph.shape)
        found = reader.segment(reader.locate(Photograph(compressed(rng, resize(scene.photograph.pixels, shape)))))
        return DiscExample(change, found.features or {}, _trust_by_move(found, clear)) if found else None

    photograph = _changed(rng, change, scene, clear)
    if change in ("myelin", "swollen"):  # these mislead the locator too
        changed = reader.locate(photograph)
    else:  # only the square is degraded, so the locator's circle is moved as it might have been
        x, y = rng.normal((scene.disc.x, scene.disc.y), 0.02 * scene.disc.diameter).tolist()
        changed = replace(scene, photograph=photograph, disc=Circle(x, y, scene.disc.diameter))
    found = reader.segment(changed)
    if found is None or found.disc.shape != clear.disc.shape:
        return None
    trust = min(
        _trust_by_move(found, clear),
        _trust(1 - dice(found.disc, clear.disc), OUTLINE_ERROR),
        _trust(_detail_lost(scene.photograph, photograph, disc), DETAIL_LOST),
    )
    return DiscExample(change, found.features or {}, 0 if change == "swollen" else trust)


def _with_copies(rng: Generator, reader: DiscReader, sample: Sample, count: int) -> Iterator[DiscExample]:
    scene = reader.locate(load(sample, None)[0])
    clear = reader.segment(scene)
    if clear is None or clear.features is None or clear.cup_extent is None:
        return
    if clear.features["miss"] > MOST_MISS or clear.features["outline_blur"] > MOST_BLUR:
        return
    yield DiscExample("clear", clear.features, 1)
    yield from filter(None, (_copy(rng, reader, scene, clear) for _ in range(count)))


def _real(reader: DiscReader, sample: Sample) -> DiscExample | None:
    """A disc that graders outlined is trusted by its overlap. Of a clinic's other discs, only myelin is a label."""
    photograph, labels = load(sample, "locator")
    scene = reader.locate(photograph)
    found = reader.segment(scene)
    if found is None or found.features is None:
        return None
    labels = labels.rounded(scene.transform)
    if labels.disc is not None:
        return DiscExample("labelled", found.features, _trust(1 - dice(found.disc, labels.disc), OUTLINE_ERROR))
    if has_diagnosis(sample, "myelinated"):
        return DiscExample("myelinated", found.features, MYELINATED_TRUST)
    return DiscExample("clinic", found.features, None)


def make_disc_examples(wanted: DiscQualityData, data: Path, reader: DiscReader) -> list[DiscExample]:
    examples: list[DiscExample] = []
    for name, count in wanted.degraded.items():
        samples = unseen_first(read_set(data, name, "locator"), count)
        for index, sample in enumerate(track(samples, f"Degrading {name}", console=console, transient=True)):
            examples += _with_copies(np.random.default_rng([index, *name.encode()]), reader, sample, wanted.copies)
    for name, count in wanted.real.items():
        samples = [sample for sample in read_set(data, name, "locator") if sample.split != "test"]
        samples = [s for s in samples if not s.diagnoses or has_diagnosis(s, "normal fundus|glaucoma|myelinated")]
        chosen = track(spread(samples, count), f"Reading {name}", console=console, transient=True)
        examples += filter(None, (_real(reader, sample) for sample in chosen))
    return examples
