"""CRAE and CRVE: the central retinal artery and vein equivalents (Knudtson et al. 2003)."""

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

ARTERY, VEIN = 0.88, 0.95  # Knudtson's branching coefficients
MOST_VESSELS, FEWEST_VESSELS = 6, 4
# Distances are in disc diameters from the disc's centre.
CIRCLES = 11  # evenly spaced across a ring
REACH = 0.25  # a vessel's width is averaged up to this far on each side of a circle
NEAREST_EXIT = 0.7  # nearer to the disc than this, the vessels are too tangled to measure
LEAST_IN_VIEW = 0.65  # of the circle at that distance. With less in view, a third of the disc itself is cut off.
IN_VIEW_POWER = 0.25  # an equivalent falls as this power of the share in view; fitted by cutting whole photographs
FIELD_MARGIN = 12  # pixels: a centre line stops up to this far short of the field's edge


@dataclass(frozen=True, eq=False)
class Crossings:
    """The vessels of one kind that cross one circle around the disc, widest first."""

    radius: float
    segments: np.ndarray
    widths: np.ndarray
    coefficient: float

    @property
    def equivalent(self) -> float:
        return equivalent(self.widths[:MOST_VESSELS].tolist(), self.coefficient) if len(self.widths) else 0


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


def share_in_view(disc: Circle, field: np.ndarray) -> float:
    """The share of directions from the disc in which a vessel can be measured before it leaves the field."""
    turn, radius = np.radians(np.arange(360)), NEAREST_EXIT * disc.diameter
    x, y = (np.floor(at + radius * f(turn)).astype(int) for at, f in ((disc.x, np.cos), (disc.y, np.sin)))
    inside = (x >= 0) & (y >= 0) & (x < field.shape[1]) & (y < len(field))
    return np.count_nonzero(field[y[inside], x[inside]]) / len(turn)


def _leaves_the_field(skeleton: Skeleton, distance: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Whether each segment's outer end is a free end that the field's edge has cut off."""
    outer = np.arange(len(skeleton.nodes)), distance[skeleton.layout.ends].argmax(1)
    tips = skeleton.layout.ends[outer]
    x, y = skeleton.points[tips].round().astype(int).clip(0, np.array(field.shape[::-1]) - 1).T
    interior = cv2.erode(field.view(np.uint8), np.ones((2 * FIELD_MARGIN + 1,) * 2, np.uint8), borderValue=(0,))
    return (interior[y, x] == 0) & (skeleton.nodes[outer] == 0) & (distance[tips] > NEAREST_EXIT)


def find_crossings(skeleton: Skeleton, maps: VesselMaps, disc: Circle) -> dict[str, tuple[Crossings, Crossings]]:
    """For each of the `RINGS`, the arteries and the veins of the circle that has the median equivalent of that kind.

    A circle cuts each path out of the disc once, so either a trunk or its branches count, never both. Where a circle
    is out of view, the field's edge stands in for it.
    """
    distance = disc_distances(skeleton.points, disc)
    chosen = np.flatnonzero((distance > NEAREST_EXIT - 0.1) & (distance < RINGS["ring_wide"][1] + REACH))
    if not len(chosen):
        empty = Crossings(1, chosen, np.zeros(0), ARTERY), Crossings(1, chosen, np.zeros(0), VEIN)
        return dict.fromkeys(RINGS, empty)
    found = measure_calibres(skeleton, chosen, distance[chosen] < RINGS["ring_near"][1] + REACH, maps)
    nearest, farthest = (extreme.reduceat(distance, skeleton.layout.first) for extreme in (np.minimum, np.maximum))
    leaves, trust = _leaves_the_field(skeleton, distance, maps.field), np.where(skeleton.is_clear[chosen], 1, 0.01)
    owner, distance = skeleton.layout.owner[chosen], distance[chosen]
    values = np.stack([np.ones(len(chosen)), found.widths, found.is_pair, found.is_pair * found.artery_shares]) * trust

    def circle(radius: float) -> tuple[Crossings, Crossings]:
        crosses = (nearest < radius) & ((radius <= farthest) | leaves)
        used = np.flatnonzero(crosses[owner] & (np.abs(distance - np.minimum(radius, farthest)[owner]) < REACH))
        total, *sums = (np.bincount(owner[used], row[used], len(leaves)) for row in values)
        segments = np.flatnonzero(total > 0)
        widths, paired, paired_share = (row[segments] / total[segments] for row in sums)
        shares = np.where(paired > 0.5, paired_share / paired.clip(min=0.5), skeleton.is_artery[segments])
        arteries = _widest_first(radius, segments, widths * shares, ARTERY)
        return arteries, _widest_first(radius, segments, widths * (1 - shares), VEIN)

    rings = {}
    for name, radii in RINGS.items():
        arteries, veins = zip(*map(circle, np.linspace(*radii, CIRCLES)), strict=True)
        rings[name] = _median_circle(arteries), _median_circle(veins)
    return rings


def _widest_first(radius: float, segments: np.ndarray, widths: np.ndarray, coefficient: float) -> Crossings:
    order = np.argsort(-widths)[: np.count_nonzero(widths > 0)]
    return Crossings(radius, segments[order], widths[order], coefficient)


def _median_circle(circles: Sequence[Crossings]) -> Crossings:
    """Circles with too few vessels are left out, unless all of them have too few."""
    used = [circle for circle in circles if len(circle.widths) >= FEWEST_VESSELS] or circles
    return sorted(used, key=lambda circle: circle.equivalent)[len(used) // 2]
