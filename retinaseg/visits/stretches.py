"""The same short stretches of vessel in two aligned photographs, each with its brightness profile across the vessel."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from retinaseg.measures.tracing.skeleton import Skeleton, trace
from retinaseg.visits.quadratic import Quadratic
from retinaseg.visits.visit import View, sample

ACROSS = np.arange(-22.0, 23.0)  # pixels from the centre line
LENGTH = 16  # points of the centre line that make one stretch
MOST_STRETCHES = 600  # the widest are kept
THINNEST, WIDE = 3.0, 5.5  # pixels. The stretches between the two only help to find the difference in blur.
GROUND = 6  # pixels of retina that count on each side of the vessel
EDGE = 9  # pixels from the field's edge, within which nothing counts
BURNT = 250  # a level at which the sensor has lost the profile


@dataclass(frozen=True, eq=False)
class Stretches:
    """Each array has one row for each stretch. Lengths and places are those of the earlier view."""

    places: np.ndarray
    angles: np.ndarray
    widths: np.ndarray  # of the earlier mask
    is_artery: np.ndarray  # wide, and an artery in both masks
    is_vein: np.ndarray
    earlier: np.ndarray  # the green light at each place in `ACROSS`
    later: np.ndarray
    weights: np.ndarray  # 1 on the vessel and the retina beside it, and 0 further out and on other vessels


def matched_stretches(earlier: View, later: View, transform: Quadratic) -> Stretches:
    skeleton = trace(earlier.vessel > 127)
    points = _divided(skeleton)
    widths = skeleton.areas[points].sum(1) / skeleton.lengths[points].sum(1).clip(min=1)
    chosen = np.argsort(-widths, kind="stable")[: min(MOST_STRETCHES, np.count_nonzero(widths >= THINNEST))]
    points, widths = points[chosen], widths[chosen]
    if not len(points):
        nothing, profiles = np.zeros(0, bool), np.zeros((0, len(ACROSS)))
        return Stretches(np.zeros((0, 2)), widths, widths, nothing, nothing, profiles, profiles, profiles)

    centres, ahead = skeleton.points[points] + 0.5, skeleton.layout.difference(skeleton.points, 3)[points]
    normals = ahead[..., ::-1] * (1, -1) / np.linalg.norm(ahead, axis=2, keepdims=True).clip(min=1e-9)
    first = _Profiles(earlier, centres, normals, widths)
    later_normals = (transform(centres + normals) - transform(centres - normals)) / 2
    second = _Profiles(later, transform(centres), later_normals, widths)

    window = ((widths[:, None] / 2 + GROUND - np.abs(ACROSS)) / 4 + 0.5).clip(0, 1)
    weights = window * first.is_free * second.is_free
    beside = np.abs(ACROSS) > widths[:, None] / 2
    has_ground = np.minimum(*((weights * beside * side).sum(1) for side in (ACROSS < 0, ACROSS > 0))) >= 2
    used = has_ground & first.is_readable & second.is_readable
    chord, is_wide = centres[:, -1] - centres[:, 0], widths[used] >= WIDE
    return Stretches(
        centres.mean(1)[used],
        np.arctan2(chord[:, 1], chord[:, 0])[used],
        widths[used],
        (np.minimum(first.artery_share, second.artery_share) > 0.7)[used] & is_wide,
        (np.maximum(first.artery_share, second.artery_share) < 0.3)[used] & is_wide,
        first.green[used],
        second.green[used],
        weights[used],
    )


def _divided(skeleton: Skeleton) -> np.ndarray:
    """The indices of each stretch's points. A stretch lies within one segment, clear of its branch points."""
    clear = np.flatnonzero(skeleton.is_clear)
    runs = np.split(clear, np.flatnonzero((np.diff(clear) > 1) | (np.diff(skeleton.layout.owner[clear]) > 0)) + 1)
    starts = [run[len(run) % LENGTH // 2 :: LENGTH][: len(run) // LENGTH] for run in runs]
    return np.concatenate(starts)[:, None] + np.arange(LENGTH)


class _Profiles:
    """One view's values across each stretch, averaged along it."""

    def __init__(self, view: View, centres: np.ndarray, normals: np.ndarray, widths: np.ndarray) -> None:
        flat, across = (values.reshape(-1, 1, 2).astype(np.float32) for values in (centres, normals))
        places = flat + across * ACROSS[:, None].astype(np.float32)

        def profiles(picture: np.ndarray) -> np.ndarray:
            return sample(picture, places).reshape(len(widths), LENGTH, -1).mean(1)

        self.green, vessel, artery = map(profiles, (view.green.astype(np.float32), view.vessel, view.artery))
        in_field = profiles(cv2.erode(view.inside, np.ones((EDGE, EDGE), np.uint8))) > 254
        own = np.abs(ACROSS) <= widths[:, None] / 2 + 0.5
        others = maximum_filter1d(vessel * (np.abs(ACROSS) > widths[:, None] / 2 + 3), 7, 1) > 64
        near = np.abs(ACROSS) <= widths[:, None] / 2 + GROUND + EDGE / 2
        self.is_free = own | ~others
        self.artery_share = (artery * own).sum(1) / (vessel * own).sum(1).clip(min=1)
        is_found = (vessel * own).max(1) > 127
        self.is_readable = is_found & (in_field | ~near).all(1) & ((self.green * near).max(1) < BURNT)
