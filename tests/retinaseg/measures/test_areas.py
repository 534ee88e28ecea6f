"""A mask's area, shared out among the pixels of its centre lines."""

import numpy as np
from scipy.spatial import KDTree

from retinaseg.measures.tracing.areas import FARTHEST, nearest_areas


def test_each_pixel_goes_to_the_nearest_line_even_at_the_pictures_edge():
    mask = np.random.default_rng(0).random((70, 90)) < 0.7
    y, x = np.tile(np.arange(70), 2), np.repeat([0, 61], 70)
    _, nearest = KDTree(np.column_stack([y, x])).query(np.argwhere(mask))
    assert np.array_equal(nearest_areas(mask, x, y, np.full(140, 40.0)), np.bincount(nearest))


def test_pixels_beyond_a_vessels_reach_belong_to_no_line():
    mask, y, x = np.ones((5, 200), bool), np.arange(5), np.full(5, 100)
    assert nearest_areas(mask, x, y, np.full(5, 3.0)).tolist() == [11] * 5
    assert nearest_areas(mask, x, y, np.full(5, 90.0)).tolist() == [2 * FARTHEST - 1] * 5
