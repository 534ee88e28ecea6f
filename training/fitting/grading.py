"""Fits a locator's quality score to graders' verdicts, and to how far the masks of spoilt copies move.

Only validation photographs are spoilt: the network has seen the others, and reads them too well.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rich.progress import track
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler

from model_store.errors import DiscNotFound
from model_store.imaging.field import find_field
from model_store.imaging.photograph import Photograph
from model_store.manifest import FLAWS, Grading
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import Scene, locate
from model_store.pipelines.network import Run
from model_store.pipelines.quality import GOOD_FROM, REJECT_BELOW, score_of
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint, Model, Store
from training.console import console
from training.datasets import Sample, fingerprint, load, read_set
from training.evaluation.scores import dice
from training.examples.degrade import degraded, drawn_strengths
from training.recipe import QualityData

LARGEST = 1024  # copies are made at no more than the vessel network's size
# The masks' Dice with the clear photograph's, and the score that it stands for.
AGREEMENTS, SCORES = (0.7, 0.82, 0.9, 0.97), (0, REJECT_BELOW, GOOD_FROM, 1)
GRADERS = {"reject": 0.0, "usable": (REJECT_BELOW + GOOD_FROM) / 2, "good": 1.0}
FOLDS = 5
FEWEST_COPIES = 20


@dataclass(frozen=True)
class Rated:
    signs: dict[str, float]
    score: float
    patient: str | None = None  # of a photograph that graders rated


def _masks(scene: Scene, vessel: Model, disc_cup: Model, run: Run) -> list[np.ndarray]:
    vessels = segment_vessels(scene, vessel.segmenter, run).mask()
    try:
        found = segment_disc_cup(scene, disc_cup.segmenter, run)
    except DiscNotFound:
        return [vessels, *np.zeros((2, *vessels.shape), bool)]
    return [vessels, found.disc, found.cup]


def _copies(sample: Sample, count: int, rng: np.random.Generator) -> Iterator[Photograph]:
    """The photograph itself, then its spoilt copies."""
    pixels = load(sample, None)[0].pixels
    field = find_field(pixels)
    size = min(LARGEST, field.square.side)
    clear = replace(field, highlight=255).cut(pixels, field.square, size)
    yield Photograph(clear)
    for _ in range(count):
        yield Photograph(degraded(rng, clear, drawn_strengths(rng), size))


def _agreements(
    clear: Photograph, copies: list[Photograph], wanted: QualityData, store: Store, run: Run
) -> list[float]:
    """Every copy is cut where the clear photograph's disc is, so that only the segmenters are judged."""
    models = store.model("vessel", wanted.vessel), store.model("disc-cup", wanted.disc_cup)
    scene = locate(clear, models[0].locator, run)
    expected, found = _masks(scene, *models, run), []
    for copy in copies:
        field = replace(scene.field, highlight=find_field(copy.pixels).highlight)
        vessel, *disc_cup = map(dice, _masks(replace(scene, photograph=copy, field=field), *models, run), expected)
        found.append(min(vessel, float(np.mean(disc_cup))))
    return found


def rated(wanted: QualityData, data: Path, locator: Checkpoint, store: Store, run: Run, cache: Path) -> list[Rated]:
    """The agreements take minutes and don't depend on the locator, so they are kept under `cache`."""

    def signs(photograph: Photograph) -> dict[str, float]:
        return locate(photograph, locator, run).signs or {}

    rows = [
        Rated(signs(load(sample, None)[0]), GRADERS[sample.grade], f"{name}/{sample.patient}")
        for name in wanted.graded
        for sample in read_set(data, name, "locator")
        if sample.grade and sample.split != "test"
    ]
    for name, count in wanted.spoilt.items():
        samples = [sample for sample in read_set(data, name, "locator") if sample.split == "validation"]
        identity = [name, count, wanted.copies, wanted.vessel, wanted.disc_cup, fingerprint(samples)]
        file = cache / f"agreements-{hashlib.sha256(str(identity).encode()).hexdigest()[:10]}.json"
        known = json.loads(file.read_bytes()) if file.exists() else []
        for index, sample in enumerate(track(samples, f"Spoiling {name}", console=console, transient=True)):
            rng = np.random.default_rng([index, *name.encode()])
            clear, *copies = _copies(sample, wanted.copies * (index < count), rng)
            if index == len(known):
                known.append(_agreements(clear, copies, wanted, store, run) if copies else [])
            scores = np.interp([1, *known[index]], AGREEMENTS, SCORES).tolist()
            rows += map(Rated, map(signs, (clear, *copies)), scores)
        file.with_suffix(".part").write_text(json.dumps(known))
        file.with_suffix(".part").replace(file)
    return rows


def fit_grading(rows: list[Rated]) -> Grading:
    """Logistic regression on soft labels. Graders' photographs weigh as much in all as the rest.

    A real, sound photograph counts double, since spoilt copies far outnumber what a clinic spoils.
    """
    # Flaws count by their roots alone: with both, more of one could come out as better.
    names = [name for name in rows[0].signs if name not in FLAWS]
    signs, scores = (
        np.array([[row.signs[name] for name in names] for row in rows]),
        np.array([row.score for row in rows]),
    )
    by_graders = np.array([row.patient is not None for row in rows])
    weights = np.where(by_graders, max(1, (~by_graders).sum() / max(by_graders.sum(), 1)), 1 + (scores == 1))
    scaler = StandardScaler().fit(signs)
    twice, trusted = np.tile(scaler.transform(signs), (2, 1)), np.repeat([1, 0], len(rows))
    fitted = LogisticRegression().fit(twice, trusted, np.concatenate([weights * scores, weights * (1 - scores)]))
    slopes = fitted.coef_[0] / scaler.scale_
    bias = float(fitted.intercept_[0] - slopes @ scaler.mean_)
    named = dict(zip(names, slopes.round(4).tolist(), strict=True))
    return Grading(weights=named, bias=round(bias, 4), fatal=_fatal([row for row in rows if not row.patient]))


def _fatal(copies: list[Rated]) -> dict[str, float]:
    """For each flaw, the strength from which the copies that have it most are on average well into `reject`."""
    fatal, strengths = {}, np.arange(0.3, 0.96, 0.05).round(2)
    for flaw in FLAWS:
        own = [row for row in copies if row.signs.get(flaw) == max(row.signs.get(name, 0) for name in FLAWS)]
        if len(own) >= FEWEST_COPIES:
            falling = IsotonicRegression(increasing=False, out_of_bounds="clip")
            expected = falling.fit([row.signs[flaw] for row in own], [row.score for row in own]).predict(strengths)
            if len(ruinous := strengths[expected < 0.8 * REJECT_BELOW]):
                fatal[flaw] = float(ruinous[0])
    return fatal


def cross_validated(rows: list[Rated]) -> dict[str, float]:
    """The AUC for the graders' `reject`, with each patient scored by a fit that never saw their grades."""
    graded, rest = [row for row in rows if row.patient], [row for row in rows if not row.patient]
    rejected, scores = np.array([row.score == GRADERS["reject"] for row in graded]), np.zeros(len(graded))
    if min(rejected.sum(), len(graded) - rejected.sum()) < FOLDS:
        return {}
    for train, test in StratifiedGroupKFold(FOLDS).split(scores, rejected, [row.patient for row in graded]):
        grading = fit_grading(rest + [graded[k] for k in train])
        scores[test] = [score_of(graded[k].signs, grading) for k in test]
    return {"reject_auc": round(float(roc_auc_score(rejected, -scores)), 4), "photographs": len(graded)}
