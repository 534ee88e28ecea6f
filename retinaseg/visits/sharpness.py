"""How much more blurred the later photograph is than the earlier one, on each stretch of vessel.

On each stretch, the later profile is fitted with the earlier one, widened and blurred. Its contrast and its sloping
ground are free, so haze and shadow don't count. One stretch can hardly tell widening from blur. Many together can,
because a blur adds the same to every vessel, thin or wide, while a widening grows with the vessel. So one model is
fitted to all stretches: a widening for each kind of vessel, and a blur that varies smoothly with place and direction.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import map_coordinates

from retinaseg.visits.stretches import ACROSS, Stretches
from retinaseg.visits.visit import SIZE

PASSES = 4
SMOOTHING = 3.0  # the variance of a blur that both profiles get, so that their finest detail doesn't count
GOOD_FIT = 0.9  # a correlation
WIDENING_SPREAD, BLUR_SPREAD = 0.015, 0.3  # how far one stretch differs from the model, apart from its noise
NOISE_GAIN = 4.0  # neighbouring samples of a smoothed profile share their noise
PRIOR = np.diag([1.0] * 3 + [1e-3] + [1.0] * 7)  # the precision of the model's terms. Only the mean blur is free.
FREQUENCIES = np.pi * np.arange(len(ACROSS)) / len(ACROSS)


@dataclass(frozen=True, eq=False)
class BlurDifference:
    """Each array has one value for each stretch."""

    variances: np.ndarray  # in square pixels. Negative where the earlier photograph is the more blurred.
    shifts: np.ndarray  # how far the later vessel lies from the earlier one, along `ACROSS`
    is_alike: np.ndarray  # whether the two profiles then have one shape


def blurred(profiles: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each row under a Gaussian blur of its own variance. `variances` is a column."""
    return np.asarray(idct(dct(profiles) * np.exp(-variances * FREQUENCIES**2 / 2)))


def blur_difference(stretches: Stretches) -> BlurDifference:
    design = _design(stretches)
    model, shifts = np.zeros(design.shape[2]), np.zeros(len(design))
    for _ in range(PASSES):
        fit = _fit_each(stretches, design @ model, shifts)
        shifts = (shifts + fit.shifts.clip(-1.5, 1.5)).clip(-5, 5)
        surprise = np.einsum("ni,nij,nj->n", fit.steps, fit.precision, fit.steps)
        trust = (fit.correlation > GOOD_FIT) / (1 + surprise / (3 * np.median(surprise) + 1e-9))
        weighted = design.transpose(0, 2, 1) @ fit.precision * trust[:, None, None]
        pull = (weighted @ fit.steps[..., None]).sum(0)[:, 0] - PRIOR @ model
        model = model + np.linalg.solve((weighted @ design).sum(0) + PRIOR, pull)
    return BlurDifference((design @ model)[:, 1], shifts, fit.correlation > GOOD_FIT)


def _design(stretches: Stretches) -> np.ndarray:
    """Stretches x (widening, blur) x the model's terms. The direction's terms are for astigmatism and for motion."""
    x, y = (2 * (stretches.places - stretches.places.mean(0)) / SIZE).T
    widening = np.column_stack([stretches.is_artery, stretches.is_vein, ~(stretches.is_artery | stretches.is_vein)])
    turn = 2 * stretches.angles
    blur = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y, np.cos(turn), np.sin(turn)])
    return np.stack([np.hstack([widening, 0 * blur]), np.hstack([0 * widening, blur])], 1)


@dataclass(frozen=True, eq=False)
class _Fits:
    """How each stretch, on its own, would correct the model."""

    steps: np.ndarray  # of the widening and of the blur
    precision: np.ndarray  # the inverse of their covariance
    shifts: np.ndarray
    correlation: np.ndarray


def _fit_each(stretches: Stretches, expected: np.ndarray, shifts: np.ndarray) -> _Fits:
    """One Gauss-Newton step. The two profiles meet halfway, and the sharper one is blurred."""
    (widening, blur), root = expected.T[..., None], np.sqrt(stretches.weights)
    ground = np.linalg.qr(root[..., None] * np.column_stack([np.ones_like(ACROSS), ACROSS]))[0]
    parts = []
    for profiles, side in ((stretches.earlier, -1), (stretches.later, 1)):
        places = ACROSS * np.exp(side * widening / 2) + side * shifts[:, None] / 2 - ACROSS[0]
        rows = np.broadcast_to(np.arange(len(places))[:, None], places.shape)
        moved = map_coordinates(profiles, (rows, places), mode="nearest")
        variance = SMOOTHING + np.maximum(-side * blur, 0) * np.exp(side * widening)
        smooth = blurred(moved, variance)
        slope, curvature = np.gradient(smooth, axis=1), -idct(dct(smooth) * FREQUENCIES**2)
        effects = np.stack([smooth, -slope, -ACROSS * slope - variance * curvature, curvature / 2], 2) * root[..., None]
        effects -= ground @ (ground.transpose(0, 2, 1) @ effects)
        parts.append(effects / np.linalg.norm(effects[..., 0], axis=1).clip(min=1e-6)[:, None, None])

    # The columns are the effects of contrast, of a shift, of a widening and of a blur.
    effects, difference = (parts[0] + parts[1]) / 2, parts[1][..., :1] - parts[0][..., :1]
    inverse = np.linalg.inv(effects.transpose(0, 2, 1) @ effects + np.diag([1e-6, 1e-6, 1e-4, 1e-6]))
    steps = inverse @ (effects.transpose(0, 2, 1) @ difference)
    misfit = ((difference - effects @ steps) ** 2).sum((1, 2))
    noise = NOISE_GAIN * (misfit + np.median(misfit)) / 2 / (stretches.weights.sum(1) - 6).clip(min=1)
    covariance = inverse[:, 2:, 2:] * noise[:, None, None] + np.diag([WIDENING_SPREAD**2, BLUR_SPREAD**2])
    correlation = (parts[0][..., 0] * parts[1][..., 0]).sum(1)
    return _Fits(steps[:, 2:, 0], np.linalg.inv(covariance), steps[:, 1, 0], correlation)
