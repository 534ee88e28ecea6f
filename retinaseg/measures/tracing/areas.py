"""Shares a mask's area out among the pixels of its centre lines."""

from functools import cache

import cv2
import numpy as np

FARTHEST = 48  # pixels: nothing farther from a centre line is part of a vessel
BINS = 32  # for each pixel of distance, in the table that says where a search starts


@cache
def _offsets_by_distance() -> tuple[np.ndarray, np.ndarray]:
    """All offsets (y, x), nearest first; and for each bin of distance, the first offset that is so far."""
    around = np.ones((2 * FARTHEST + 1,) * 2, np.uint8)
    around[FARTHEST, FARTHEST] = 0
    distances = cv2.distanceTransform(around, cv2.DIST_L2, 5).ravel().round(3)
    order = np.argsort(distances, kind="stable")
    starts = np.searchsorted(distances[order], np.arange(FARTHEST * BINS + 1) / BINS - 0.002)
    return np.column_stack(np.divmod(order, len(around))) - FARTHEST, starts


def nearest_areas(mask: np.ndarray, x: np.ndarray, y: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For each pixel of the centre lines, the number of vessel pixels that are nearer to it than to any other.

    A vessel pixel's distance to the lines leaves only a few offsets at which its nearest line pixel can lie, so those
    are tried in turn. This takes half the time of OpenCV's labelled distance transform.
    """
    off_line = np.ones(mask.shape, np.uint8)
    off_line[y, x] = 0
    inside = np.flatnonzero(mask)
    stride = mask.shape[1] + 2 * FARTHEST
    distances = cv2.distanceTransform(off_line, cv2.DIST_L2, 5).take(inside)
    inside = inside[distances < FARTHEST]
    distances = distances[distances < FARTHEST]

    # Places are indices into a map with a margin, so that no offset leaves it.
    is_line = np.zeros((len(mask) + 2 * FARTHEST) * stride, bool)
    corner = FARTHEST * (stride + 1)
    line = y * stride + x + corner
    places = inside + inside // mask.shape[1] * (2 * FARTHEST) + corner
    is_line[line] = True
    offsets, starts = _offsets_by_distance()
    steps = offsets @ (stride, 1)
    tried = starts.take((distances * BINS).astype(int))  # for each vessel pixel, the index of the offset to try
    owners = places + steps.take(tried)  # the nearest line pixel, once the search has ended
    searching = np.flatnonzero(~is_line.take(owners))
    places = places.take(searching)
    tried = tried.take(searching)
    while len(searching):
        tried += 1
        found = places + steps.take(tried)
        owners[searching] = found
        missed = np.flatnonzero(~is_line.take(found))
        searching = searching.take(missed)
        places = places.take(missed)
        tried = tried.take(missed)

    numbers = np.empty(len(is_line), np.int32)  # a pixel that two segments share has one number
    numbers[line] = np.arange(len(line))
    owners = numbers.take(owners)
    is_own = distances <= radii.take(owners) + 2  # a vessel pixel that lies farther away belongs to a pruned spur
    return np.bincount(owners, is_own, len(line)).take(numbers.take(line))
