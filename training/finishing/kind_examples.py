"""The examples that the locator's kinds are fitted to: real pictures, changed copies of them, and simulated kinds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from rich.progress import track

from model_store.imaging.geometry import resize
from model_store.imaging.photograph import Photograph
from model_store.networks.kind_head import KindHead
from model_store.pipelines.kinds import MODALITIES, Evidence
from model_store.pipelines.locate import locate
from model_store.pipelines.network import Run
from model_store.store import Checkpoint
from training.console import console
from training.datasets import Sample, load, read_set, spread
from training.datasets.unlabelled import read_photographs
from training.examples import kinds as drawn
from training.examples.augment import photometric
from training.examples.degrade import brightened
from training.examples.negatives import draw_negative
from training.finishing.backbone import features_of
from training.recipe import KindsData

FOLDS = 4
Copies = Iterator[tuple[str, np.ndarray]]  # each with its class


@dataclass(frozen=True, eq=False)
class Example:
    group: str  # the examples of one group are left out of a fit together
    name: str  # one of `CLASSES`, or empty for a picture that must not be fitted to
    features: np.ndarray
    is_real: bool
    evidence: Evidence | None = None  # only for the real pictures, and the copies of unfamiliar ones


def group_of(set_name: str, sample: Sample) -> str:
    """A set comes from one hospital, unless it has diagnoses. Such a set pools many, and is divided by patient."""
    if not sample.diagnoses:
        return set_name
    return f"{set_name}, part {sum(map(ord, sample.patient or '')) % FOLDS}"


def _of_photograph(rng: Generator, field: drawn.FieldPicture, index: int) -> Copies:
    varied = drawn.diseased(rng, field) if rng.random() < 0.4 else field
    yield "colour", drawn.as_photographed(rng, drawn.whole(rng, varied.picture))
    if index % 2:
        yield "red-free", drawn.grey(drawn.as_photographed(rng, drawn.whole(rng, varied.picture)))
    if field.disc:
        crop = drawn.as_photographed(rng, drawn.close_crop(rng, varied if index % 4 == 0 else field), zoom=3)
        yield "crop", drawn.grey(crop) if index % 8 == 0 else crop
        name = MODALITIES[index % 3]
        yield name, getattr(drawn, name)(rng, field)


def _of_wide_field(rng: Generator, field: drawn.FieldPicture) -> Copies:
    for _ in range(14):
        yield "wide-field", drawn.wide_field(rng, field)
    for _ in range(8):
        yield "colour", drawn.posterior_pole(rng, field)


def _of_other_kind(rng: Generator, field: drawn.FieldPicture, name: str) -> Copies:
    for _ in range(10):
        framed = drawn.whole(rng, field.picture) if rng.random() < 0.6 else np.ascontiguousarray(field.picture[:, ::-1])
        picture = photometric(rng, framed, 1, red_free=0, clear=True)
        yield name, drawn.grey(picture) if name == "infrared" else brightened(picture)


def _of_no_retina(rng: Generator, field: drawn.FieldPicture) -> Copies:
    negative = resize(draw_negative(rng), field.picture.shape)
    for picture in (negative, drawn.whole(rng, negative), drawn.whole(rng, field.picture)):
        yield "not-retina", drawn.grey(picture) if rng.random() < 0.4 else picture


def _copies(rng: Generator, field: drawn.FieldPicture, name: str, index: int) -> Copies:
    if name == "colour":
        return _of_photograph(rng, field, index)
    if name == "wide-field":
        return _of_wide_field(rng, field)
    if name == "not-retina":
        return _of_no_retina(rng, field)
    return _of_other_kind(rng, field, name) if name else iter(())


def _samples(wanted: KindsData, data: Path) -> Iterator[tuple[str, str, Sample]]:
    """Each real picture, after its group and its class."""
    limits = wanted.photographs | {wanted.wide_field: 100, wanted.not_retina: 160}
    classes = {wanted.wide_field: "wide-field", wanted.not_retina: "not-retina"}
    for name, limit in limits.items():
        usable = [s for s in read_set(data, name, "locator") if s.split != "test" and s.grade != "reject"]
        for sample in spread(usable, limit):
            yield group_of(name, sample), classes.get(name, "colour"), sample
    for sample in read_photographs(data / wanted.other_kinds):
        folder = sample.image.parent.name
        if f"{folder}/{sample.image.name}" in wanted.leave_out:
            yield folder, "", sample
        else:
            yield folder, "infrared" if folder == "infrared" else "other", sample


def make_kind_examples(wanted: KindsData, data: Path, head: KindHead, locator: Checkpoint, run: Run) -> list[Example]:
    rng = np.random.default_rng(0)
    size = locator.manifest.input.size
    examples = []
    samples = list(_samples(wanted, data))
    for index, (group, name, sample) in enumerate(track(samples, "Kinds", console=console, transient=True)):
        scene = locate(load(sample, None)[0], locator, run)
        examples.append(Example(group, name, features_of(head, scene.picture, size), True, scene.evidence))
        for kind, picture in _copies(rng, drawn.FieldPicture.of(scene), name, index):
            evidence = locate(Photograph(picture), locator, run).evidence if kind == "other" else None
            examples.append(Example(group, kind, features_of(head, picture, size), False, evidence))
    return examples
