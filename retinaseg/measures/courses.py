"""Whole vessels, followed through crossings and past their side branches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from retinaseg.measures.junctions import Junctions, continuations
from retinaseg.measures.lines import Lines
from retinaseg.measures.polylines import Layout

STEP = 2  # pixels between a course's points
SMOOTHING = 6  # pixels: a finer bend is the mask's staircase
SHORTEST = 60  # pixels


@dataclass(frozen=True, eq=False)
class Courses:
    layout: Layout
    points: np.ndarray  # evenly spaced
    widths: np.ndarray  # at each point
    redness: np.ndarray  # of each course


def _chains(onward: dict[int, int], outer: list[int]) -> Iterator[list[int]]:
    """Each vessel as the ends by which it enters its segments. A closed loop is no vessel."""
    walked = set()
    for start in (end for segment in outer for end in (2 * segment, 2 * segment + 1)):
        if start not in onward and start not in walked:
            chain = [start]
            while chain[-1] ^ 1 in onward:
                chain.append(onward[chain[-1] ^ 1])
            walked.add(chain[-1] ^ 1)
            yield chain


def follow(lines: Lines, junctions: Junctions) -> Courses:
    """A junction is bridged in a straight line, since the skeleton has a kink there that the vessel hasn't."""
    clear = np.flatnonzero(lines.clear)
    parts = Layout(lines.layout.sums(lines.clear).astype(int)).split(clear)
    chains = _chains(continuations(lines, junctions), np.flatnonzero(~junctions.inner).tolist())
    joined = (np.concatenate([parts[end // 2][:: -1 if end % 2 else 1] for end in chain]) for chain in chains)
    if not (routes := [route for route in joined if len(route) * np.sqrt(2) >= SHORTEST]):
        return Courses(Layout(np.zeros(0, int)), np.zeros((0, 2)), np.zeros(0), np.zeros(0))

    rough, index = Layout(np.array([len(route) for route in routes])), np.concatenate(routes)
    along, segment = rough.along(lines.points[index]), lines.layout.owner[index]
    lengths = along[rough.last]
    starts, even = lengths.cumsum() - lengths + np.arange(len(lengths)), Layout((lengths // STEP).astype(int) + 1)
    x, y, widths = (
        np.interp(starts[even.owner] + STEP * even.place, starts[rough.owner] + along, values)
        for values in (*lines.points[index].T, lines.widths[segment])
    )
    redness = rough.sums(lines.redness[segment]) / rough.counts
    return Courses(even, even.smoothed(np.column_stack([x, y]), SMOOTHING / STEP), widths, redness)
