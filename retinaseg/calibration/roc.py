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


@dataclass(frozen=True, eq=False)
class Scores:
    """One element for each photograph. A method's `weights` say how often a resample holds each of them."""

    values: np.ndarray
    is_case: np.ndarray
    person: np.ndarray  # whole numbers

    @cached_property
    def _levels(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.values, return_inverse=True)

    def curve(self, weights: np.ndarray | int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The sensitivity and the specificity of a threshold at each distinct value, and then above them all."""
        levels, level_of = self._levels
        counts = (np.bincount(level_of, weights * kind, len(levels)) for kind in (self.is_case, ~self.is_case))
        missed, specificity = (np.append(0, each.cumsum()) / each.sum() for each in counts)
        return 1 - missed, specificity

    def auc(self, weights: np.ndarray | int = 1) -> float:
        return float(np.trapezoid(*self.curve(weights)))

    def _step(self, target: Target, weights: np.ndarray | int = 1) -> int:
        """The place on `curve` that meets the target, and is otherwise the best."""
        sensitivity, specificity = self.curve(weights)
        if target.rate == "sensitivity":
            return int(np.flatnonzero(sensitivity >= target.least - 1e-9)[-1])
        return int(np.flatnonzero(specificity >= target.least - 1e-9)[0])

    def threshold(self, target: Target, weights: np.ndarray | int = 1) -> float:
        """Midway between two values, so that rounding moves no photograph across it."""
        levels, step = self._levels[0], self._step(target, weights)
        return float(levels[max(step - 1, 0)] + levels[min(step, len(levels) - 1)]) / 2

    def short_threshold(self, target: Target, decimals: int) -> float | None:
        """`threshold`, with as few more decimals as keep it clear of both values. None if it would refer nobody."""
        levels, step, exact = self._levels[0], self._step(target), self.threshold(target)
        if step == len(levels):
            return None
        if step == 0:
            return float(np.floor(exact * 10**decimals)) / 10**decimals
        margin = (levels[step] - levels[step - 1]) / 2
        return next(short for digits in count(decimals) if abs((short := round(exact, digits)) - exact) < 0.9 * margin)

    def resampled(self, statistic: Callable[[np.ndarray], Sequence[float]]) -> np.ndarray:
        """Statistics x resamples. People are drawn with all their photographs, and cases apart from controls."""
        people, cases = np.unique(self.person), np.unique(self.person[self.is_case])
        controls = np.setdiff1d(people, cases)

        def of_people(*drawn: np.ndarray) -> Sequence[float]:
            weights = np.bincount(np.concatenate(drawn), minlength=people[-1] + 1)[self.person]
            has_both = weights[self.is_case].any() and weights[~self.is_case].any()
            return statistic(weights if has_both else np.ones_like(weights))

        groups = (cases, controls) if len(controls) > 1 else (people,)
        found = stats.bootstrap(groups, of_people, n_resamples=RESAMPLES, vectorized=False, method="percentile", rng=0)
        return found.bootstrap_distribution

    def rates(self, threshold: float) -> tuple[Estimate, Estimate]:
        """The sensitivity and the specificity of a fixed threshold."""
        kinds, is_right = (self.is_case, ~self.is_case), (self.values >= threshold) == self.is_case
        drawn = self.resampled(lambda weights: [np.average(is_right, weights=weights * kind) for kind in kinds])
        sensitivity, specificity = (
            _share(is_right[kind], len(np.unique(self.person[kind])), shares.var())
            for kind, shares in zip(kinds, drawn, strict=True)
        )
        return sensitivity, specificity


def with_interval(value: float, resamples: np.ndarray) -> Estimate:
    low, high = np.quantile(resamples, TAILS)
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def _share(is_right: np.ndarray, people: int, variance: float) -> Estimate:
    """Clopper and Pearson's interval, at the effective sample size that the resamples show.

    Percentiles of the resamples would be too narrow near 100%, and would have no width at 100%.
    """
    share = is_right.mean()
    size = np.clip(share * (1 - share) / variance, people, len(is_right)) if 0 < share < 1 and variance else people
    right, wrong = share * size, (1 - share) * size
    low = stats.beta.ppf(TAILS[0], right, wrong + 1) if right else 0
    high = stats.beta.ppf(TAILS[1], right + 1, wrong) if wrong else 1
    return Estimate(value=share, low=low, high=high)
