"""Vessels of known width and shape, in the frame that they are measured in. X and Y are from the disc's centre."""

import numpy as np

from model_store.imaging.geometry import Circle, Square
from retinaseg.measures.maps import SIZE, VesselMaps
from retinaseg.measures.vessels import measure_vessels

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


def drawn_maps(vessel, artery=None, disc=None, scale=1, field=None, green=None, **more):
    field = np.ones_like(vessel) if field is None else field
    picture = None if green is None else np.dstack([green] * 3)
    return VesselMaps(Square(0, 0, scale * len(vessel)), vessel, field, 1e6, artery, picture=picture, disc=disc, **more)


def measured(*masks, **more):
    return measure_vessels(drawn_maps(*masks, **more))
