"""How well two readings of the same eyes agree. `pairs` has a row for each eye, and two columns."""

import math

import numpy as np
from scipy.special import fdtri

from retinaseg.catalogue.figures import Figures

SPREAD = 1.96 * math.sqrt(2)  # 95% of the differences between two readings are below so many within-eye deviations
FEWEST = 3


def icc(pairs: np.ndarray) -> tuple[float, float, float] | None:
    """ICC(2,1), of absolute agreement, and its 95% interval (Shrout and Fleiss 1979).

    Returns None if there are fewer than three eyes, or if all eyes have the same mean.
    """
    n = len(pairs)
    if n < FEWEST or np.ptp(pairs.mean(1)) == 0:
        return None
    # The mean squares of the two-way ANOVA.
    eyes = 2 * pairs.mean(1).var(ddof=1)
    readings = n * pairs.mean(0).var(ddof=1)
    error = np.diff(pairs).var(ddof=1) / 2
    value = float((eyes - error) / (eyes + error + 2 * (readings - error) / n))
    if value >= 1:
        return 1.0, 1.0, 1.0
    readings_term = 2 * value * readings
    error_term = (n * (1 + value) - 2 * value) * error
    satterthwaite_df = max(1.0, (readings_term + error_term) ** 2 / (readings_term**2 + error_term**2 / (n - 1)))
    low, high = (
        n * (eyes - f_quantile * error) / (f_quantile * (2 * readings + (n - 2) * error) + n * eyes)
        for f_quantile in fdtri(n - 1, satterthwaite_df, [0.975, 0.025])
    )
    return value, float(low), float(high)


def smallest_change(differences: np.ndarray) -> float:
    return SPREAD * math.sqrt(np.mean(differences**2) / 2)


def compare(values: np.ndarray, share: float | None) -> Figures:
    """A missing value is NaN. Figures are rounded to what so few pairs can tell."""
    pairs = values[np.isfinite(values).all(1)]
    found = Figures(pairs=len(pairs), share=share and round(share, 3))
    if len(pairs) < FEWEST:
        return found
    differences = np.diff(pairs)[:, 0]
    found.smallest_change = float(f"{smallest_change(differences):.3g}")
    if (pairs > 0).all():
        found.smallest_relative_change = float(f"{smallest_change(differences / pairs.mean(1)):.3g}")
    if agreement := icc(pairs):
        found.icc, found.icc_low, found.icc_high = (round(value, 3) for value in agreement)
    return found
