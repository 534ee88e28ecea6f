"""A vessel's width from the photograph's brightness profile across it, to a fraction of a pixel.

The width of a mask follows the photograph's contrast and sharpness. So a model is fitted to the logarithm of the green
channel instead: a dark bar of any depth on a sloping background, under a Gaussian blur. Haze and shadow change only the
depth and the background. All vessels of a photograph share one blur, which is how it can be told from their widths.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import ndtr, softmax

from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.tracing.polylines import Layout
from retinaseg.measures.tracing.skeleton import Skeleton

ACROSS = np.arange(-24, 25, dtype=np.float32)  # a profile's samples, in pixels from the centre line
SECTION = 16  # a section of vessel has about this many points, whose profiles are averaged and fitted as one
WIDTHS = np.geomspace(1.5, 36, 64)
BLURS = np.linspace(0.6, 5.2, 24)
SHIFTS = np.linspace(-1, 1, 5)
ROUNDNESS = 0.12  # a vessel's own soft edge, as a blur over its width
BACKGROUND = 7  # pixels of retina that are fitted on each side of the vessel
GOOD_FIT = 0.9  # the least correlation between a profile and its best bar
MISFIT = 0.003  # the share of a profile's variance that no bar explains
EVIDENCE = 4  # half the number of independent samples in a profile
MASK_ERROR = 0.25  # the standard deviation of the logarithm of a mask's width from that of the true width
BATCH = 32  # sections are sampled and fitted this many at a time, which bounds the memory


@dataclass(frozen=True, eq=False)
class Calibres:
    """Each array has one row for each point that was measured."""

    widths: np.ndarray
    is_pair: np.ndarray  # whether an artery and a vein lie side by side here, and share one centre line
    artery_shares: np.ndarray  # of the width


def measure_calibres(skeleton: Skeleton, chosen: np.ndarray, is_near: np.ndarray, maps: VesselMaps) -> Calibres:
    """Measures at the points whose indices are `chosen`, which ascend. Without a picture, the mask's widths stand.

    The blur is estimated from the points that are marked `is_near`, since the wide vessels near the disc show it best.
    """
    sections = _sections(skeleton, chosen, is_near)
    starts = chosen[sections.first]
    is_clear = skeleton.is_clear[starts] & (sections.counts >= SECTION / 3)
    own_widths = sections.sums(skeleton.areas[chosen]) / sections.sums(skeleton.lengths[chosen]).clip(min=1)
    widths = np.where(is_clear, own_widths, skeleton.widths[skeleton.layout.owner[starts]]).clip(min=1)

    vessel, artery, green, black = _profiles(skeleton, chosen, sections, maps)
    inside = np.abs(ACROSS) <= widths[:, None] / 2 + 0.5

    def artery_share(part: np.ndarray) -> np.ndarray:
        return (artery * part).sum(1) / (vessel * part).sum(1).clip(min=1e-3)

    shares = artery_share(inside)
    is_pair = np.abs(artery_share(inside & (ACROSS < 0)) - artery_share(inside & (ACROSS > 0))) > 0.5
    if maps.picture is not None:
        other_vessels = vessel * (np.abs(ACROSS) > widths[:, None] / 2 + 2)
        near_another = maximum_filter1d(other_vessels, 7, 1) > 0.25
        is_usable = (inside | ~near_another) & (black < 0.01)
        blur = None
        is_single = is_clear & ~is_pair
        for zone in (is_near[sections.first], ~is_near[sections.first]):
            widths[zone], blur = _fitted_widths(green[zone], is_usable[zone], widths[zone], is_single[zone], blur)
    return Calibres(widths[sections.owner], is_pair[sections.owner], shares[sections.owner])


def _sections(skeleton: Skeleton, chosen: np.ndarray, is_near: np.ndarray) -> Layout:
    """Splits the chosen points into sections of about `SECTION` points.

    A section lies in one segment. Its points are all near the disc or all far, and all clear of the ends or all not.
    """
    has_gap = np.diff(chosen) > 1
    changes_segment = np.diff(skeleton.layout.owner[chosen]) > 0
    breaks = has_gap | changes_segment | np.diff(skeleton.is_clear[chosen]) | np.diff(is_near)
    runs = Layout(np.diff(np.flatnonzero(np.concatenate([[True], breaks, [True]]))))
    pieces = (runs.counts / SECTION).round().clip(min=1).astype(int)
    piece = runs.position * pieces[runs.owner] // runs.counts[runs.owner]
    return Layout(np.bincount(Layout(pieces).first[runs.owner] + piece))


def _profiles(skeleton: Skeleton, chosen: np.ndarray, sections: Layout, maps: VesselMaps) -> np.ndarray:
    """Each section's mean profile in four layers: the vessel mask, the artery mask, green, and where green is 0."""
    ahead = skeleton.layout.difference(skeleton.points, 2)[chosen]
    normal = ahead[:, ::-1] * (1, -1) / np.hypot(*ahead.T).clip(min=1e-9)[:, None]
    assert maps.artery is not None
    green = np.zeros(maps.vessel.shape, np.uint8) if maps.picture is None else cv2.extractChannel(maps.picture, 1)
    layers = (maps.vessel, maps.vessel & maps.artery, green, green == 0)
    places = skeleton.points[chosen]
    corner = (places.min(0) - ACROSS[-1] - 2).clip(min=0).astype(int)
    left, top = corner
    right, bottom = (places.max(0) + ACROSS[-1] + 3).astype(int)
    source = cv2.merge([layer[top:bottom, left:right].view(np.uint8) for layer in layers]).astype(np.float32)
    places = (places - corner).astype(np.float32)
    normal = normal.astype(np.float32)
    sums = []
    for start in range(0, len(sections.counts), BATCH):
        first = sections.first[start : start + BATCH]
        last = sections.last[start : start + BATCH]
        rows = slice(first[0], last[-1] + 1)
        x, y = (places[rows, axis, None] + normal[rows, axis, None] * ACROSS for axis in (0, 1))
        sums.append(np.add.reduceat(cv2.remap(source, x, y, cv2.INTER_LINEAR), first - first[0]))
    return np.moveaxis(np.concatenate(sums), 2, 0) / sections.counts[:, None]


def _fitted_widths(
    green: np.ndarray, is_usable: np.ndarray, mask_widths: np.ndarray, is_tried: np.ndarray, blur: float | None
) -> tuple[np.ndarray, float | None]:
    """Fits the sections, with the mask's widths as the prior. Returns the widths and the blur, which may be given.

    A section that no bar fits keeps the mask's width, times the mean correction of the sections that were fitted.
    """
    reach = mask_widths[:, None] / 2 + BACKGROUND
    taper = ((reach - np.abs(ACROSS)) / 4 + 0.5).clip(0, 1)  # falls from 1 to 0 over four pixels around the reach
    weights = is_usable * taper + 1e-6
    tried = np.flatnonzero(is_tried)
    blurs = BLURS if blur is None else np.array([blur])
    bars = _bars_of_every_blur() if blur is None else _bars(blurs)
    fitted = []
    by_blur = []
    evidence = np.zeros(len(blurs))
    for start in range(0, len(tried), BATCH):
        batch = tried[start : start + BATCH]
        fits = _correlations(-np.log1p(green[batch]), weights[batch], *bars).clip(0, 1)
        is_good = fits.max((1, 2)) > GOOD_FIT
        prior = np.exp(-(np.log(WIDTHS / mask_widths[batch[is_good], None, None]) ** 2) / (2 * MASK_ERROR**2))
        posterior = prior * (1 - fits[is_good] ** 2 + MISFIT) ** -EVIDENCE  # by section, blur and width
        fitted += batch[is_good].tolist()
        by_blur.append(posterior @ WIDTHS / posterior.sum(2))
        evidence += np.log(posterior.sum(2)).sum(0)
    if not fitted:
        return mask_widths, blur
    found = np.concatenate(by_blur) @ softmax(evidence)
    correction = np.exp(np.average(np.log(found / mask_widths[fitted]), weights=mask_widths[fitted] ** 2))
    widths = mask_widths * correction
    widths[fitted] = found
    return widths, float(blurs @ softmax(evidence))


def _bars(blurs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The model's profile for each shift, blur and width, as the columns of a matrix; and the square of that matrix."""
    x, shift, blur, width = np.ix_(ACROSS, SHIFTS, blurs, WIDTHS)
    edge = np.hypot(blur, ROUNDNESS * width)
    bars = ndtr((x - shift + width / 2) / edge) - ndtr((x - shift - width / 2) / edge)
    bars = bars.reshape(len(ACROSS), -1).round(6).astype(np.float32)  # rounded, because subnormal numbers are slow
    return bars, bars**2


@cache
def _bars_of_every_blur() -> tuple[np.ndarray, np.ndarray]:
    return _bars(BLURS)


def _correlations(darkness: np.ndarray, weights: np.ndarray, bars: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The weighted correlation of each profile with the bar of each blur and width, at the bar's best shift.

    The background's level and slope are first projected out of both the profile and the bar.
    """

    def total(values: np.ndarray) -> np.ndarray:
        return (weights * values).sum(1, keepdims=True)

    level = total(np.ones(1)) ** -0.5
    slope = ACROSS - total(ACROSS) * level**2
    slope /= np.sqrt(total(slope**2))
    rest = darkness - level * total(level * darkness) - slope * total(slope * darkness)
    rest /= np.sqrt(total(rest**2) + 1e-12)

    on_level, on_slope, on_rest = ((weights * part).astype(np.float32) @ bars for part in (level, slope, rest))
    variance = weights.astype(np.float32) @ squares
    variance -= np.square(on_level, out=on_level)  # in place, because these arrays are the bulk of the work
    variance -= np.square(on_slope, out=on_slope)
    on_rest /= np.sqrt(variance.clip(1e-4, None, variance), out=variance)
    return on_rest.reshape(len(rest), len(SHIFTS), -1, len(WIDTHS)).max(1)
