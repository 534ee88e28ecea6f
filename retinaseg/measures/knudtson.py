"""The central retinal artery and vein equivalents (Knudtson et al. 2003)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.calibre import calibres
from retinaseg.measures.lines import Lines
from retinaseg.measures.skeleton import Segment

ARTERY, VEIN = 0.88, 0.95
VESSELS, FEWEST = 6, 4
INNER, MIDDLE, OUTER = 1.0, 1.25, 1.5  # disc diameters from the disc's centre
CIRCLES = np.linspace(INNER, OUTER, 11)
REACH = 0.25  # disc diameters: how far from a circle a vessel's width is taken
NEAREST_EXIT = 0.7  # disc diameters from the centre: nearer, the vessels are still tangled
LEAST_IN_VIEW = 0.65  # of the circle at that distance: with less, the disc itself is cut by a third
UNSEEN = 0.25  # an equivalent falls as this power of the share in view; fitted by cutting whole photographs
RIM = 12  # pixels: a centre line stops this short of the field's edge

Widths = list[float]  # of the vessels that cross one circle, widest first


def _distances(points: np.ndarray, disc: Circle) -> np.ndarray:
    return np.hypot(*(points + 0.5 - (disc.x, disc.y)).T) / disc.diameter


def ring_widths(segments: Sequence[Segment], disc: Circle) -> Widths:
    """The mask's width of each segment that crosses the ring's middle. `circle_widths` is the steadier."""
    widths = []
    for segment in segments:
        distance = _distances(segment.points, disc)
        used = segment.clear & (distance >= INNER) & (distance <= OUTER)
        if distance.min() < MIDDLE <= distance.max() and used.sum() >= 3:
            widths.append(float(segment.areas[used].sum() / segment.steps[used].sum()))
    return sorted(widths, reverse=True)


def share_in_view(disc: Circle, field: np.ndarray) -> float:
    """Of the directions from the disc's centre, those in which a vessel can be measured before it leaves the field."""
    turn, radius = np.radians(np.arange(360)), NEAREST_EXIT * disc.diameter
    x, y = (np.floor(at + radius * f(turn)).astype(int) for at, f in ((disc.x, np.cos), (disc.y, np.sin)))
    inside = (x >= 0) & (y >= 0) & (x < field.shape[1]) & (y < len(field))
    return np.count_nonzero(field[y[inside], x[inside]]) / len(turn)


def _leave_the_field(lines: Lines, distance: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Whether each segment's outer end is cut off by the field's edge."""
    ends = np.column_stack([lines.layout.first, lines.layout.last])
    outer = np.arange(len(ends)), distance[ends].argmax(1)
    x, y = lines.points[ends[outer]].round().astype(int).clip(0, np.array(field.shape[::-1]) - 1).T
    interior = cv2.erode(field.view(np.uint8), np.ones((2 * RIM + 1,) * 2, np.uint8), borderValue=(0,))
    return (interior[y, x] == 0) & (lines.knots[outer] == 0) & (distance[ends[outer]] > NEAREST_EXIT)


def circle_widths(
    lines: Lines, disc: Circle, vessel: np.ndarray, artery: np.ndarray, field: np.ndarray, green: np.ndarray | None
) -> tuple[list[Widths], list[Widths]]:
    """The arteries' on each circle, and the veins'.

    A circle cuts each path out of the disc once, so a trunk or its branches count, never both. Where a circle is out
    of view, the field's edge stands in for it.
    """
    distance = _distances(lines.points, disc)
    chosen = np.flatnonzero((distance > NEAREST_EXIT - 0.1) & (distance < OUTER + REACH))
    if not len(chosen):
        return [], []
    found, owner = calibres(lines, chosen, vessel, artery, green), lines.layout.owner[chosen]
    nearest, farthest = (extreme.reduceat(distance, lines.layout.first) for extreme in (np.minimum, np.maximum))
    leaves, trust = _leave_the_field(lines, distance, field), np.where(lines.clear[chosen], 1, 0.01)
    arteries, veins = [], []
    for radius in CIRCLES:
        weights = trust * (np.abs(distance[chosen] - np.minimum(radius, farthest)[owner]) < REACH)
        total, *sums = (
            np.bincount(owner, weights * values, len(leaves))
            for values in (1, found.widths, found.is_pair, found.is_pair * found.shares)
        )
        crossing = (nearest < radius) & ((radius <= farthest) | leaves) & (total > 0)
        widths, paired, paired_share = (values[crossing] / total[crossing] for values in sums)
        shares = np.where(paired > 0.5, paired_share / paired.clip(min=0.5), lines.redness[crossing] > 0.5)
        arteries.append(sorted((widths * shares)[shares > 0].tolist(), reverse=True))
        veins.append(sorted((widths * (1 - shares))[shares < 1].tolist(), reverse=True))
    return arteries, veins


def median_circle(circles: Sequence[Widths], factor: float) -> Widths:
    """The circle whose equivalent is the median, of those with enough vessels. With none such, of all."""
    used = [widths for widths in circles if len(widths) >= FEWEST] or circles or [[]]
    return sorted(used, key=lambda widths: equivalent(widths[:VESSELS], factor) if widths else 0)[len(used) // 2]


def equivalent(widths: Sequence[float], factor: float) -> float:
    """Joins the widest with the narrowest, and carries an odd one over, until one is left."""
    row = sorted(widths)
    while len(row) > 1:
        pairs = len(row) // 2
        joined = [factor * math.hypot(row[k], row[-1 - k]) for k in range(pairs)]
        row = sorted(joined + row[pairs : len(row) - pairs])
    return row[0]
