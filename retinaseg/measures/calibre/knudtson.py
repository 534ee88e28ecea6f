"""CRAE and CRVE: the central retinal artery and vein equivalents (Knudtson et al. 2003).

Distances are in disc diameters from the disc's centre.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.calibre.profiles import measure_calibres
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.regions import RINGS
from retinaseg.measures.tracing.skeleton import Skeleton

ARTERY = 0.88  # Knudtson's branching coefficients
VEIN = 0.95
MOST_VESSELS = 6
CIRCLES = 11  # evenly spaced across a ring
REACH = 0.25  # a vessel's width is averaged up to this far on each side of a circle
NEAREST_EXIT = 0.7  # nearer to the disc than this, the vessels are too tangled to measure
LEAST_IN_VIEW = 0.7  # of a ring's middle circle. With less, two photographs of one eye no longer agree.
FIELD_MARGIN = 12  # pixels: a centre line stops up to this far short of the field's edge
JUNCTION_WEIGHT = 0.01  # of a width that was taken within a junction, against 1 for one that is clear of it


@dataclass(frozen=True)
class Ring:
    """Where an equivalent is measured, and from how many vessels."""

    radii: tuple[float, float]
    most_vessels: int = MOST_VESSELS
    fewest_vessels: int = 4
    is_temporal: bool = False  # only the half that faces the fovea counts


EQUIVALENT_RINGS = {
    "ring_near": Ring(RINGS["ring_near"]),
    "ring_wide": Ring(RINGS["ring_wide"]),
    "ring_temporal": Ring(RINGS["ring_near"], most_vessels=2, fewest_vessels=2, is_temporal=True),
}


@dataclass(frozen=True, eq=False)
class Crossings:
    """The vessels of one kind that cross one circle of a ring, widest first."""

    ring: Ring
    radius: float
    segments: np.ndarray
    widths: np.ndarray
    coefficient: float

    @property
    def used_widths(self) -> np.ndarray:
        return self.widths[: self.ring.most_vessels]

    @property
    def are_enough(self) -> bool:
        return len(self.widths) >= self.ring.fewest_vessels

    @property
    def equivalent(self) -> float:
        return equivalent(self.used_widths.tolist(), self.coefficient) if len(self.widths) else 0


def equivalent(widths: Sequence[float], coefficient: float) -> float:
    """Pairs the widest vessel with the narrowest, carrying an odd one over, until a single trunk is left."""
    row = sorted(widths)
    while len(row) > 1:
        pairs = len(row) // 2
        joined = [coefficient * math.hypot(row[k], row[-1 - k]) for k in range(pairs)]
        row = sorted(joined + row[pairs : len(row) - pairs])
    return row[0]


def disc_distances(points: np.ndarray, disc: Circle) -> np.ndarray:
    return np.hypot(*(points + 0.5 - (disc.x, disc.y)).T) / disc.diameter


def share_in_view(ring: Ring, maps: VesselMaps, disc: Circle) -> float:
    """The share of the ring's middle circle that lies in the field. For a temporal ring, it is that of its half."""
    points = Circle(disc.x, disc.y, sum(ring.radii) * disc.diameter).outline(360)
    if ring.is_temporal:
        points = points[_towards_fovea(points, maps) > 0]
    x, y = np.floor(points).astype(int).T
    height, width = maps.field.shape
    in_frame = (x >= 0) & (y >= 0) & (x < width) & (y < height)
    return np.count_nonzero(maps.field[y[in_frame], x[in_frame]]) / len(points)


def _towards_fovea(points: np.ndarray, maps: VesselMaps) -> np.ndarray:
    """How far each point lies along the line from the disc's centre to the fovea. It is 0 without a fovea."""
    return maps.axis.from_disc(points)[0] if maps.axis else np.zeros(len(points))


def find_crossings(skeleton: Skeleton, maps: VesselMaps, disc: Circle) -> dict[str, tuple[Crossings, Crossings]]:
    """For each ring, the arteries and the veins of the circle that has the median equivalent of that kind.

    There is no temporal ring without a fovea.
    """
    samples = _WidthSamples(skeleton, maps, disc)
    found = {}
    for name, ring in EQUIVALENT_RINGS.items():
        if ring.is_temporal and not maps.axis:
            continue
        circles = [samples.crossings(ring, radius) for radius in np.linspace(*ring.radii, CIRCLES)]
        arteries, veins = zip(*circles, strict=True)
        found[name] = _median_circle(arteries), _median_circle(veins)
    return found


class _WidthSamples:
    """The vessels' widths at each point of their centre lines around the disc."""

    def __init__(self, skeleton: Skeleton, maps: VesselMaps, disc: Circle) -> None:
        self._is_artery = skeleton.is_artery
        distances = disc_distances(skeleton.points, disc)
        points = np.flatnonzero((distances > NEAREST_EXIT - 0.1) & (distances < RINGS["ring_wide"][1] + REACH))
        # These have one row for each of those points.
        self._segment_of_point = skeleton.layout.owner[points]
        self._distances = distances[points]
        if not len(points):
            return
        self._weights = np.where(skeleton.is_clear[points], 1, JUNCTION_WEIGHT)
        self._towards_fovea = _towards_fovea(skeleton.points[points] + 0.5, maps)
        self._calibres = measure_calibres(skeleton, points, self._distances < RINGS["ring_near"][1] + REACH, maps)
        # These have one row for each segment.
        self._nearest = np.minimum.reduceat(distances, skeleton.layout.first)
        self._farthest = np.maximum.reduceat(distances, skeleton.layout.first)
        self._leaves_field = _leaves_the_field(skeleton, distances, maps.field)

    def crossings(self, ring: Ring, radius: float) -> tuple[Crossings, Crossings]:
        """The arteries and the veins that cross the circle of this radius.

        A circle cuts each path out of the disc once, so either a trunk or its branches count, never both. A vessel
        that leaves the field before it reaches the circle is measured where it leaves.
        """
        segments = np.zeros(0, int)
        widths = artery_shares = np.zeros(0)
        if len(self._segment_of_point):
            segments, widths, artery_shares = self._widths_at(radius, ring.is_temporal)
        arteries = _widest_first(ring, radius, segments, widths * artery_shares, ARTERY)
        veins = _widest_first(ring, radius, segments, widths * (1 - artery_shares), VEIN)
        return arteries, veins

    def _widths_at(self, radius: float, is_temporal: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The segments that cross the circle, the mean width of each near it, and the artery's share of that width.

        With `is_temporal`, only the segments on the fovea's side of the disc are returned.
        """
        segment_crosses = (self._nearest < radius) & ((radius <= self._farthest) | self._leaves_field)
        measured_at = np.minimum(radius, self._farthest)  # a segment that leaves the field is measured where it leaves
        point_is_near = np.abs(self._distances - measured_at[self._segment_of_point]) < REACH
        used = np.flatnonzero(segment_crosses[self._segment_of_point] & point_is_near)
        segments, row_of_point = np.unique(self._segment_of_point[used], return_inverse=True)
        weights = self._weights[used]

        def mean_by_segment(values: np.ndarray) -> np.ndarray:
            """From a value for each point to a weighted mean for each of `segments`."""
            return np.bincount(row_of_point, values[used] * weights) / np.bincount(row_of_point, weights)

        calibres = self._calibres
        widths = mean_by_segment(calibres.widths)
        # Where an artery and a vein touch, one segment holds both, and its width is divided between them.
        paired_part = mean_by_segment(calibres.is_pair)
        divisor = paired_part.clip(min=0.5)  # never zero. Where it is clipped, the quotient is not used.
        share_if_paired = mean_by_segment(calibres.is_pair * calibres.artery_shares) / divisor
        artery_shares = np.where(paired_part > 0.5, share_if_paired, self._is_artery[segments])
        if not is_temporal:
            return segments, widths, artery_shares
        faces_fovea = mean_by_segment(self._towards_fovea) > 0
        return segments[faces_fovea], widths[faces_fovea], artery_shares[faces_fovea]


def _leaves_the_field(skeleton: Skeleton, distances: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Whether each segment's outer end is a free end that the field's edge has cut off."""
    outer_ends = np.arange(len(skeleton.nodes)), distances[skeleton.layout.ends].argmax(1)
    tips = skeleton.layout.ends[outer_ends]
    x, y = skeleton.points[tips].round().astype(int).clip(0, np.array(field.shape[::-1]) - 1).T
    interior = cv2.erode(field.view(np.uint8), np.ones((2 * FIELD_MARGIN + 1,) * 2, np.uint8), borderValue=(0,))
    is_at_edge = interior[y, x] == 0
    is_free = skeleton.nodes[outer_ends] == 0
    return is_at_edge & is_free & (distances[tips] > NEAREST_EXIT)


def _widest_first(ring: Ring, radius: float, segments: np.ndarray, widths: np.ndarray, coefficient: float) -> Crossings:
    order = np.argsort(-widths)[: np.count_nonzero(widths > 0)]
    return Crossings(ring, radius, segments[order], widths[order], coefficient)


def _median_circle(circles: Sequence[Crossings]) -> Crossings:
    """Circles with too few vessels are left out, unless all of them have too few."""
    used = [circle for circle in circles if circle.are_enough] or circles
    return sorted(used, key=lambda circle: circle.equivalent)[len(used) // 2]
