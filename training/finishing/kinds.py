"""Fits the locator's kinds: a classifier, each kind's distance with its limit, and the distance's correction.

A limit that was taken from the sets that fitted the distance would be too low for another hospital. So the limits and
the correction are fitted to pictures whose whole group was left out of the distance and the classifier.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from model_store.manifest import CLASSES, FAMILIAR, KIND_OUTPUTS, Regression
from model_store.networks.kind_head import KindHead
from model_store.pipelines.kinds import (
    MODALITIES,
    class_probabilities,
    correction_features,
    likeliest_class,
    recognise,
)
from training.finishing.backbone import set_weights
from training.finishing.kind_examples import FOLDS, Example
from training.finishing.logistic import fit_logistic

ORDINARY = "colour", "red-free", "crop"
SHRINKAGE = 0.05  # of the covariance, towards the identity
# The share of held-out examples that each limit lets pass. Only `colour` has real ones, which are taken undegraded.
PASSING = {"colour": 0.985, "red-free": 0.97, "crop": 0.98}
DRAWN_ALLOWANCE = 2  # a real picture of a drawn kind lies so much farther out than the drawn ones
MOST_DOUBTED = 0.01  # of the held-out real photographs, after the correction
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
    covariance = (1 - SHRINKAGE) * residuals.T @ residuals / len(residuals) + SHRINKAGE * np.eye(len(mean))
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
        outputs = torch.cat(head.judge(torch.from_numpy(_table(held)[0]))[:2], 1).numpy()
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


def _fit_correction(held_out: HeldOut) -> Regression:
    """A logistic regression tells ordinary photographs from the other kinds, by their distance and the evidence.

    Its weights are divided by the distance's, so that they say by how much each piece of evidence scales the distance.
    """
    rows = []
    is_ordinary = []
    for example, outputs in held_out:
        if example.evidence is None or not example.name:
            continue
        probabilities = class_probabilities(outputs)
        likeliest = likeliest_class(probabilities, example.evidence)
        if likeliest not in MODALITIES:
            log_distance = float(outputs[f"distance_{likeliest}"])
            rows.append(correction_features(probabilities, example.evidence) | {"distance": log_distance})
            is_ordinary.append(example.name == "colour")
    ordinary = np.array(is_ordinary)
    balance = np.where(ordinary, 1, ordinary.sum() / (~ordinary).sum() / 4)
    harmful = "distance", "no_landmark", "unlike_a_photograph", "like_other_kinds"
    fitted = fit_logistic(rows, ordinary, balance, harmful, helpful=("plain_pole", "haze"))
    weights = {name: round(weight / fitted.weights["distance"], 4) for name, weight in fitted.weights.items()}
    corrected = np.array([Regression(weights=weights, bias=0).of(row) for row in rows])
    del weights["distance"]
    return Regression(weights=weights, bias=-round(float(np.quantile(corrected[ordinary], 1 - MOST_DOUBTED)), 4))


def _cross_validated(held_out: HeldOut, correction: Regression) -> dict[str, dict[str, float]]:
    scores: dict[str, dict[str, float]] = {}
    for example, outputs in held_out:
        if not example.is_real or example.evidence is None:
            continue
        kind = recognise(outputs, example.evidence, correction).kind
        if example.name == "colour":
            counts = scores.setdefault("ordinary", {"pictures": 0, "mistaken_or_doubted": 0})
            counts["mistaken_or_doubted"] += kind not in ("colour", "red-free")
        else:
            counts = scores.setdefault(example.group, {"pictures": 0, "named_or_doubted": 0})
            counts["named_or_doubted"] += kind in (example.group, "other")
        counts["pictures"] += 1
    return scores


def fit_kinds(head: KindHead, examples: list[Example]) -> tuple[Regression, dict[str, dict[str, float]]]:
    """Fits `head` in place. Returns the distance's correction, and how the held-out pictures were judged."""
    held_out = list(_held_out(head, examples))
    limits = {name: _limit(name, held_out) for name in FAMILIAR}
    for _, outputs in held_out:
        for name, limit in limits.items():
            outputs[f"distance_{name}"] = outputs[f"distance_{name}"] - math.log(limit)
    correction = _fit_correction(held_out)
    _fit(head, examples)
    set_weights(head, {"limits": np.array(list(limits.values()))})
    return correction, _cross_validated(held_out, correction)
