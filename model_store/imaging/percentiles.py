"""Percentiles of a picture's values. A request takes a dozen, and NumPy's own would be a sixth of its time."""

import cv2
import numpy as np


def percentiles(values: np.ndarray, *shares: float) -> np.ndarray:
    """As `np.percentile(values, shares)`, for uint8 or float32 values, of which there must be at least one."""
    ordered = cv2.sort(np.ascontiguousarray(values).reshape(1, -1), cv2.SORT_EVERY_ROW).ravel()
    places = np.array(shares) / 100 * (len(ordered) - 1)
    below, above = (ordered[nearest(places).astype(int)].astype(float) for nearest in (np.floor, np.ceil))
    return below + (above - below) * (places % 1)
