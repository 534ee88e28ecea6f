"""The change in the arteries' and the veins' calibre, on the same stretches and at the same sharpness."""

from dataclasses import dataclass

import numpy as np

from retinaseg.visits.sharpness import blur_difference, blurred
from retinaseg.visits.stretches import ACROSS, Stretches

FEWEST = 12  # stretches of one kind
SMOOTHING = 0.5  # the variance of a blur that both profiles get, against noise
GROUND = 3.5  # pixels from the vessel's edge to where the retina's own level is read
SOFTNESS = 0.8  # the width is averaged over this range of depths, around half
FINE = np.arange(ACROSS[0], ACROSS[-1], 0.2)
TRIM = 0.25  # the share of stretches that is left out at each end
NEIGHBOURHOOD = 96  # pixels: stretches within such a square share their errors
ERROR_GAIN = 1.5  # the scatter between stretches doesn't show the error that all of them share
ERROR_BY_BLUR = 0.005  # the relative error that is left for each pixel of blur that had to be added


@dataclass(frozen=True)
class Widening:
    width: float  # the earlier mean width, in the earlier view's pixels
    ratio: float  # of the later width to the earlier
    error: float  # the standard error of the ratio


def calibre_change(stretches: Stretches) -> tuple[Widening | None, Widening | None]:
    """Of the arteries and of the veins. A kind with too few stretches is None."""
    if max(stretches.is_artery.sum(), stretches.is_vein.sum()) < FEWEST:
        return None, None
    difference = blur_difference(stretches)
    variances, shifts = difference.variances[:, None], difference.shifts[:, None]
    edges = stretches.widths[:, None] / 2 + 0.7 * np.sqrt(np.abs(variances)) + GROUND
    earlier = _half_depth_widths(blurred(stretches.earlier, SMOOTHING + variances.clip(min=0)), -shifts / 2, edges)
    later = _half_depth_widths(blurred(stretches.later, SMOOTHING - variances.clip(max=0)), shifts / 2, edges)

    def widening(is_kind: np.ndarray) -> Widening | None:
        used = is_kind & difference.is_alike & (np.minimum(earlier, later) > 1)
        if used.sum() < FEWEST:
            return None
        weights = stretches.widths[used] ** 2  # a wide vessel's width depends least on the picture
        change, error = _trimmed_mean(np.log(later[used] / earlier[used]), weights, stretches.places[used])
        error = ERROR_GAIN * np.hypot(error, ERROR_BY_BLUR * np.sqrt(np.abs(variances[used]).mean()))
        return Widening(float(np.average(earlier[used], weights=weights)), float(np.exp(change)), float(error))

    return widening(stretches.is_artery), widening(stretches.is_vein)


def _half_depth_widths(profiles: np.ndarray, centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each vessel's full width at half of its depth below the retina, which is read at `edges` on each side.

    The light is taken as it is, not as its logarithm, because haze then changes only the depth.
    """
    x = ACROSS - centres
    left, right = (
        np.average(profiles, 1, (1 - np.abs(side * x - edges) / 2).clip(min=1e-9))[:, None] for side in (-1, 1)
    )
    depth = (left + (right - left) * (x + edges) / (2 * edges) - profiles) * (np.abs(x) < edges)
    depth /= depth.max(1, keepdims=True).clip(min=1e-6)
    fine = depth @ (1 - np.abs(ACROSS[:, None] - FINE)).clip(min=0)
    without_reflex = np.minimum(np.maximum.accumulate(fine, 1), np.maximum.accumulate(fine[:, ::-1], 1)[:, ::-1])
    return ((without_reflex - 0.5) / SOFTNESS + 0.5).clip(0, 1).sum(1) * (FINE[1] - FINE[0])


def _trimmed_mean(values: np.ndarray, weights: np.ndarray, places: np.ndarray) -> tuple[float, float]:
    """The weighted mean of the middle half, and its standard error, with neighbouring stretches counted as one."""
    low, high = np.quantile(values, (TRIM, 1 - TRIM), weights=weights, method="inverted_cdf")
    is_middle, clipped = (values >= low) & (values <= high), values.clip(low, high)
    influence = weights * (clipped - np.average(clipped, weights=weights)) / weights.sum() / (1 - 2 * TRIM)
    neighbourhoods = np.unique(places // NEIGHBOURHOOD, axis=0, return_inverse=True)[1]
    error = max(np.linalg.norm(np.bincount(neighbourhoods, influence)), np.linalg.norm(influence))
    return float(np.average(values[is_middle], weights=weights[is_middle])), float(error)
