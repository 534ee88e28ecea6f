"""The ROC curve of a score, its cut-offs, and confidence intervals from resampling people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from scipy import stats

from retinaseg.calibration.outcome import Estimate, Target

RESAMPLES = 2000
TAILS = 0.025, 0.975
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Scores:
    """One element for each photograph. A method's `weights` say how often a resample holds each of them."""

    values: np.ndarray
    is_case: np.ndarray
    person: np.ndarray  # whole numbers

    @cached_property
    def _levels(self) -> np.ndarray:
        """The distinct values, in rising order."""
        return np.unique(self.values)

    @cached_property
    def _level_indices(self) -> np.ndarray:
        return np.searchsorted(self._levels, self.values)

    def _share_below(self, weights: np.ndarray) -> np.ndarray:
        """The share of the weight that lies below each level, and then below a level above them all."""
        at_level = np.bincount(self._level_indices, weights, len(self._levels))
        return np.append(0, at_level.cumsum()) / at_level.sum()

    def _people(self, photographs: np.ndarray) -> int:
        return len(np.unique(self.person[photographs]))

    def curve(self, weights: np.ndarray | int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The sensitivity and the specificity of a threshold at each distinct value, and then above them all."""
        sensitivity = 1 - self._share_below(weights * self.is_case)
        specificity = self._share_below(weights * ~self.is_case)
        return sensitivity, specificity

    def auc(self, weights: np.ndarray | int = 1) -> float:
        return float(np.trapezoid(*self.curve(weights)))

    def auc_estimate(self) -> Estimate:
        """The interval covers both the resamples' and a score interval, which stays wide at an AUC near 1."""
        auc = self.auc()
        resampled = with_interval(auc, self.resampled(lambda weights: [self.auc(weights)]))
        low, high = _auc_score_interval(auc, self._people(self.is_case), self._people(~self.is_case))
        return Estimate(value=auc, low=min(low, resampled.low), high=max(high, resampled.high))

    def _best_point(self, target: Target, weights: np.ndarray | int = 1) -> int:
        """The index on `curve` that meets the target and is best in the other rate. The target's rate breaks ties."""
        sensitivity, specificity = self.curve(weights)
        if target.rate == "sensitivity":
            best_specificity = specificity[sensitivity >= target.least - ROUNDING].max()
            return int(np.flatnonzero(specificity == best_specificity)[0])
        best_sensitivity = sensitivity[specificity >= target.least - ROUNDING].max()
        return int(np.flatnonzero(sensitivity == best_sensitivity)[-1])

    def threshold(self, target: Target, weights: np.ndarray | int = 1) -> float:
        """Midway between two values, so that rounding moves no photograph across it."""
        point = self._best_point(target, weights)
        below = self._levels[max(point - 1, 0)]
        above = self._levels[min(point, len(self._levels) - 1)]
        return float(below + above) / 2

    def short_threshold(self, target: Target, decimals: int) -> float | None:
        """`threshold`, rounded to `decimals`, or to more if it must to stay clear of both values.

        None if it would refer nobody.
        """
        point = self._best_point(target)
        exact = self.threshold(target)
        if point == len(self._levels):
            return None
        if point == 0:
            return float(np.floor(exact * 10**decimals)) / 10**decimals
        margin = (self._levels[point] - self._levels[point - 1]) / 2
        roundings = (round(exact, digits) for digits in count(decimals))
        return next(short for short in roundings if abs(short - exact) < 0.9 * margin)

    def resampled(self, statistic: Callable[[np.ndarray], Sequence[float]]) -> np.ndarray:
        """Statistics x resamples. People are drawn with all their photographs, and cases apart from controls."""
        people = np.unique(self.person)
        cases = np.unique(self.person[self.is_case])
        controls = np.setdiff1d(people, cases)

        def of_people(*drawn: np.ndarray) -> Sequence[float]:
            times_drawn = np.bincount(np.concatenate(drawn), minlength=people[-1] + 1)
            weights = times_drawn[self.person]
            has_both = weights[self.is_case].any() and weights[~self.is_case].any()
            return statistic(weights if has_both else np.ones_like(weights))

        groups = (cases, controls) if len(controls) > 1 else (people,)
        found = stats.bootstrap(groups, of_people, n_resamples=RESAMPLES, vectorized=False, method="percentile", rng=0)
        return found.bootstrap_distribution

    def rates(self, threshold: float) -> tuple[Estimate, Estimate]:
        """The sensitivity and the specificity of a fixed threshold."""
        is_right = (self.values >= threshold) == self.is_case
        groups = self.is_case, ~self.is_case
        drawn = self.resampled(lambda weights: [np.average(is_right, weights=weights * group) for group in groups])
        sensitivity, specificity = (
            _share(is_right[group], self._people(group), shares.var())
            for group, shares in zip(groups, drawn, strict=True)
        )
        return sensitivity, specificity


def with_interval(value: float, resamples: np.ndarray) -> Estimate:
    low, high = np.quantile(resamples, TAILS)
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def _auc_score_interval(auc: float, cases: int, controls: int) -> tuple[float, float]:
    """The true AUCs from which the observed one lies within 1.96 standard errors.

    The variance is Hanley and McNeil's, with the mean of the two group sizes in its last factor, as Newcombe advises.
    """
    true = np.linspace(0, 1, 10_001)
    mean_size = (cases + controls) / 2
    correlated = 1 + (mean_size - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * correlated / (cases * controls)
    plausible = true[np.abs(true - auc) <= stats.norm.ppf(TAILS[1]) * np.sqrt(variance)]
    return float(plausible.min(initial=auc)), float(plausible.max(initial=auc))


def _share(is_right: np.ndarray, people: int, variance: float) -> Estimate:
    """Clopper and Pearson's interval, at the effective sample size that the resamples show.

    Percentiles of the resamples would be too narrow near 100%, and would have no width at 100%.
    """
    share = is_right.mean()
    size = people
    if 0 < share < 1 and variance:
        size = np.clip(share * (1 - share) / variance, people, len(is_right))
    right = share * size
    wrong = size - right
    low = stats.beta.ppf(TAILS[0], right, wrong + 1) if right else 0
    high = stats.beta.ppf(TAILS[1], right + 1, wrong) if wrong else 1
    return Estimate(value=share, low=low, high=high)
