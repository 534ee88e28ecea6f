"""Many lines in one array, end to end, so that a step costs one call and not one a line."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each line's points lie in the array. A line has at least one."""

    counts: np.ndarray

    @cached_property
    def first(self) -> np.ndarray:
        return self.counts.cumsum() - self.counts

    @cached_property
    def last(self) -> np.ndarray:
        return self.counts.cumsum() - 1

    @cached_property
    def owner(self) -> np.ndarray:
        """Each point's line."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def place(self) -> np.ndarray:
        """Each point's index within its line."""
        return np.arange(len(self.owner)) - self.first[self.owner]

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, values, len(self.counts))

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        return [values[first : last + 1] for first, last in zip(self.first.tolist(), self.last.tolist(), strict=True)]

    def along(self, points: np.ndarray) -> np.ndarray:
        """Each point's distance along its line."""
        total = np.concatenate([[0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
        return total - total[self.first][self.owner]

    def span(self, values: np.ndarray, reach: int = 1) -> np.ndarray:
        """The value `reach` points ahead minus the one as far behind, within the line."""
        index = np.arange(len(self.owner))
        ahead, behind = (
            np.minimum(index + reach, self.last[self.owner]),
            np.maximum(index - reach, self.first[self.owner]),
        )
        return values[ahead] - values[behind]

    def smoothed(self, points: np.ndarray, sigma: float) -> np.ndarray:
        """Each line, of two points or more, is mirrored through its ends, so that they stay in place."""
        margin = round(4 * sigma)
        padded = Layout(self.counts + 2 * margin)
        first, last, place = self.first[padded.owner], self.last[padded.owner], padded.place - margin
        laps, within = np.divmod(place, 2 * (last - first))
        is_mirrored = within > last - first
        shift = 2 * laps[:, None] * (points[last] - points[first])
        source = points[np.where(is_mirrored, 2 * last - first - within, first + within)]
        extended = shift + np.where(is_mirrored[:, None], 2 * points[last] - source, source)
        return gaussian_filter1d(extended.astype(float), sigma, 0)[(place >= 0) & (place <= last - first)]
