"""The sample photograph as a visit, and copies of it that cost no network."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from skimage.data import retina

import retinaseg
from retinaseg.visits import Visit
from retinaseg.visits.visit import MASKS


@cache
def sample_result():
    return retinaseg.analyse(cv2.resize(retina(), (1000, 1000), interpolation=cv2.INTER_AREA))


def sample_visit():
    return Visit.of(sample_result())


def moved(visit, matrix, size=(1000, 1000)):
    """The picture, the masks and the fovea under a 2 x 3 matrix."""
    matrix = np.array(matrix, float)
    masks = {name: cv2.warpAffine(getattr(visit, name) * np.uint8(255), matrix, size) > 127 for name in MASKS}
    pixels = cv2.warpAffine(visit.pixels, matrix, size, flags=cv2.INTER_CUBIC)
    return replace(visit, pixels=pixels, fovea=visit.fovea and tuple(matrix @ (*visit.fovea, 1)), **masks)


def within(visit, circle):
    """What a camera with this field would have seen."""
    inside = circle.mask(visit.disc.shape)
    masks = {name: getattr(visit, name) & inside for name in MASKS}
    return replace(visit, pixels=visit.pixels * inside[..., None], fovea=None, **masks)
