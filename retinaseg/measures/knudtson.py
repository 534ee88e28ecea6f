"""The central retinal artery and vein equivalents (Knudtson et al. 2003)."""

import math
from collections.abc import Sequence

import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.skeleton import Segment

ARTERY, VEIN = 0.88, 0.95
VESSELS = 6
INNER, MIDDLE, OUTER = 1.0, 1.25, 1.5  # disc diameters from the disc's centre


def ring_widths(segments: Sequence[Segment], disc: Circle) -> list[float]:
    """Widest first, the mean width within the ring of each segment that crosses its middle.

    A circle cuts each path out of the disc once, so a trunk or its branches count, never both.
    """
    widths = []
    for segment in segments:
        distance = np.hypot(*(segment.points + 0.5 - (disc.x, disc.y)).T) / disc.diameter
        used = segment.clear & (distance >= INNER) & (distance <= OUTER)
        if distance.min() < MIDDLE <= distance.max() and used.sum() >= 3:
            widths.append(float(segment.areas[used].sum() / segment.steps[used].sum()))
    return sorted(widths, reverse=True)


def equivalent(widths: Sequence[float], factor: float) -> float:
    """Joins the widest with the narrowest, and carries an odd one over, until one is left."""
    row = sorted(widths)
    while len(row) > 1:
        pairs = len(row) // 2
        joined = [factor * math.hypot(row[k], row[-1 - k]) for k in range(pairs)]
        row = sorted(joined + row[pairs : len(row) - pairs])
    return row[0]
