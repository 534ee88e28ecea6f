"""The logistic regression behind the quality grades and the other judgements that are fitted to a few features."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from model_store.manifest import Grading, Regression
from model_store.pipelines.quality import GOOD_FROM, REJECT_BELOW

PENALTY = 3.0  # on the squares of the standardised weights


def fit_logistic(
    rows: Sequence[Mapping[str, float]],
    labels: np.ndarray,
    weights: np.ndarray,
    lowering: Collection[str] = (),
    raising: Collection[str] = (),
) -> Regression:
    """Fits the logit of `labels`, which run from 0 to 1, to each row's features. `weights` weighs the rows.

    More of a `lowering` feature can only lower the result, also far beyond the examples, and more of a `raising` one
    can only raise it. scikit-learn has no such bounds.
    """
    names = list(rows[0])
    features = np.array([[row[name] for name in names] for row in rows])
    mean = features.mean(0)
    deviation = np.maximum(features.std(0), 0.005)
    table = np.column_stack([(features - mean) / deviation, np.ones(len(rows))])
    penalties = np.append(np.full(len(names), PENALTY), 0)

    def loss_and_gradient(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        logits = table @ slopes
        loss = weights @ (np.logaddexp(0, logits) - labels * logits) + penalties @ slopes**2 / 2
        return loss, (weights * (expit(logits) - labels)) @ table + penalties * slopes

    bounds = [(0 if name in raising else None, 0 if name in lowering else None) for name in (*names, "bias")]
    fitted = minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    slopes = fitted[:-1] / deviation
    return Regression(weights=dict(zip(names, slopes.tolist(), strict=True)), bias=float(fitted[-1] - slopes @ mean))


def with_cuts(fitted: Regression, reject_below: float, good_from: float) -> Grading:
    """Rescaled so that these two probabilities become the bounds of the grades. The order of the scores stays."""
    low, high = logit([reject_below, good_from])
    gain = float((logit(GOOD_FROM) - logit(REJECT_BELOW)) / (high - low))
    weights = {name: round(gain * weight, 4) for name, weight in fitted.weights.items()}
    return Grading(weights=weights, bias=round(float(gain * (fitted.bias - low) + logit(REJECT_BELOW)), 4))
