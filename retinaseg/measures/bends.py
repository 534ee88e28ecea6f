"""How much the vessels turn, along their whole courses."""

from dataclasses import dataclass

import numpy as np

from retinaseg.measures.courses import Courses

LEAST_TURN = np.radians(15)  # each way, for a change of side to be an inflection and not the mask's noise


@dataclass(frozen=True, eq=False)
class Bends:
    """For each point of the courses. Each is weighted by the vessel's width, since thin twigs come and go."""

    lengths: np.ndarray
    turns: np.ndarray  # radians
    inflections: np.ndarray

    def per_length(self, values: np.ndarray, chosen: np.ndarray) -> float | None:
        return float(values @ chosen / length) if (length := self.lengths @ chosen) else None


def _inflections(turns: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Marks the start of each bend that follows one to the other side."""
    starts = np.flatnonzero(np.diff(2 * owner + (turns > 0), prepend=-1))
    totals = np.add.reduceat(turns, starts)
    bends = starts[np.abs(totals) >= LEAST_TURN]
    marks = np.zeros(len(turns), bool)
    marks[bends[1:]] = (np.diff(owner[bends]) == 0) & np.diff(turns[bends] > 0)
    return marks


def find_bends(courses: Courses) -> Bends:
    ahead = courses.layout.span(courses.points)
    turns = courses.layout.span(np.unwrap(np.arctan2(ahead[:, 1], ahead[:, 0]))) / 2
    plain = np.hypot(*ahead.T) / 2, np.abs(turns), _inflections(turns, courses.layout.owner)
    return Bends(*(values * courses.widths for values in plain))
