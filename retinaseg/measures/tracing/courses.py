"""A course is one whole vessel, followed through crossings and past its side branches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from retinaseg.measures.tracing.junctions import Junctions, continuations
from retinaseg.measures.tracing.polylines import Layout
from retinaseg.measures.tracing.skeleton import Skeleton

STEP = 2  # pixels between the points of a course
SMOOTHING = 6  # pixels: a finer bend is only the mask's staircase
SHORTEST = 60  # pixels


@dataclass(frozen=True, eq=False)
class Courses:
    layout: Layout
    points: np.ndarray  # evenly spaced, as (x, y)
    widths: np.ndarray  # at each point
    is_artery: np.ndarray  # for each course


def _chains(onward: dict[int, int], segments: list[int]) -> Iterator[list[int]]:
    """Yields each vessel as the ends by which it enters its segments. A closed loop is not a vessel.

    Segment `s` has the ends `2 * s` and `2 * s + 1`, so `end ^ 1` is the other end of the same segment. `onward` maps
    an end to the end that continues it. A vessel starts and stops at ends that nothing continues.
    """
    ends = (end for segment in segments for end in (2 * segment, 2 * segment + 1))
    last_ends = set()  # of the vessels found so far, so that none is followed again backwards
    for start in ends:
        if start in onward or start in last_ends:
            continue
        chain = [start]
        exit_end = start ^ 1
        while exit_end in onward:
            entry_end = onward[exit_end]
            chain.append(entry_end)
            exit_end = entry_end ^ 1
        last_ends.add(exit_end)
        yield chain


def follow(skeleton: Skeleton, junctions: Junctions) -> Courses:
    """Joins the segments into whole vessels.

    A junction is bridged by a straight line, because the skeleton has a kink there that the vessel doesn't have.
    """
    clear = Layout(skeleton.layout.sums(skeleton.is_clear).astype(int))
    counts = clear.counts.tolist()
    chains = _chains(continuations(skeleton, junctions), np.flatnonzero(~junctions.is_inner).tolist())
    sized = ((chain, sum(counts[end // 2] for end in chain)) for chain in chains)
    long = [(chain, count) for chain, count in sized if count * 2**0.5 >= SHORTEST]  # a step is at most a diagonal
    if not long:
        return Courses(Layout(np.zeros(0, int)), np.zeros((0, 2)), np.zeros(0), np.zeros(0, bool))

    # Lay the clear points of each chain's segments end to end, reversing a segment that is entered by its last end.
    entered, is_reversed = np.divmod(np.concatenate([chain for chain, _ in long]), 2)
    parts = Layout(clear.counts[entered])
    rough = Layout(np.array([count for _, count in long]))
    segment = entered[parts.owner]
    forwards = clear.first[segment] + parts.position
    backwards = clear.last[segment] - parts.position
    rows = np.where(is_reversed[parts.owner], backwards, forwards)
    points = skeleton.points[skeleton.is_clear].take(rows, 0)

    # Resample all courses in one call, by placing them one after another on a single axis.
    along = rough.distance_along(points)
    lengths = along[rough.last]
    starts = lengths.cumsum() - lengths + np.arange(len(lengths))
    even = Layout((lengths // STEP).astype(int) + 1)
    wanted = starts[even.owner] + STEP * even.position
    known = starts[rough.owner] + along
    x, y, widths = (np.interp(wanted, known, values) for values in (*points.T, skeleton.widths[segment]))
    is_artery = rough.sums(skeleton.artery_share[segment]) / rough.counts > 0.5
    return Courses(even, even.smoothed(np.column_stack([x, y]), SMOOTHING / STEP), widths, is_artery)
