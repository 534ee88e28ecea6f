"""The fit behind both quality grades."""

from collections.abc import Collection

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from model_store.manifest import Grading
from model_store.pipelines.quality import GOOD_FROM, REJECT_BELOW

PENALTY = 3.0  # on the squares of the standardised weights


def fit_logistic(
    names: list[str], signs: np.ndarray, trust: np.ndarray, weights: np.ndarray, harmful: Collection[str]
) -> Grading:
    """Logistic regression on soft labels. `signs` has a row for each photograph, and `trust` runs from 0 to 1.

    More of a `harmful` sign can only lower the score, also far beyond the examples. scikit-learn has no such bounds.
    """
    mean, deviation = signs.mean(0), np.maximum(signs.std(0), 0.02)
    table = np.column_stack([(signs - mean) / deviation, np.ones(len(signs))])
    penalties = np.append(np.full(len(names), PENALTY), 0)

    def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        odds = table @ slopes
        value = weights @ (np.logaddexp(0, odds) - trust * odds) + penalties @ slopes**2 / 2
        return value, (weights * (expit(odds) - trust)) @ table + penalties * slopes

    bounds = [(None, 0 if name in harmful else None) for name in (*names, "bias")]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    slopes = fitted[:-1] / deviation
    return Grading(weights=dict(zip(names, slopes.tolist(), strict=True)), bias=float(fitted[-1] - slopes @ mean))


def with_cuts(grading: Grading, reject_below: float, good_from: float) -> Grading:
    """Rescaled so that these two scores become the bounds of the grades. The order of the scores stays."""
    low, high = logit([reject_below, good_from])
    gain = float((logit(GOOD_FROM) - logit(REJECT_BELOW)) / (high - low))
    weights = {name: round(gain * weight, 4) for name, weight in grading.weights.items()}
    bias = round(float(gain * (grading.bias - low) + logit(REJECT_BELOW)), 4)
    return grading.model_copy(update={"weights": weights, "bias": bias})
