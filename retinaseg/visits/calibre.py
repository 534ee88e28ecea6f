"""The change in the arteries' and the veins' calibre, on the same cross-sections and at the same sharpness."""

from dataclasses import dataclass

import numpy as np

from retinaseg.visits.cross_sections import ACROSS, CrossSections
from retinaseg.visits.sharpness import blur_difference, blurred

FEWEST = 12  # sections of one kind
SMOOTHING = 0.5  # the variance of a blur that both profiles get, against noise
BACKGROUND = 3.5  # pixels from the vessel's edge to where the retina's own level is read
SOFTNESS = 0.8  # the width is averaged over this range of depths, around half
FINE = np.arange(ACROSS[0], ACROSS[-1], 0.2)
TRIM = 0.25  # the share of sections that is left out at each end
NEIGHBOURHOOD = 96  # pixels: sections within such a square share their errors
ERROR_GAIN = 1.5  # the scatter between sections doesn't show the error that all of them share
ERROR_BY_BLUR = 0.005  # the relative error that is left for each pixel of blur that had to be added


@dataclass(frozen=True)
class Widening:
    width: float  # the earlier mean width, in the earlier view's pixels
    ratio: float  # of the later width to the earlier
    error: float  # the standard error of the ratio


def calibre_change(sections: CrossSections) -> tuple[Widening | None, Widening | None]:
    """Of the arteries and of the veins. A kind with too few sections is None."""
    if max(sections.is_artery.sum(), sections.is_vein.sum()) < FEWEST:
        return None, None
    difference = blur_difference(sections)
    variances = difference.variances[:, None]
    shifts = difference.shifts[:, None]
    edges = sections.widths[:, None] / 2 + 0.7 * np.sqrt(np.abs(variances)) + BACKGROUND
    # The sharper profile of each pair is blurred to match the other.
    earlier = _half_depth_widths(blurred(sections.earlier, SMOOTHING + variances.clip(min=0)), -shifts / 2, edges)
    later = _half_depth_widths(blurred(sections.later, SMOOTHING - variances.clip(max=0)), shifts / 2, edges)

    def widening(is_kind: np.ndarray) -> Widening | None:
        used = is_kind & difference.is_alike & (np.minimum(earlier, later) > 1)
        if used.sum() < FEWEST:
            return None
        weights = sections.widths[used] ** 2  # a wide vessel's width depends least on the picture
        change, error = _trimmed_mean(np.log(later[used] / earlier[used]), weights, sections.places[used])
        added_blur = np.sqrt(np.abs(variances[used]).mean())
        error = ERROR_GAIN * np.hypot(error, ERROR_BY_BLUR * added_blur)
        return Widening(float(np.average(earlier[used], weights=weights)), float(np.exp(change)), float(error))

    return widening(sections.is_artery), widening(sections.is_vein)


def _half_depth_widths(profiles: np.ndarray, centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each vessel's full width at half of its depth below the retina, which is read at `edges` on each side.

    The light is taken as it is, not as its logarithm, because haze then changes only the depth.
    """
    x = ACROSS - centres

    def level_at(place: np.ndarray) -> np.ndarray:
        nearness = (1 - np.abs(x - place) / 2).clip(min=1e-9)
        return np.average(profiles, 1, nearness)[:, None]

    left, right = level_at(-edges), level_at(edges)
    background = left + (right - left) * (x + edges) / (2 * edges)
    depth = (background - profiles) * (np.abs(x) < edges)
    depth /= depth.max(1, keepdims=True).clip(min=1e-6)
    interpolation = (1 - np.abs(ACROSS[:, None] - FINE)).clip(min=0)
    fine = depth @ interpolation
    # The central light reflex is a dip between two peaks of depth, which is filled here.
    deepest_from_left = np.maximum.accumulate(fine, 1)
    deepest_from_right = np.maximum.accumulate(fine[:, ::-1], 1)[:, ::-1]
    without_reflex = np.minimum(deepest_from_left, deepest_from_right)
    inside = ((without_reflex - 0.5) / SOFTNESS + 0.5).clip(0, 1)
    return inside.sum(1) * (FINE[1] - FINE[0])


def _trimmed_mean(values: np.ndarray, weights: np.ndarray, places: np.ndarray) -> tuple[float, float]:
    """The weighted mean of the middle half, and its standard error, with neighbouring sections counted as one."""
    low, high = np.quantile(values, (TRIM, 1 - TRIM), weights=weights, method="inverted_cdf")
    is_middle = (values >= low) & (values <= high)
    clipped = values.clip(low, high)
    influence = weights * (clipped - np.average(clipped, weights=weights)) / weights.sum() / (1 - 2 * TRIM)
    neighbourhoods = np.unique(places // NEIGHBOURHOOD, axis=0, return_inverse=True)[1]
    error = max(np.linalg.norm(np.bincount(neighbourhoods, influence)), np.linalg.norm(influence))
    return float(np.average(values[is_middle], weights=weights[is_middle])), float(error)
