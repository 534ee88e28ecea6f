"""Where segments meet, and which runs on into which. End `2 * k` is segment k's first, and `2 * k + 1` its last."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from retinaseg.measures.lines import Lines

SIGHT = 20  # points, over which an end's direction is taken
# In the summed radii of its two knots: any link this short is part of one junction, and one in a crossing this long.
SHORT_LINK, LONGEST_CROSSING = 1.5, 8
AWAY = math.cos(math.radians(135))
MOST_ENDS = 8  # a junction with more is a tangle, through which no vessel can be followed
MOST_MISMATCH = 1.5  # a turn in radians, a change of kind, and the logarithm of a change of width, summed


@dataclass(frozen=True, eq=False)
class Junctions:
    directions: np.ndarray  # of each end, out of its junction
    ends: list[list[int]]  # that meet in each junction
    inner: np.ndarray  # whether each segment lies within a junction


def _directions(lines: Lines) -> np.ndarray:
    """From the knot's edge on: within it, a centre line bends towards the other vessel."""
    layout = lines.layout
    room = layout.counts[:, None] - 1
    near = np.minimum(lines.radii.round().astype(int) * (lines.knots > 0), room // 3)
    far = np.minimum(near + SIGHT, room - near[:, ::-1])
    origin, way = np.column_stack([layout.first, layout.last]), np.array([1, -1])
    moves = (lines.points[origin + way * far] - lines.points[origin + way * near]).reshape(-1, 2)
    return moves / np.hypot(*moves.T).clip(min=1e-9)[:, None]


def find_junctions(lines: Lines) -> Junctions:
    """The skeleton of a crossing is mostly two forks, back to back. They are taken as one junction."""
    directions, knots, size = _directions(lines), lines.knots.ravel(), lines.knots.max(initial=0) + 1
    at_knot = _grouped(knots, knots > 0)
    lengths = np.where((lines.knots > 0).all(1), lines.arcs / lines.radii.sum(1).clip(min=1), np.inf)

    def forks_away(end: int) -> bool:
        others = [other for other in at_knot[knots[end]] if other != end]
        return len(others) == 2 and (directions[others] @ directions[end]).max() < AWAY

    inner = lengths < SHORT_LINK
    for link in np.flatnonzero(~inner & (lengths < LONGEST_CROSSING)).tolist():
        inner[link] = forks_away(2 * link) and forks_away(2 * link + 1)
    _, merged = connected_components(coo_array((np.ones(inner.sum()), lines.knots[inner].T), (size, size)), False)
    return Junctions(directions, list(_grouped(merged[knots], (knots > 0) & ~inner.repeat(2)).values()), inner)


def _grouped(labels: np.ndarray, used: np.ndarray) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for end, label in zip(np.flatnonzero(used).tolist(), labels[used].tolist(), strict=True):
        groups[label].append(end)
    return groups


def continuations(lines: Lines, junctions: Junctions) -> dict[int, int]:
    """For an end, the one that its vessel runs on into: the straightest of a like width and kind."""
    pairs = [pair for ends in junctions.ends if len(ends) <= MOST_ENDS for pair in combinations(ends, 2)]
    one, other = np.array(pairs, int).reshape(-1, 2).T
    turn = np.arccos((-junctions.directions[one] * junctions.directions[other]).sum(1).clip(-1, 1))
    looks = np.column_stack([lines.redness, np.log(lines.widths)])
    mismatch = turn + np.abs(looks[one // 2] - looks[other // 2]).sum(1)
    order = np.argsort(mismatch, kind="stable")[: np.count_nonzero(mismatch < MOST_MISMATCH)]
    onward: dict[int, int] = {}
    for first, second in zip(one[order].tolist(), other[order].tolist(), strict=True):
        if first not in onward and second not in onward:
            onward[first], onward[second] = second, first
    return onward
