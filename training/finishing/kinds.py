"""Fits the locator's kinds: a classifier, each kind's distance with its limit, and when a picture is unfamiliar.

A limit that was taken from the sets that fitted the distance would be too low for another hospital. So the limits and
the familiarity are fitted to pictures whose whole group was left out of the distance and the classifier.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from model_store.manifest import CLASSES, FAMILIAR, FINDINGS, KIND_OUTPUTS, Familiarity, Regression
from model_store.networks.kind_head import KindHead
from model_store.pipelines.kinds import (
    MODALITIES,
    class_probabilities,
    correction_features,
    likeliest_class,
    recognise,
)
from model_store.pipelines.quality import NAMED_FROM
from training.finishing.backbone import set_weights
from training.finishing.kind_examples import FOLDS, Example
from training.finishing.logistic import fit_logistic

ORDINARY = "colour", "red-free", "crop"
SHRINKAGE = 0.03  # of the covariance, towards the identity
# The share of held-out examples that each limit lets pass. Only `colour` has real ones, which are taken undegraded.
PASSING = {"colour": 0.985, "red-free": 0.97, "crop": 0.98}
DRAWN_ALLOWANCE = 2  # a real picture of a drawn kind lies so much farther out than the drawn ones
COPY_WEIGHT = 0.25  # in the covariance. Copies vary so much that, at full weight, other kinds would seem near.
# The share of the held-out real photographs that the distance may doubt, and likewise the classifier.
MOST_DOUBTED = 0.004
HeldOut = list[tuple[Example, dict[str, np.ndarray]]]  # each with the outputs of a head that was fitted without it


def _table(examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([example.features for example in examples]), np.array([example.name for example in examples])


def _fit_distances(head: KindHead, examples: list[Example]) -> None:
    """One covariance, of the ordinary classes about their own centres, serves every class. The limits are set to 1."""
    features, names = _table(examples)
    ordinary = np.isin(names, ORDINARY)
    mean = features[ordinary].mean(0)
    deviation = features[ordinary].std(0) + 1e-4
    standard = (features - mean) / deviation
    centres = np.array([standard[names == name].mean(0) for name in FAMILIAR])
    residuals = standard[ordinary] - centres[[FAMILIAR.index(name) for name in names[ordinary]]]
    weights = np.array([1 if example.is_real else COPY_WEIGHT for example in examples])[ordinary]
    covariance = (1 - SHRINKAGE) * (residuals.T * weights) @ residuals / weights.sum() + SHRINKAGE * np.eye(len(mean))
    whitening = np.linalg.cholesky(np.linalg.inv(covariance))
    set_weights(head, {"mean": mean, "deviation": deviation, "whitening": whitening, "centres": centres @ whitening})
    set_weights(head, {"limits": np.ones(len(FAMILIAR))})


def _fit_classifier(head: KindHead, examples: list[Example]) -> None:
    features, names = _table(examples)
    standard = head.standardised(torch.from_numpy(features)).numpy()
    scale = standard.std(0)  # other kinds vary far more than ordinary photographs do
    classifier = LogisticRegression(C=0.03, max_iter=300).fit(standard / scale, list(map(CLASSES.index, names)))
    set_weights(head, {"weight": classifier.coef_ / scale, "bias": classifier.intercept_})


def _fit(head: KindHead, examples: list[Example]) -> None:
    allowed = [example for example in examples if example.name]
    _fit_distances(head, allowed)
    _fit_classifier(head, allowed)


def _folds(examples: list[Example]) -> list[set[str]]:
    """The groups of ordinary photographs, dealt into folds, and with them the groups of the other kinds."""

    def groups(*names: str) -> list[str]:
        return list(dict.fromkeys(example.group for example in examples if example.is_real and example.name in names))

    ordinary = groups("colour")
    others = groups("infrared", "other")
    return [{*ordinary[k::FOLDS], *others[k::FOLDS]} for k in range(FOLDS)]


@torch.no_grad()
def _held_out(head: KindHead, examples: list[Example]) -> Iterator[tuple[Example, dict[str, np.ndarray]]]:
    for fold in _folds(examples):
        _fit(head, [example for example in examples if example.group not in fold])
        held = [example for example in examples if example.group in fold]
        features, _ = _table(held)
        classes, distances, *_ = head.judge(torch.from_numpy(features))
        outputs = torch.cat([classes, distances], 1).numpy()
        for example, row in zip(held, outputs, strict=True):
            yield example, dict(zip(KIND_OUTPUTS, row, strict=True))


def _limit(name: str, held_out: HeldOut) -> float:
    distances = [
        math.exp(outputs[f"distance_{name}"])
        for example, outputs in held_out
        if example.name == name and (example.is_real or name != "colour")
    ]
    if name in PASSING:
        return float(np.quantile(distances, PASSING[name]))
    return DRAWN_ALLOWANCE * float(np.quantile(distances, 0.97))


def _other_from(held_out: HeldOut) -> float:
    """The lowest probability of the class `other` that few real photographs reach."""
    real = [outputs for example, outputs in held_out if example.is_real and example.name == "colour"]
    return float(np.quantile([class_probabilities(outputs)["other"] for outputs in real], 1 - MOST_DOUBTED))


def fit_kinds(head: KindHead, examples: list[Example]) -> HeldOut:
    """Fits the classifier, the distances and their limits in place. Returns the outputs for the held-out examples."""
    held_out = list(_held_out(head, examples))
    limits = {name: _limit(name, held_out) for name in FAMILIAR}
    for _, outputs in held_out:
        for name, limit in limits.items():
            outputs[f"distance_{name}"] = outputs[f"distance_{name}"] - math.log(limit)
    _fit(head, examples)
    set_weights(head, {"limits": np.array(list(limits.values()))})
    return held_out


@torch.no_grad()
def with_findings(head: KindHead, held_out: HeldOut) -> HeldOut:
    """Adds the findings of the fitted head to each example's outputs."""
    findings = head.judge(torch.from_numpy(np.array([example.features for example, _ in held_out])))[2].numpy()
    return [
        (example, outputs | dict(zip(FINDINGS, row, strict=True)))
        for (example, outputs), row in zip(held_out, findings, strict=True)
    ]


def fit_familiarity(held_out: HeldOut) -> Familiarity:
    """A logistic regression tells ordinary photographs from the other kinds, by their distance and the evidence.

    Its weights are divided by the distance's, so that they say by how much each piece of evidence scales the distance.
    A hazy picture of another kind is left out: its grade withholds its measures, and it looks just like a cataract.
    """
    rows = []
    is_ordinary = []
    for example, outputs in held_out:
        evidence = example.evidence
        if evidence is None or example.name not in ("colour", "other"):
            continue
        likeliest = likeliest_class(class_probabilities(outputs), evidence)
        if likeliest in MODALITIES or (example.name == "other" and evidence.features["haze"] > NAMED_FROM):
            continue
        rows.append(correction_features(outputs, evidence) | {"distance": float(outputs[f"distance_{likeliest}"])})
        is_ordinary.append(example.name == "colour")
    ordinary = np.array(is_ordinary)
    balance = np.where(ordinary, 1, ordinary.sum() / (~ordinary).sum() / 4)
    lowering = "distance", "no_landmark", "unlike_a_photograph"
    fitted = fit_logistic(rows, ordinary, balance, lowering, raising=("plain_pole", "haze", "myopia", "floaters"))
    weights = {name: round(weight / fitted.weights["distance"], 4) for name, weight in fitted.weights.items()}
    corrected = np.array([Regression(weights=weights, bias=0).of(row) for row in rows])
    del weights["distance"]
    limit = float(np.quantile(corrected[ordinary], 1 - MOST_DOUBTED))
    return Familiarity(weights=weights, bias=-round(limit, 4), other_from=round(_other_from(held_out), 4))


def cross_validated(held_out: HeldOut, familiarity: Familiarity) -> dict[str, dict[str, float]]:
    """How the real pictures were judged by heads that had not seen their group."""
    scores: dict[str, dict[str, float]] = {}
    for example, outputs in held_out:
        if not example.is_real or example.evidence is None:
            continue
        kind = recognise(outputs, example.evidence, familiarity).kind
        if example.name == "colour":
            counts = scores.setdefault("ordinary", {"pictures": 0, "mistaken_or_doubted": 0})
            counts["mistaken_or_doubted"] += kind not in ("colour", "red-free")
        else:
            counts = scores.setdefault(example.group, {"pictures": 0, "named_or_doubted": 0})
            counts["named_or_doubted"] += kind in (example.group, "other")
        counts["pictures"] += 1
    return scores
