"""A vessel's width from the picture's profile across it, finer than a pixel.

A mask's width follows the picture's contrast and sharpness. So the logarithm of the green light is fitted with a dark
bar of any depth, on a sloping ground, under a Gaussian blur. Haze and shadow change only the depth and the ground. The
blur is one for all vessels, which is what tells it from their widths.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import logsumexp, ndtr, softmax

from retinaseg.measures.lines import Lines
from retinaseg.measures.polylines import Layout

ACROSS = np.arange(-24, 25, dtype=np.float32)  # pixels from the centre line
REMAP_ROWS = 32000  # OpenCV takes no more at once
STRETCH = 16  # points, whose profiles are averaged
WIDTHS, BLURS, SHIFTS = np.geomspace(1.5, 36, 64), np.linspace(0.6, 5.2, 24), np.linspace(-1, 1, 5)
ROUNDNESS = 0.12  # a vessel's own soft edge, as a blur over its width
GROUND = 7  # pixels of retina that are fitted on each side
GOOD_FIT = 0.9  # a correlation
MISFIT = 0.003  # the share of a profile's variance that no bar explains
EVIDENCE = 4  # half the independent samples in a profile
MASK_DOUBT = 0.25  # the deviation of the logarithm of a mask's width from the true one


@dataclass(frozen=True, eq=False)
class Calibres:
    """For each point. Where an artery and a vein touch along their length, the skeleton has one line for both."""

    widths: np.ndarray
    shares: np.ndarray  # of the width that is artery
    is_pair: np.ndarray


@cache
def _bars() -> np.ndarray:
    """The profile of each blur, width and shift."""
    blur, width, shift, x = np.ix_(BLURS, WIDTHS, SHIFTS, ACROSS)
    edge = np.hypot(blur, ROUNDNESS * width)
    bars = ndtr((x - shift + width / 2) / edge) - ndtr((x - shift - width / 2) / edge)
    return bars.reshape(-1, len(ACROSS)).round(6).astype(np.float32)  # rounded: subnormal numbers are slow


def _correlations(darkness: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each profile with the bar of each blur and width at its best shift, once the sloping ground is taken out."""

    def total(values: np.ndarray) -> np.ndarray:
        return (weights * values).sum(1, keepdims=True)

    def with_bars(values: np.ndarray, power: int = 1) -> np.ndarray:
        return (weights * values).astype(np.float32) @ _bars().T ** power

    level = total(np.ones(1)) ** -0.5
    slope = ACROSS - total(ACROSS) * level**2
    slope /= np.sqrt(total(slope**2))
    rest = darkness - level * total(level * darkness) - slope * total(slope * darkness)
    spread = with_bars(np.ones(1), 2) - with_bars(level) ** 2 - with_bars(slope) ** 2
    found = with_bars(rest / np.sqrt(total(rest**2) + 1e-12)) / np.sqrt(spread.clip(min=1e-4))
    return np.maximum.reduce([found[:, k :: len(SHIFTS)] for k in range(len(SHIFTS))]).reshape(
        len(rest), len(BLURS), -1
    )


def _fitted(light: np.ndarray, is_free: np.ndarray, drawn: np.ndarray, is_alone: np.ndarray) -> np.ndarray:
    """`drawn` is the mask's widths. They stand where no bar fits, scaled as the others had to be."""
    weights = is_free * ((drawn[:, None] / 2 + GROUND - np.abs(ACROSS)) / 4 + 0.5).clip(0, 1) + 1e-6
    fits = _correlations(-np.log1p(light), weights).clip(0, 1)
    if not (is_good := is_alone & (fits.max((1, 2)) > GOOD_FIT)).any():
        return drawn
    prior = -(np.log(WIDTHS / drawn[is_good, None, None]) ** 2) / (2 * MASK_DOUBT**2)
    belief = prior - EVIDENCE * np.log(1 - fits[is_good] ** 2 + MISFIT)  # a logarithm, by stretch, blur and width
    found = softmax(belief, 2) @ WIDTHS @ softmax(logsumexp(belief, 2).sum(0))
    widths = drawn * np.exp(np.average(np.log(found / drawn[is_good]), weights=drawn[is_good] ** 2))
    widths[is_good] = found
    return widths


def calibres(
    lines: Lines, chosen: np.ndarray, vessel: np.ndarray, artery: np.ndarray, green: np.ndarray | None
) -> Calibres:
    """At the points whose indices are `chosen`, in order: at least one. Without `green`, the mask's widths."""
    owner, clear = lines.layout.owner[chosen], lines.clear[chosen]
    breaks = (np.diff(chosen) > 1) | (np.diff(owner) > 0) | np.diff(clear)
    runs = Layout(np.diff(np.flatnonzero(np.concatenate([[True], breaks, [True]]))))
    pieces = (runs.counts / STRETCH).round().clip(min=1).astype(int)
    stretches = Layout(
        np.bincount(Layout(pieces).first[runs.owner] + runs.place * pieces[runs.owner] // runs.counts[runs.owner])
    )

    ahead = lines.layout.span(lines.points, 2)[chosen]
    normal = ahead[:, ::-1] * (1, -1) / np.hypot(*ahead.T).clip(min=1e-9)[:, None]
    x, y = (lines.points[chosen].T[..., None] + normal.T[..., None] * ACROSS).astype(np.float32)

    def profiles(picture: np.ndarray) -> np.ndarray:
        source, batches = picture.astype(np.float32), (slice(k, k + REMAP_ROWS) for k in range(0, len(x), REMAP_ROWS))
        samples = np.concatenate([cv2.remap(source, x[rows], y[rows], cv2.INTER_LINEAR) for rows in batches])
        return np.add.reduceat(samples, stretches.first) / stretches.counts[:, None]

    is_clear = clear[stretches.first] & (stretches.counts >= STRETCH / 3)
    own = stretches.sums(lines.areas[chosen]) / stretches.sums(lines.steps[chosen]).clip(min=1)
    widths = np.where(is_clear, own, lines.widths[owner[stretches.first]]).clip(min=1)
    inside, mask, red = np.abs(ACROSS) <= widths[:, None] / 2 + 0.5, profiles(vessel), profiles(vessel & artery)
    left, right, shares = (
        (red * part).sum(1) / (mask * part).sum(1).clip(min=1e-3)
        for part in (inside & (ACROSS < 0), inside & (ACROSS > 0), inside)
    )
    is_pair = np.abs(left - right) > 0.5
    if green is not None:
        others = maximum_filter1d(mask * (np.abs(ACROSS) > widths[:, None] / 2 + 2), 7, 1) > 0.25
        is_free = (inside | ~others) & (profiles(green == 0) < 0.01)
        widths = _fitted(profiles(green), is_free, widths, is_clear & ~is_pair)
    return Calibres(widths[stretches.owner], shares[stretches.owner], is_pair[stretches.owner])
