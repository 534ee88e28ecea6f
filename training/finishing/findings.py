"""Fits the locator's findings: a logistic regression on the backbone's features for each sign of disease.

Each is cut where it flags a set share of normal eyes. Those eyes are scored by fits that left out their whole group,
so that the share also holds in another hospital.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import track
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from model_store.imaging.field import find_field
from model_store.manifest import FINDINGS
from model_store.networks.kind_head import KindHead
from training.console import console
from training.datasets import Sample, load, read_set, spread
from training.datasets.diagnoses import findings_of, is_normal
from training.examples import kinds as drawn
from training.examples.disease import with_vein_occlusion
from training.finishing.backbone import features_of, set_weights
from training.finishing.kind_examples import Example as KindExample
from training.finishing.kind_examples import group_of
from training.recipe import FindingsData

FOLDS = 8
REGULARISATION = 0.03  # scikit-learn's C
# The share of normal eyes that each finding may flag.
FALSE_ALARMS = {"lesions": 0.015, "myopia": 0.02, "hidden_retina": 0.001, "opacity": 0.02, "floaters": 0.005}
# Diseased eyes get more copies than the others. Weighed alike, the look of a copy would become a sign of disease.
DISEASED_COPY_WEIGHT = 0.25
OTHER_COPY_WEIGHT = 2
NO_DISEASE = {"lesions": False, "myopia": False, "hidden_retina": False}
HIDDEN_FROM = 0.2  # of the field. Drawn blood that covers under half of this counts as not hiding the retina.


@dataclass(frozen=True, eq=False)
class Example:
    group: str
    features: np.ndarray
    findings: dict[str, bool]  # those that are known
    is_real: bool
    is_normal: bool


def _copies(
    rng: Generator, picture: np.ndarray, known: dict[str, bool]
) -> Iterator[tuple[np.ndarray, dict[str, bool]]]:
    """The same eye as other cameras would show it and, at times, a healthy eye with drawn bleeding."""
    of_retina = {name: known[name] for name in NO_DISEASE if name in known}  # a degraded copy can mimic the others
    for _ in range(2 if any(of_retina.values()) else rng.integers(2)):
        copy = drawn.as_photographed(rng, drawn.whole(rng, picture))
        yield drawn.grey(copy) if rng.random() < 0.1 else copy, of_retina
    is_clear = known.get("lesions") is False and not known.get("myopia") and not known.get("opacity")
    if is_clear and rng.random() < 0.12:
        bleeding, share = with_vein_occlusion(rng, picture)
        labels = {"lesions": True, "myopia": False}
        if not HIDDEN_FROM / 2 < share < HIDDEN_FROM:
            labels["hidden_retina"] = share >= HIDDEN_FROM
        yield bleeding, labels


def _fields(limits: dict[str, int], data: Path) -> Iterator[tuple[str, Sample, np.ndarray]]:
    """Each photograph's set, its sample, and the square around its field."""
    samples: list[tuple[str, Sample]] = []
    for name, limit in limits.items():
        usable = [sample for sample in read_set(data, name, "locator") if sample.split != "test"]
        samples += [(name, sample) for sample in spread(usable, limit)]
    for name, sample in track(samples, "Findings", console=console, transient=True):
        pixels = load(sample, None)[0].pixels
        field = find_field(pixels)
        yield name, sample, field.cut(pixels, field.square, drawn.FIELD_SIZE)


def _whole_fields(wanted: FindingsData, data: Path, head: KindHead, size: int) -> Iterator[Example]:
    rng = np.random.default_rng(0)
    for name, sample, picture in _fields(wanted.diagnosed | wanted.healthy, data):
        is_healthy = name in wanted.healthy
        known = NO_DISEASE if is_healthy else findings_of(sample)
        group = group_of(name, sample)
        yield Example(group, features_of(head, picture, size), known, True, is_healthy or is_normal(sample))
        for copy, labels in _copies(rng, picture, known):
            yield Example(group, features_of(head, copy, size), labels, False, False)


def _healthy_parts(wanted: FindingsData, data: Path, head: KindHead, size: int) -> Iterator[Example]:
    """In a crop or a narrow field, the vessels are as wide as haemorrhages are in a whole field."""
    rng = np.random.default_rng(1)
    for name, _, picture in _fields(wanted.healthy, data):
        yield Example(name, features_of(head, drawn.part(rng, picture), size), NO_DISEASE, False, False)


def make_finding_examples(wanted: FindingsData, data: Path, head: KindHead, size: int) -> list[Example]:
    return [*_whole_fields(wanted, data, head, size), *_healthy_parts(wanted, data, head, size)]


def cataracts(examples: list[Example]) -> list[KindExample]:
    """More examples of colour photographs for the kinds, since a dense cataract looks like a hazy frame of a video."""
    opaque = [example for example in examples if example.findings.get("opacity")]
    return [KindExample(example.group, "colour", example.features, is_real=False) for example in opaque]


def fit_findings(head: KindHead, examples: list[Example]) -> dict[str, dict[str, float]]:
    """Fits `head.findings` in place, after the kinds. Returns how the held-out real eyes were judged."""
    weights = []
    biases = []
    scores: dict[str, dict[str, float]] = {}
    for name in FINDINGS:
        known = [example for example in examples if name in example.findings]
        features = head.standardised(torch.from_numpy(np.array([example.features for example in known]))).numpy()
        present = np.array([example.findings[name] for example in known])
        normal = np.array([example.is_normal for example in known])
        real = np.array([example.is_real for example in known])
        groups = [example.group for example in known]
        importance = np.where(real, 1, np.where(present, DISEASED_COPY_WEIGHT, OTHER_COPY_WEIGHT))

        model = LogisticRegression(C=REGULARISATION, max_iter=300)
        held_out = np.zeros(len(known))
        for train, test in GroupKFold(min(FOLDS, len(set(groups)))).split(features, groups=groups):
            model.fit(features[train], present[train], importance[train])
            held_out[test] = model.decision_function(features[test])
        cut = np.quantile(held_out[normal], 1 - FALSE_ALARMS[name])
        model.fit(features, present, importance)
        weights.append(model.coef_[0])
        biases.append(model.intercept_[0] - cut)  # so that a positive output means the finding
        if (present & real).any():
            scores[name] = {"eyes": int((present & real).sum()), "found": int((held_out[present & real] > cut).sum())}
    set_weights(head, {"findings.weight": np.array(weights), "findings.bias": np.array(biases)})
    return scores
