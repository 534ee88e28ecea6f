"""The fit behind both quality grades."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from model_store.manifest import Grading
from model_store.pipelines.quality import GOOD_FROM, REJECT_BELOW


def fit_logistic(names: list[str], signs: np.ndarray, trust: np.ndarray, weights: np.ndarray) -> Grading:
    """Logistic regression on soft labels. `signs` has a row for each photograph, and `trust` runs from 0 to 1."""
    scaler = StandardScaler().fit(signs)
    twice, trusted = np.tile(scaler.transform(signs), (2, 1)), np.repeat([1, 0], len(signs))
    fitted = LogisticRegression(C=0.3).fit(twice, trusted, np.concatenate([weights * trust, weights * (1 - trust)]))
    slopes = fitted.coef_[0] / scaler.scale_
    bias = float(fitted.intercept_[0] - slopes @ scaler.mean_)
    return Grading(weights=dict(zip(names, slopes.tolist(), strict=True)), bias=bias)


def with_cuts(grading: Grading, reject_below: float, good_from: float) -> Grading:
    """Rescaled so that these two scores become the bounds of the grades. The order of the scores stays."""
    low, high = logit([reject_below, good_from])
    gain = float((logit(GOOD_FROM) - logit(REJECT_BELOW)) / (high - low))
    weights = {name: round(gain * weight, 4) for name, weight in grading.weights.items()}
    bias = round(float(gain * (grading.bias - low) + logit(REJECT_BELOW)), 4)
    return grading.model_copy(update={"weights": weights, "bias": bias})
