"""Fits the locator's head for the kind of picture: a classifier, and each kind's distance with its limit.

A limit that was taken from the sets that fitted the distance would be too low for another hospital. So each set's
distances are taken from a fit that leaves out the whole set.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import numpy as np
import safetensors.torch
import torch
from numpy.random import Generator
from rich.progress import track
from sklearn.linear_model import LogisticRegression

from model_store.imaging.geometry import Circle, resize
from model_store.manifest import CLASSES, FAMILIAR, KIND_OUTPUTS
from model_store.networks.kind_head import KindHead
from model_store.pipelines.kinds import MODALITIES, recognise
from model_store.pipelines.locate import locate
from model_store.pipelines.network import Run
from model_store.pipelines.scene import Scene
from model_store.store import Checkpoint
from training.console import console
from training.datasets import Sample, load, read_set, spread
from training.datasets.unlabelled import read_photographs
from training.examples import kinds as drawn
from training.examples.augment import photometric
from training.examples.degrade import brightened
from training.examples.negatives import draw_negative
from training.recipe import KindsData

SOURCE_SIZE = 384
ORDINARY = "colour", "red-free", "crop"
FOLDS = 4
SHRINKAGE = 0.05  # of the covariance, towards the identity
# The share of held-out examples that each limit lets pass. Only `colour` has real ones, which are taken undegraded.
PASSING = {"colour": 0.985, "red-free": 0.97, "crop": 0.98}
DRAWN_ALLOWANCE = 2  # a real picture of a drawn kind lies so much farther out than the drawn ones


@dataclass(frozen=True, eq=False)
class Example:
    set: str
    name: str  # one of `CLASSES`
    picture: np.ndarray
    scene: Scene | None = None  # of a real picture as it is served. The others are changed or drawn.
    features: np.ndarray | None = None


@dataclass(frozen=True)
class Described:
    """The examples, with their features by the head's backbone."""

    head: KindHead
    examples: list[Example]


def _source(scene: Scene) -> drawn.Source:
    square = scene.field.square
    fovea = Circle(*scene.fovea, 0).into(square, SOURCE_SIZE) if scene.fovea else None
    picture = scene.field.cut(scene.photograph.pixels, square, SOURCE_SIZE)
    disc = scene.disc.into(square, SOURCE_SIZE) if scene.disc else None
    return drawn.Source(picture, disc, (fovea.x, fovea.y) if fovea else None)


def _of_photograph(rng: Generator, source: drawn.Source, index: int) -> Iterator[tuple[str, np.ndarray]]:
    varied = drawn.diseased(rng, source) if rng.random() < 0.4 else source
    yield "colour", drawn.as_photographed(rng, drawn.whole(rng, varied.picture))
    if index % 2:
        yield "red-free", drawn.grey(drawn.as_photographed(rng, drawn.whole(rng, varied.picture)))
    if source.disc:
        crop = drawn.as_photographed(rng, drawn.close_crop(rng, varied if index % 4 == 0 else source), zoom=3)
        yield "crop", drawn.grey(crop) if index % 8 == 0 else crop
        name = MODALITIES[index % 3]
        yield name, getattr(drawn, name)(rng, source)


def _of_wide_field(rng: Generator, source: drawn.Source) -> Iterator[tuple[str, np.ndarray]]:
    for _ in range(14):
        yield "wide-field", drawn.wide_field(rng, source)
    for _ in range(8):
        yield "colour", drawn.posterior_pole(rng, source)


def _of_other_kind(rng: Generator, source: drawn.Source, name: str) -> Iterator[tuple[str, np.ndarray]]:
    for _ in range(5):
        framed = (
            drawn.whole(rng, source.picture) if rng.random() < 0.6 else np.ascontiguousarray(source.picture[:, ::-1])
        )
        picture = photometric(rng, framed, 1, red_free=0, clear=True)
        yield name, drawn.grey(picture) if name == "infrared" else brightened(picture)


def _of_no_retina(rng: Generator, source: drawn.Source) -> Iterator[tuple[str, np.ndarray]]:
    negative = resize(draw_negative(rng), source.picture.shape)
    for picture in (negative, drawn.whole(rng, negative), drawn.whole(rng, source.picture)):
        yield "not-retina", drawn.grey(picture) if rng.random() < 0.4 else picture


def _samples(wanted: KindsData, data: Path) -> Iterator[tuple[str, str, Sample]]:
    """Each picture, with its set and its class."""
    limits = wanted.photographs | {wanted.wide_field: 100, wanted.not_retina: 160}
    names = {wanted.wide_field: "wide-field", wanted.not_retina: "not-retina"}
    for name, limit in limits.items():
        usable = [s for s in read_set(data, name, "locator") if s.split != "test" and s.grade != "reject"]
        yield from ((name, names.get(name, "colour"), sample) for sample in spread(usable, limit))
    for sample in read_photographs(data / wanted.other_kinds):
        folder = sample.image.parent.name
        is_kept = f"{folder}/{sample.image.name}" not in wanted.leave_out
        yield folder, ("infrared" if folder == "infrared" else "other") if is_kept else "", sample


def _backbone(name: str) -> KindHead:
    url = f"https://huggingface.co/{name}/resolve/main/model.safetensors"
    is_file = Path(name).is_file()
    file = Path(name).read_bytes() if is_file else httpx.get(url, follow_redirects=True).raise_for_status().content
    head, weights = KindHead().eval(), safetensors.torch.load(file)
    head.backbone.load_state_dict({key: value for key, value in weights.items() if not key.startswith("head.")})
    return head


@torch.no_grad()
def described(wanted: KindsData, data: Path, locator: Checkpoint, run: Run) -> Described:
    head, rng, examples = _backbone(wanted.backbone), np.random.default_rng(0), []
    samples = list(_samples(wanted, data))
    for index, (origin, name, sample) in enumerate(track(samples, "Kinds", console=console, transient=True)):
        scene = locate(load(sample, None)[0], locator, run)
        source = _source(scene)
        others = {
            "colour": _of_photograph(rng, source, index),
            "wide-field": _of_wide_field(rng, source),
            "not-retina": _of_no_retina(rng, source),
            "": iter(()),
        }.get(name, _of_other_kind(rng, source, name))
        served = replace(scene, photograph=replace(scene.photograph, pixels=scene.picture))  # to spare memory
        examples.append(Example(origin, name, scene.picture, served))
        examples += [Example(origin, kind, resize(picture, scene.picture.shape)) for kind, picture in others]
    images = (torch.from_numpy(example.picture)[None].permute(0, 3, 1, 2) / 255 for example in examples)
    features = (head.features(image)[0].numpy() for image in images)
    return Described(head, [replace(e, features=f) for e, f in zip(examples, features, strict=True)])


def _table(examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([example.features for example in examples]), np.array([example.name for example in examples])


def _fit_distances(head: KindHead, examples: list[Example]) -> None:
    """One covariance, of the ordinary classes about their own centres, serves every class."""
    features, names = _table(examples)
    ordinary = np.isin(names, ORDINARY)
    mean, deviation = features[ordinary].mean(0), features[ordinary].std(0) + 1e-4
    standard = (features - mean) / deviation
    centres = np.array([standard[names == name].mean(0) for name in FAMILIAR])
    about = standard[ordinary] - centres[[FAMILIAR.index(name) for name in names[ordinary]]]
    covariance = (1 - SHRINKAGE) * about.T @ about / len(about) + SHRINKAGE * np.eye(len(mean))
    whitening = np.linalg.cholesky(np.linalg.inv(covariance))
    fitted = {"mean": mean, "deviation": deviation, "whitening": whitening, "centres": centres @ whitening}
    _set(head, fitted | {"limits": np.ones(len(FAMILIAR))})


def _set(head: KindHead, values: dict[str, np.ndarray]) -> None:
    head.load_state_dict({name: torch.from_numpy(value) for name, value in values.items()}, strict=False)


def _folds(examples: list[Example]) -> list[set[str]]:
    sets = list(dict.fromkeys(example.set for example in examples if example.name == "colour" and example.scene))
    return [set(sets[k::FOLDS]) for k in range(FOLDS)]


def _limits(head: KindHead, examples: list[Example]) -> np.ndarray:
    distances: dict[str, list[float]] = {name: [] for name in FAMILIAR}
    for fold in _folds(examples):
        _fit_distances(head, [example for example in examples if example.set not in fold])
        held = [e for e in examples if e.set in fold and (e.name != "colour" or e.scene)]
        for example, row in zip(held, head.judge(torch.from_numpy(_table(held)[0]))[1].exp().tolist(), strict=True):
            distances[example.name].append(row[FAMILIAR.index(example.name)])
    return np.array(
        [
            np.quantile(values, PASSING.get(name, 0.97)) * (1 if name in PASSING else DRAWN_ALLOWANCE)
            for name, values in distances.items()
        ]
    )


def fit_head(found: Described, without: frozenset[str] = frozenset()) -> KindHead:
    """Fits `found.head` in place, leaving out the sets named."""
    head, examples = found.head, [e for e in found.examples if e.name and e.set not in without]
    limits = _limits(head, examples)
    _fit_distances(head, examples)
    features, names = _table(examples)
    standard = (features - head.mean.numpy()) / head.deviation.numpy()
    scale = standard.std(0)  # other kinds vary far more than ordinary photographs do
    classifier = LogisticRegression(C=0.03, max_iter=300).fit(standard / scale, list(map(CLASSES.index, names)))
    _set(head, {"weight": classifier.coef_ / scale, "bias": classifier.intercept_, "limits": limits})
    return head


def _kind(head: KindHead, example: Example) -> str:
    scene = example.scene
    assert scene is not None
    outputs = torch.cat(head.judge(torch.from_numpy(_table([example])[0])), 1)[0].numpy()
    logits = dict(zip(KIND_OUTPUTS, outputs, strict=True))
    return recognise(logits, scene.clues).kind


def cross_validated(found: Described) -> dict[str, dict[str, float]]:
    """Each other kind, and each fold of ordinary sets, is judged by a head that was fitted without it."""
    real = [example for example in found.examples if example.scene]
    scores: dict[str, dict[str, float]] = {}
    for other in dict.fromkeys(example.set for example in real if example.name in ("infrared", "other")):
        head = fit_head(found, frozenset([other]))
        verdicts = [_kind(head, example) for example in real if example.set == other]
        scores[other] = {
            "pictures": len(verdicts),
            "named_or_doubted": sum(kind in (other, "other") for kind in verdicts),
        }
    mistaken = []
    for fold in _folds(real):
        head = fit_head(found, frozenset(fold))
        mistaken += [_kind(head, example) not in ("colour", "red-free") for example in real if example.set in fold]
    return scores | {"ordinary": {"pictures": len(mistaken), "mistaken_or_doubted": sum(mistaken)}}
