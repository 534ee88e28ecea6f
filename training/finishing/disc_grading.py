"""Fits the disc's grade, and the two faults that reject a disc alone: it is swollen, or cut off by the field's edge."""

from collections.abc import Sequence

import numpy as np

from model_store.manifest import Grading, Regression
from model_store.pipelines.disc_quality import FEATURES_BY_REASON
from training.finishing.disc_examples import DiscExample
from training.finishing.logistic import fit_logistic, with_cuts

REJECT_BELOW, GOOD_FROM = 0.87, 0.93  # the fitted probability that the CDR holds
# By fault, the features that show it: those of which more is worse, and those of which more is better.
FAULTS = {
    "swollen": (("oversize", "vessel_contrast"), ("weak_margin", "strong_margin", "cup_pallor", "faintest_lines")),
    "cut_off": (("cut", "cut_beside", "undersize"), ()),
}
FALSE_ALARMS = 0.005  # of each fault, among the real discs
FEWEST_FAULTY = 10


def _rows(examples: Sequence[DiscExample], names: Sequence[str]) -> list[dict[str, float]]:
    return [{name: example.features[name] for name in names} for example in examples]


def _fit_fault(fault: str, examples: list[DiscExample]) -> Regression | None:
    """A sum that is positive for a disc with this fault. None if too few examples have it."""
    harmful, helpful = FAULTS[fault]
    is_faulty = np.array([example.origin == fault and example.trust == 0 for example in examples])
    if is_faulty.sum() < FEWEST_FAULTY:
        return None
    fitted = fit_logistic(_rows(examples, harmful + helpful), ~is_faulty, np.ones(len(examples)), harmful, helpful)
    real = [fitted.of(example.features) for example in examples if example.is_real]
    cut = min(0.0, float(np.quantile(real, FALSE_ALARMS)))
    weights = {name: -round(weight, 4) for name, weight in fitted.weights.items()}
    return Regression(weights=weights, bias=round(cut - fitted.bias, 4))


def fit_grading(examples: list[DiscExample]) -> Grading:
    """A real disc counts double, since the changed copies far outnumber a clinic's unreadable discs."""
    names = [name for group in FEATURES_BY_REASON.values() for name in group]
    judged = [example for example in examples if example.trust is not None and example.origin not in FAULTS]
    trust = np.array([example.trust for example in judged])
    weights = np.array([2 if example.is_real else 1 for example in judged])
    grading = with_cuts(fit_logistic(_rows(judged, names), trust, weights, harmful=names), REJECT_BELOW, GOOD_FROM)

    clear = [example for example in examples if example.origin == "clear"]
    usual = {name: round(float(np.median([example.features[name] for example in clear])), 4) for name in names}
    faults = {fault: _fit_fault(fault, examples) for fault in FAULTS}
    return grading.model_copy(update={"usual": usual, "faults": {name: fit for name, fit in faults.items() if fit}})
