"""How much the vessels wind: arc over chord for segments, and curvature and inflections for whole vessels."""

from dataclasses import dataclass

import numpy as np

from retinaseg.measures.tracing.courses import Courses
from retinaseg.measures.tracing.skeleton import Skeleton

SHORTEST_ARC = 20  # pixels: the bend of a shorter segment is mostly noise
HAIRPIN = 2  # a segment with this arc over chord is really two vessels whose tips touch
LEAST_TURN = np.radians(15)  # a smaller bend is the mask's noise


def counts_for_tortuosity(skeleton: Skeleton) -> np.ndarray:
    return (skeleton.arcs >= SHORTEST_ARC) & (skeleton.arcs < HAIRPIN * skeleton.chords)


def arc_over_chord(skeleton: Skeleton, chosen: np.ndarray) -> float | None:
    """The summed arcs over the summed chords, which one odd segment moves less than it would move a mean of ratios.

    `chosen` marks points, and a segment counts by the share of its length that they cover.
    """
    covered = np.add.reduceat(skeleton.lengths * chosen, skeleton.layout.first)
    shares = counts_for_tortuosity(skeleton) * covered / skeleton.arcs.clip(min=1)
    return float(skeleton.arcs @ shares / chords) if (chords := skeleton.chords @ shares) else None


@dataclass(frozen=True, eq=False)
class Bends:
    """Each array has one row for each point of the courses."""

    lengths: np.ndarray  # the length of vessel that belongs to the point
    turns: np.ndarray  # how far the vessel turns over that length, in radians
    inflections: np.ndarray  # whether a bend starts here that follows a bend to the other side


def find_bends(courses: Courses) -> Bends:
    layout = courses.layout
    ahead = layout.difference(courses.points)
    turns = layout.difference(np.unwrap(np.arctan2(ahead[:, 1], ahead[:, 0]))) / 2
    # A run is a stretch of one course that turns to one side. It is a bend if it turns far enough.
    runs = np.flatnonzero(np.diff(2 * layout.owner + (turns > 0), prepend=-1))
    starts = runs[np.abs(np.add.reduceat(turns, runs)) >= LEAST_TURN]
    inflections = np.zeros(len(turns), bool)
    inflections[starts[1:]] = (np.diff(layout.owner[starts]) == 0) & np.diff(turns[starts] > 0)
    return Bends(np.hypot(*ahead.T) / 2, np.abs(turns), inflections)
