"""Many polylines stored end to end in one array, so that one numpy call works on all of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d


@dataclass(frozen=True, eq=False)
class Layout:
    """Says which rows of an array of points belong to which line. `counts` is the number of points in each line.

    With counts (2, 3), `first` is (0, 2), `last` is (1, 4), `owner` is (0, 0, 1, 1, 1) and `position` (0, 1, 0, 1, 2).
    """

    counts: np.ndarray

    @cached_property
    def first(self) -> np.ndarray:
        return self.counts.cumsum() - self.counts

    @cached_property
    def last(self) -> np.ndarray:
        return self.counts.cumsum() - 1

    @cached_property
    def ends(self) -> np.ndarray:
        """The rows of each line's first and last point."""
        return np.column_stack([self.first, self.last])

    @cached_property
    def owner(self) -> np.ndarray:
        """The line that each point belongs to."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def position(self) -> np.ndarray:
        """The index of each point within its line."""
        return np.arange(len(self.owner)) - self.first.repeat(self.counts)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Adds up a value of the points for each line."""
        return np.bincount(self.owner, values, len(self.counts))

    def distance_along(self, points: np.ndarray) -> np.ndarray:
        """The distance of each point from the start of its line, along that line."""
        total = np.concatenate([[0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
        return total[: len(points)] - total[self.first].repeat(self.counts)

    def difference(self, values: np.ndarray, reach: int = 1) -> np.ndarray:
        """For each point, the value `reach` points ahead minus the value as far behind, stopping at the line's ends."""
        index = np.arange(len(self.owner))
        ahead = np.minimum(index + reach, self.last.repeat(self.counts))
        behind = np.maximum(index - reach, self.first.repeat(self.counts))
        return values.take(ahead, 0) - values.take(behind, 0)

    def smoothed(self, points: np.ndarray, sigma: float) -> np.ndarray:
        """Smooths each line, which needs two points or more, with a Gaussian.

        A line is first extended by mirroring it through its ends, again and again if it is short. This keeps the ends
        in place, and keeps one line from blurring into the next.
        """
        margin = round(4 * sigma)
        padded = Layout(self.counts + 2 * margin)
        first = self.first.repeat(padded.counts)
        last = self.last.repeat(padded.counts)
        position = padded.position - margin
        length = last - first
        laps, within = np.divmod(position, 2 * length)
        is_mirrored = within > length
        source = first + np.where(is_mirrored, 2 * length - within, within)
        is_own = (position >= 0) & (position <= length)
        axes = []
        for values in points.T.astype(float, order="C"):
            start = values[first]
            end = values[last]
            taken = values[source]
            # Each lap, out and mirrored back, carries the line on by twice the step from its start to its end.
            extended = 2 * laps * (end - start) + np.where(is_mirrored, 2 * end - taken, taken)
            axes.append(gaussian_filter1d(extended, sigma)[is_own])
        return np.column_stack(axes)


def pixels_of(mask: np.ndarray) -> np.ndarray:
    """The pixels of a boolean mask, as rows of (x, y)."""
    y, x = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return np.column_stack([x, y])
