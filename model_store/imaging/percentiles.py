"""Percentiles of a picture's values. A request takes a dozen, and NumPy's own would be a sixth of its time."""

import cv2
import numpy as np


def percentiles(values: np.ndarray, *shares: float) -> np.ndarray:
    """As `np.percentile(values, shares)`. There must be at least one value, and the shares must rise."""
    is_sorted = values.dtype == np.uint8  # OpenCV sorts bytes by counting them. Other values are only partitioned.
    ordered = cv2.sort(values.reshape(1, -1), cv2.SORT_EVERY_ROW).ravel() if is_sorted else values.flatten()
    found = []
    start = 0
    for share in shares:
        index, fraction = divmod(share / 100 * (len(ordered) - 1), 1)
        index = int(index)
        if not is_sorted:
            ordered[start:].partition(index - start)
        below = float(ordered[index])
        above = float(ordered[index + 1 :].min()) if fraction else below
        found.append(below + (above - below) * fraction)
        start = index
    return np.array(found)
