"""How much the vessels wind: arc over chord for segments, and three measures of whole vessels."""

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
    chords = skeleton.chords @ shares
    return float(skeleton.arcs @ shares / chords) if chords else None


@dataclass(frozen=True, eq=False)
class Bends:
    """Each array has one row for each point of the courses."""

    lengths: np.ndarray  # the length of vessel that belongs to the point
    turns: np.ndarray  # how far the vessel turns over that length, in radians
    inflections: np.ndarray  # whether a bend starts here that follows a bend to the other side
    densities: np.ndarray  # the tortuosity density of the point's course
    turn_starts: np.ndarray  # whether one of the turns behind that density starts here


def find_bends(courses: Courses) -> Bends:
    """Finds how far each vessel turns at each point, and where it changes the side to which it bends."""
    layout = courses.layout
    ahead = layout.difference(courses.points)
    turns = layout.difference(np.unwrap(np.arctan2(ahead[:, 1], ahead[:, 0]))) / 2
    # A run is a piece of one course that turns to one side. It is a bend if it turns far enough.
    runs = np.flatnonzero(np.diff(2 * layout.owner + (turns > 0), prepend=-1))
    is_bend = np.abs(np.add.reduceat(turns, runs)) >= LEAST_TURN
    starts = runs[is_bend]
    stops = np.append(runs[1:], len(turns))[is_bend]
    changes_side = (np.diff(layout.owner[starts]) == 0) & np.diff(turns[starts] > 0)
    inflections, turn_starts = np.zeros((2, len(turns)), bool)
    inflections[starts[1:][changes_side]] = True
    halfway_between_bends = (stops[:-1] + starts[1:])[changes_side] // 2
    turn_starts[layout.first] = True
    turn_starts[halfway_between_bends] = True
    densities = _tortuosity_densities(courses, np.flatnonzero(turn_starts))[layout.owner]
    return Bends(np.hypot(*ahead.T) / 2, np.abs(turns), inflections, densities, turn_starts)


def _tortuosity_densities(courses: Courses, starts: np.ndarray) -> np.ndarray:
    """For each course of n turns, (n - 1) / n times the turns' summed (arc / chord - 1), over the course's length.

    This is the measure of Grisan et al. (2008). A turn is a piece that bends to one side only. `starts` holds the
    first point of each, which lies halfway between two bends to opposite sides.
    """
    layout = courses.layout
    owner = courses.layout.owner[starts]
    stops = np.minimum(np.append(starts[1:], len(layout.owner)), layout.last[owner])
    along = layout.distance_along(courses.points)
    chords = np.hypot(*(courses.points[stops] - courses.points[starts]).T)
    ratios = ((along[stops] - along[starts]) / chords.clip(min=1e-9)).clip(1, HAIRPIN)
    counts = np.bincount(owner)
    return (counts - 1) / counts * np.bincount(owner, ratios - 1) / along[layout.last].clip(min=1)
