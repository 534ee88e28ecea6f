"""Where segments meet, and which segment continues into which.

Ends are numbered: end `2 * k` is the first of segment k, and end `2 * k + 1` is its last. So `end // 2` is an end's
segment, and `end ^ 1` is the other end of that segment.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from retinaseg.measures.tracing.skeleton import Skeleton

DIRECTION_POINTS = 20  # an end's direction is taken over this many points
# A link is a segment between two branch points. These lengths are multiples of the summed radii of the two.
SHORT_LINK = 1.5  # a shorter link is always part of one junction
LONGEST_CROSSING = 8  # a shorter link is part of one junction if it looks like the middle of a crossing
OPPOSITE = math.cos(math.radians(135))
MOST_ENDS = 8  # a junction with more ends is a tangle, through which no vessel can be followed
MOST_MISMATCH = 1.5  # the sum of the turn in radians, the change of artery share, and the change of log width


@dataclass(frozen=True, eq=False)
class Junctions:
    directions: np.ndarray  # for each end, the unit vector that points out of its junction
    ends: list[list[int]]  # for each junction, the ends that meet in it
    is_inner: np.ndarray  # for each segment, whether it lies inside a junction


def find_junctions(skeleton: Skeleton) -> Junctions:
    """Groups the branch points into junctions. A crossing's skeleton is usually two forks, which become one."""
    directions = _directions(skeleton)
    nodes = skeleton.nodes.ravel()
    at_node = ends_by_label(nodes, nodes > 0)
    is_link = (skeleton.nodes > 0).all(1)
    link_lengths = np.where(is_link, skeleton.arcs / skeleton.radii.sum(1).clip(min=1), np.inf)

    def forks_away(end: int) -> bool:
        """Whether two other segments meet this end, and both point away from its segment."""
        others = [other for other in at_node[nodes[end]] if other != end]
        return len(others) == 2 and (directions[others] @ directions[end]).max() < OPPOSITE

    is_inner = link_lengths < SHORT_LINK
    for link in np.flatnonzero(~is_inner & (link_lengths < LONGEST_CROSSING)).tolist():
        is_inner[link] = forks_away(2 * link) and forks_away(2 * link + 1)
    size = nodes.max(initial=0) + 1
    graph = coo_array((np.ones(is_inner.sum()), skeleton.nodes[is_inner].T), (size, size))
    _, merged = connected_components(graph, directed=False)
    ends = ends_by_label(merged[nodes], (nodes > 0) & ~is_inner.repeat(2))
    return Junctions(directions, list(ends.values()), is_inner)


def _directions(skeleton: Skeleton) -> np.ndarray:
    """For each end, the unit vector along its segment.

    It is taken outside the junction, because inside it the centre line bends towards the other vessel.
    """
    room = skeleton.layout.counts[:, None] - 1
    near = np.minimum(skeleton.radii.round().astype(int) * (skeleton.nodes > 0), room // 3)
    far = np.minimum(near + DIRECTION_POINTS, room - near[:, ::-1])
    ends = skeleton.layout.ends
    inward = np.array([1, -1])
    moves = (skeleton.points[ends + inward * far] - skeleton.points[ends + inward * near]).reshape(-1, 2)
    return moves / np.hypot(*moves.T).clip(min=1e-9)[:, None]


def ends_by_label(labels: np.ndarray, is_used: np.ndarray) -> dict[int, list[int]]:
    """Groups the ends that `is_used` marks by their label, such as the number of their branch point."""
    groups = defaultdict(list)
    for end, label in zip(np.flatnonzero(is_used).tolist(), labels[is_used].tolist(), strict=True):
        groups[label].append(end)
    return groups


def continuations(skeleton: Skeleton, junctions: Junctions) -> dict[int, int]:
    """Maps an end to the end that its vessel continues into: the straightest one of a similar width and kind."""
    pairs = [pair for ends in junctions.ends if len(ends) <= MOST_ENDS for pair in combinations(ends, 2)]
    one, other = np.array(pairs, int).reshape(-1, 2).T
    turn = np.arccos((-junctions.directions[one] * junctions.directions[other]).sum(1).clip(-1, 1))
    appearance = np.column_stack([skeleton.artery_share, np.log(skeleton.widths)])
    mismatch = turn + np.abs(appearance[one // 2] - appearance[other // 2]).sum(1)
    order = np.argsort(mismatch, kind="stable")[: np.count_nonzero(mismatch < MOST_MISMATCH)]
    onward: dict[int, int] = {}
    for first, second in zip(one[order].tolist(), other[order].tolist(), strict=True):
        if first not in onward and second not in onward:
            onward[first] = second
            onward[second] = first
    return onward
