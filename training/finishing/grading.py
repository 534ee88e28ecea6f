"""Fits a locator's quality score to graders' verdicts, and to how far the vessel density of degraded copies moves."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rich.progress import track
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from model_store.imaging.field import find_field
from model_store.imaging.photograph import Photograph
from model_store.manifest import FLAWS, Grading
from model_store.pipelines.locate import locate
from model_store.pipelines.network import Run
from model_store.pipelines.quality import GOOD_FROM, REJECT_BELOW, score_of
from model_store.pipelines.scene import Scene
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint, Store
from training.console import console
from training.datasets import Sample, fingerprint, load, read_set, unseen_first
from training.examples.augment import compressed
from training.examples.degrade import degraded, drawn_strengths
from training.finishing.logistic import fit_logistic, with_cuts
from training.recipe import QualityData

LARGEST = 1400  # copies are made at no more than this width
# The density's relative error, and the score that it stands for.
ERRORS = 0.04, 0.08, 0.12, 0.25
SCORES = 1, GOOD_FROM, REJECT_BELOW, 0
GRADERS = {"reject": 0.0, "usable": (REJECT_BELOW + GOOD_FROM) / 2, "good": 1.0}
TOLERATED_ERROR = 0.1
SHARE_WITHIN = 0.96  # of the copies graded `good`, this share must have no larger an error
MOST_ACCEPTED_REJECTED = 0.005  # of the photographs that graders call good or usable
MOST_CLEAR_DOUBTED, MOST_CLEAR_REJECTED = 0.12, 0.03  # of the undegraded photographs
HARMFUL = (*(f"root_of_{flaw}" for flaw in FLAWS), "brightest_part", "burnt", "dimness", "blocks")
FOLDS = 5
FEWEST_COPIES = 20


@dataclass(frozen=True)
class Rated:
    features: dict[str, float]
    score: float
    patient: str | None = None  # of a photograph that graders rated
    error: float | None = None  # of a degraded copy's density


def _copies(sample: Sample, count: int, rng: np.random.Generator) -> Iterator[Photograph]:
    """The photograph itself, then its degraded copies. Most are mild, since that is where the grades part."""
    pixels = load(sample, None)[0].pixels
    field = find_field(pixels)
    size = min(LARGEST, field.square.side)
    clear = replace(field, highlight=255).cut(pixels, field.square, size)
    yield Photograph(clear)
    for kind in rng.random(count):
        if kind < 0.14:
            yield Photograph(compressed(rng, clear, (15, 70)))
        else:
            strengths = {flaw: strength**1.7 for flaw, strength in drawn_strengths(rng).items()}
            copy = degraded(rng, clear, strengths, size)
            yield Photograph(compressed(rng, copy) if rng.random() < 0.5 else copy)


def _density(scene: Scene, checkpoint: Checkpoint, run: Run) -> float:
    return np.count_nonzero(segment_vessels(scene, checkpoint, run).mask()) / scene.field.area


def _features(photograph: Photograph, locator: Checkpoint, run: Run) -> dict[str, float]:
    return locate(photograph, locator, run).features or {}


def rated(wanted: QualityData, data: Path, locator: Checkpoint, store: Store, run: Run, cache: Path) -> list[Rated]:
    """The graded photographs, and the degraded copies. Their densities take minutes, so they are kept in `cache`."""
    vessel = store.find(wanted.vessel, "vessel")
    rows = [
        Rated(_features(load(sample, None)[0], locator, run), GRADERS[sample.grade], f"{name}/{sample.patient}")
        for name in wanted.graded
        for sample in read_set(data, name, "locator")
        if sample.grade and sample.split != "test"
    ]
    cache.mkdir(parents=True, exist_ok=True)
    for name, count in wanted.degraded.items():
        samples = unseen_first(read_set(data, name, "locator"), count)
        identity = [name, wanted.copies, vessel.manifest.sha256, fingerprint(samples)]
        file = cache / f"densities-{hashlib.sha256(str(identity).encode()).hexdigest()[:10]}.json"
        densities = json.loads(file.read_bytes()) if file.exists() else []
        for index, sample in enumerate(track(samples, f"Degrading {name}", console=console, transient=True)):
            rng = np.random.default_rng([index, *name.encode()])
            scenes = [locate(copy, locator, run) for copy in _copies(sample, wanted.copies, rng)]
            if index == len(densities):
                densities.append([_density(scene, vessel, run) for scene in scenes])
            rows += _rated_copies(scenes, densities[index])
        file.with_suffix(".part").write_text(json.dumps(densities))
        file.with_suffix(".part").replace(file)
    return rows


def _rated_copies(scenes: list[Scene], densities: list[float]) -> Iterator[Rated]:
    """The clear photograph, which comes first, and each copy by how far its density is from the clear one's."""
    yield Rated(scenes[0].features or {}, 1)
    for copy, density in zip(scenes[1:], densities[1:], strict=True):
        error = abs(density / max(densities[0], 1e-3) - 1)
        yield Rated(copy.features or {}, float(np.interp(error, ERRORS, SCORES)), error=error)


def fit_grading(rows: list[Rated]) -> Grading:
    """Graders' photographs weigh as much in all as the rest.

    A real, sound photograph counts double, since degraded copies far outnumber a clinic's poor photographs.
    """
    # Flaws count by their roots alone: with both, more of one could come out as better.
    features = [{name: value for name, value in row.features.items() if name not in FLAWS} for row in rows]
    is_graded = np.array([row.patient is not None for row in rows])
    is_real = np.array([row.error is None for row in rows])
    graded_weight = max(1, (~is_graded).sum() / max(is_graded.sum(), 1))
    weights = np.where(is_graded, graded_weight, np.where(is_real, 2, 1))
    fitted = fit_logistic(features, np.array([row.score for row in rows]), weights, HARMFUL)
    grading = with_cuts(fitted, *_cuts(rows, expit([fitted.of(row.features) for row in rows])))
    return grading.model_copy(update={"fatal": _fatal([row for row in rows if not row.patient])})


def _cuts(rows: list[Rated], scores: np.ndarray) -> tuple[float, float]:
    """The strictest bound of `reject` that spares usable photographs, and the mildest bound of `good` that holds."""
    reject_below, good_from = REJECT_BELOW, GOOD_FROM
    accepted = scores[[row.patient is not None and row.score > GRADERS["reject"] for row in rows]]
    if len(accepted) >= FEWEST_COPIES:
        reject_below = float(np.quantile(accepted, MOST_ACCEPTED_REJECTED))
    copies = np.array([(score, row.error) for score, row in zip(scores, rows, strict=True) if row.error is not None])
    if len(copies) >= FEWEST_COPIES:
        copy_scores, errors = copies[np.argsort(-copies[:, 0])].T
        share_within = np.cumsum(errors <= TOLERATED_ERROR) / np.arange(1, len(errors) + 1)
        holds_from = copy_scores[share_within >= SHARE_WITHIN].min(initial=1)
        clear = scores[[row.patient is None and row.error is None for row in rows]]
        good_from = min(holds_from, float(np.quantile(clear, MOST_CLEAR_DOUBTED)))
        reject_below = min(reject_below, float(np.quantile(clear, MOST_CLEAR_REJECTED)))
    return min(reject_below, good_from - 0.1), good_from


def _fatal(copies: list[Rated]) -> dict[str, float]:
    """For each flaw, the strength from which the copies that have it most are on average well into `reject`."""
    fatal = {}
    strengths = np.arange(0.3, 0.96, 0.05).round(2)
    for flaw in FLAWS:
        own = [row for row in copies if row.features.get(flaw) == max(row.features.get(name, 0) for name in FLAWS)]
        if len(own) < FEWEST_COPIES:
            continue
        falling = IsotonicRegression(increasing=False, out_of_bounds="clip")
        falling.fit([row.features[flaw] for row in own], [row.score for row in own])
        ruinous = strengths[falling.predict(strengths) < 0.8 * REJECT_BELOW]
        if len(ruinous):
            fatal[flaw] = float(ruinous[0])
    return fatal


def cross_validated(rows: list[Rated]) -> dict[str, float]:
    """Agreement with the graders, with each patient scored by a fit that never saw their grades."""
    graded = [row for row in rows if row.patient]
    rest = [row for row in rows if not row.patient]
    rejected = np.array([row.score == GRADERS["reject"] for row in graded])
    good = np.array([row.score == GRADERS["good"] for row in graded])
    if min(rejected.sum(), len(graded) - rejected.sum()) < FOLDS:
        return {}
    scores = np.zeros(len(graded))
    for train, test in StratifiedGroupKFold(FOLDS).split(scores, rejected, [row.patient for row in graded]):
        grading = fit_grading(rest + [graded[k] for k in train])
        scores[test] = [score_of(graded[k].features, grading) for k in test]
    return {
        "reject_auc": round(float(roc_auc_score(rejected, -scores)), 4),
        "photographs": len(graded),
        "rejects": int(rejected.sum()),
        "rejects_withheld": int((scores[rejected] < REJECT_BELOW).sum()),
        "good": int(good.sum()),
        "good_withheld": int((scores[good] < REJECT_BELOW).sum()),
    }
