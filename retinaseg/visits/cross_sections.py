"""Cross-sections of the same vessels in two aligned photographs.

The vessels are cut into short pieces. A piece's cross-section is its brightness profile across the vessel, averaged
along the piece.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from retinaseg.measures.tracing.skeleton import Skeleton, trace
from retinaseg.visits.quadratic import Quadratic
from retinaseg.visits.visit import View, sample

ACROSS = np.arange(-22.0, 23.0)  # pixels from the centre line
LENGTH = 16  # points of the centre line that make one piece
MOST_PIECES = 600  # the widest are kept
THINNEST, WIDE = 3.0, 5.5  # pixels. The pieces between the two only help to find the difference in blur.
BACKGROUND = 6  # pixels of retina that count on each side of the vessel
EDGE = 9  # pixels from the field's edge, within which nothing counts
SATURATED = 250  # a level at which the sensor has lost the profile


@dataclass(frozen=True, eq=False)
class CrossSections:
    """Each array has one row for each piece of vessel. Lengths and places are those of the earlier view."""

    places: np.ndarray
    angles: np.ndarray
    widths: np.ndarray  # of the earlier mask
    is_artery: np.ndarray  # wide, and an artery in both masks
    is_vein: np.ndarray
    earlier: np.ndarray  # the green light at each place in `ACROSS`
    later: np.ndarray
    weights: np.ndarray  # 1 on the vessel and the retina beside it, and 0 further out and on other vessels


def matched_cross_sections(earlier: View, later: View, transform: Quadratic) -> CrossSections:
    """The cross-sections that can be read in both views. `transform` maps the earlier view to the later one."""
    skeleton = trace(earlier.vessel > 127)
    pieces = _pieces(skeleton)
    widths = skeleton.areas[pieces].sum(1) / skeleton.lengths[pieces].sum(1).clip(min=1)
    count = min(MOST_PIECES, np.count_nonzero(widths >= THINNEST))
    widest = np.argsort(-widths, kind="stable")[:count]
    pieces = pieces[widest]
    widths = widths[widest]
    if not count:
        no_flags = np.zeros(0, bool)
        no_profiles = np.zeros((0, len(ACROSS)))
        return CrossSections(np.zeros((0, 2)), widths, widths, no_flags, no_flags, *[no_profiles] * 3)

    centres = skeleton.points[pieces] + 0.5
    tangents = skeleton.layout.difference(skeleton.points, 3)[pieces]
    normals = tangents[..., ::-1] * (1, -1) / np.linalg.norm(tangents, axis=2, keepdims=True).clip(min=1e-9)
    first = _Profiles(earlier, centres, normals, widths)
    later_normals = (transform(centres + normals) - transform(centres - normals)) / 2
    second = _Profiles(later, transform(centres), later_normals, widths)

    half_widths = widths[:, None] / 2
    window = ((half_widths + BACKGROUND - np.abs(ACROSS)) / 4 + 0.5).clip(0, 1)
    weights = window * first.is_free * second.is_free
    background_left = (weights * (-half_widths > ACROSS)).sum(1)
    background_right = (weights * (half_widths < ACROSS)).sum(1)
    used = (np.minimum(background_left, background_right) >= 2) & first.is_readable & second.is_readable

    chord = centres[:, -1] - centres[:, 0]
    is_wide = widths >= WIDE
    is_artery = is_wide & (np.minimum(first.artery_share, second.artery_share) > 0.7)
    is_vein = is_wide & (np.maximum(first.artery_share, second.artery_share) < 0.3)
    return CrossSections(
        places=centres.mean(1)[used],
        angles=np.arctan2(chord[:, 1], chord[:, 0])[used],
        widths=widths[used],
        is_artery=is_artery[used],
        is_vein=is_vein[used],
        earlier=first.green[used],
        later=second.green[used],
        weights=weights[used],
    )


def _pieces(skeleton: Skeleton) -> np.ndarray:
    """The indices of each piece's points. A piece lies within one segment, clear of its branch points."""
    clear = np.flatnonzero(skeleton.is_clear)
    is_break = (np.diff(clear) > 1) | (np.diff(skeleton.layout.owner[clear]) > 0)
    starts = []
    for run in np.split(clear, np.flatnonzero(is_break) + 1):
        count, spare = divmod(len(run), LENGTH)
        starts.append(run[spare // 2 :: LENGTH][:count])
    return np.concatenate(starts)[:, None] + np.arange(LENGTH)


class _Profiles:
    """One view's values across each piece, averaged along it."""

    def __init__(self, view: View, centres: np.ndarray, normals: np.ndarray, widths: np.ndarray) -> None:
        origins = centres.reshape(-1, 1, 2).astype(np.float32)
        directions = normals.reshape(-1, 1, 2).astype(np.float32)
        places = origins + directions * ACROSS[:, None].astype(np.float32)

        def profiles(picture: np.ndarray) -> np.ndarray:
            return sample(picture, places).reshape(len(widths), LENGTH, -1).mean(1)

        self.green = profiles(view.green.astype(np.float32))
        vessel = profiles(view.vessel)
        artery = profiles(view.artery)
        in_field = profiles(cv2.erode(view.inside, np.ones((EDGE, EDGE), np.uint8))) > 254

        beyond_edge = np.abs(ACROSS) - widths[:, None] / 2  # pixels outside the piece's own vessel
        own = beyond_edge <= 0.5
        near = beyond_edge <= BACKGROUND + EDGE / 2
        by_other_vessels = maximum_filter1d(vessel * (beyond_edge > 3), 7, 1) > 64
        self.is_free = own | ~by_other_vessels
        self.artery_share = (artery * own).sum(1) / (vessel * own).sum(1).clip(min=1)

        is_found = (vessel * own).max(1) > 127
        is_in_field = (in_field | ~near).all(1)
        is_saturated = (self.green * near).max(1) >= SATURATED
        self.is_readable = is_found & is_in_field & ~is_saturated
