"""How much more blurred the later photograph is than the earlier one, on each cross-section.

On each section, the later profile is fitted with the earlier one, widened and blurred. Its contrast and its sloping
background are free, so haze and shadow don't count. One section can hardly tell widening from blur. Many together can,
because a blur adds the same to every vessel, thin or wide, while a widening grows with the vessel. So one model is
fitted to all sections: a widening for each kind of vessel, and a blur that varies smoothly with place and direction.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import map_coordinates

from retinaseg.visits.cross_sections import ACROSS, CrossSections
from retinaseg.visits.visit import SIZE

PASSES = 4
SMOOTHING = 3.0  # the variance of a blur that both profiles get, so that their finest detail doesn't count
GOOD_FIT = 0.9  # a correlation
WIDENING_SPREAD, BLUR_SPREAD = 0.015, 0.3  # how far one section differs from the model, apart from its noise
NOISE_GAIN = 4.0  # neighbouring samples of a smoothed profile share their noise
PRIOR = np.diag([1.0] * 3 + [1e-3] + [1.0] * 7)  # the precision of the model's terms. Only the mean blur is free.
FREQUENCIES = np.pi * np.arange(len(ACROSS)) / len(ACROSS)


@dataclass(frozen=True, eq=False)
class BlurDifference:
    """Each array has one value for each section."""

    variances: np.ndarray  # in square pixels. Negative where the earlier photograph is the more blurred.
    shifts: np.ndarray  # how far the later vessel lies from the earlier one, along `ACROSS`
    is_alike: np.ndarray  # whether the two profiles then have one shape


def blurred(profiles: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each row under a Gaussian blur of its own variance. `variances` is a column."""
    return np.asarray(idct(dct(profiles) * np.exp(-variances * FREQUENCIES**2 / 2)))


def blur_difference(sections: CrossSections) -> BlurDifference:
    """Fits the model by reweighted least squares, in which a section counts less the further it lies from the rest."""
    design = _design(sections)
    model = np.zeros(design.shape[2])
    shifts = np.zeros(len(design))
    for _ in range(PASSES):
        fit = _fit_each(sections, design @ model, shifts)
        shifts = (shifts + fit.shifts.clip(-1.5, 1.5)).clip(-5, 5)
        mahalanobis = np.einsum("ni,nij,nj->n", fit.steps, fit.precision, fit.steps)
        robust_weights = (fit.correlation > GOOD_FIT) / (1 + mahalanobis / (3 * np.median(mahalanobis) + 1e-9))
        weighted = design.transpose(0, 2, 1) @ fit.precision * robust_weights[:, None, None]
        gradient = (weighted @ fit.steps[..., None]).sum(0)[:, 0] - PRIOR @ model
        model = model + np.linalg.solve((weighted @ design).sum(0) + PRIOR, gradient)
    return BlurDifference((design @ model)[:, 1], shifts, fit.correlation > GOOD_FIT)


def _design(sections: CrossSections) -> np.ndarray:
    """Sections x (widening, blur) x the model's terms. The direction's terms are for astigmatism and for motion."""
    x, y = (2 * (sections.places - sections.places.mean(0)) / SIZE).T
    widening = np.column_stack([sections.is_artery, sections.is_vein, ~(sections.is_artery | sections.is_vein)])
    double_angles = 2 * sections.angles
    blur = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y, np.cos(double_angles), np.sin(double_angles)])
    return np.stack([np.hstack([widening, 0 * blur]), np.hstack([0 * widening, blur])], 1)


@dataclass(frozen=True, eq=False)
class _Fits:
    """How each section, on its own, would correct the model."""

    steps: np.ndarray  # of the widening and of the blur
    precision: np.ndarray  # the inverse of their covariance
    shifts: np.ndarray
    correlation: np.ndarray


def _fit_each(sections: CrossSections, expected: np.ndarray, shifts: np.ndarray) -> _Fits:
    """One Gauss-Newton step for each section, from the widening and the blur that the model expects there."""
    earlier = _derivatives(sections.earlier, -1, expected, shifts, sections.weights)
    later = _derivatives(sections.later, 1, expected, shifts, sections.weights)
    jacobian = (earlier + later) / 2
    difference = later[..., :1] - earlier[..., :1]
    transposed = jacobian.transpose(0, 2, 1)
    inverse = np.linalg.inv(transposed @ jacobian + np.diag([1e-6, 1e-6, 1e-4, 1e-6]))
    steps = inverse @ (transposed @ difference)

    misfit = ((difference - jacobian @ steps) ** 2).sum((1, 2))
    degrees_of_freedom = (sections.weights.sum(1) - 6).clip(min=1)
    noise = NOISE_GAIN * (misfit + np.median(misfit)) / 2 / degrees_of_freedom
    covariance = inverse[:, 2:, 2:] * noise[:, None, None] + np.diag([WIDENING_SPREAD**2, BLUR_SPREAD**2])
    correlation = (earlier[..., 0] * later[..., 0]).sum(1)
    return _Fits(steps[:, 2:, 0], np.linalg.inv(covariance), steps[:, 1, 0], correlation)


def _derivatives(
    profiles: np.ndarray, side: int, expected: np.ndarray, shifts: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Sections x places x 4: how one photograph's profiles change with contrast, a shift, a widening and a blur.

    The first of the four is also the profile itself, scaled to a length of 1. `side` is -1 for the earlier photograph
    and 1 for the later. Each takes half of the expected shift and widening, and the sharper one takes the blur.
    """
    widening, blur = expected.T[..., None]
    places = ACROSS * np.exp(side * widening / 2) + side * shifts[:, None] / 2 - ACROSS[0]
    rows = np.broadcast_to(np.arange(len(places))[:, None], places.shape)
    moved = map_coordinates(profiles, (rows, places), mode="nearest")
    variance = SMOOTHING + np.maximum(-side * blur, 0) * np.exp(side * widening)
    smooth = blurred(moved, variance)

    slope = np.gradient(smooth, axis=1)
    curvature = -idct(dct(smooth) * FREQUENCIES**2)
    root_weights = np.sqrt(weights)[..., None]
    derivatives = np.stack([smooth, -slope, -ACROSS * slope - variance * curvature, curvature / 2], 2) * root_weights
    # Take out whatever a level or sloping background could explain.
    background, _ = np.linalg.qr(root_weights * np.column_stack([np.ones_like(ACROSS), ACROSS]))
    derivatives -= background @ (background.transpose(0, 2, 1) @ derivatives)
    return derivatives / np.linalg.norm(derivatives[..., 0], axis=1).clip(min=1e-6)[:, None, None]
