"""Vessels of known width and shape, in the frame that they are measured in. X and Y are from the disc's centre."""

import numpy as np

from model_store.imaging.geometry import Circle
from retinaseg.measures.vessels import SIZE, measure_vessels

Y, X = (np.mgrid[:SIZE, :SIZE] - 512.2).astype(np.float32)
DISC = Circle(512.7, 512.7, 160)


def across_and_along(degrees, origin=(0, 0)):
    cos, sin = (float(f(np.radians(degrees))) for f in (np.cos, np.sin))
    x, y = X - origin[0], Y - origin[1]
    return y * cos - x * sin, x * cos + y * sin


def bar(degrees, width, start=-400, end=400, origin=(0, 0)):
    across, along = across_and_along(degrees, origin)
    return (np.abs(across) < width / 2) & (along > start) & (along < end)


def spokes(first, widths):
    return np.any([bar(first + 50 * k, width, 90, 400) for k, width in enumerate(widths)], 0)


def measured(vessel, artery=None, disc=None, **more):
    return measure_vessels(vessel, artery, 1e6, disc, **more)
