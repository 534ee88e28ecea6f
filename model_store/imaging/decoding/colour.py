"""Tells YCbCr samples from RGB ones, and converts them. Converters often change one without changing the tag."""

import cv2
import numpy as np

from model_store.imaging.decoding.depth import full_scale

THUMBNAIL_SIDE = 128  # samples a side
# ITU-T T.871, from Y, Cb, Cr and 1 to R, G and B
FROM_YBR = np.array([[1, 0, 1.402, -179.456], [1, -0.344136, -0.714136, 135.459], [1, 1.772, 0, -226.816]])


def is_ybr(samples: np.ndarray, bits: int, labelled: bool) -> bool:
    """Whether the samples are YCbCr. The file's tag, `labelled`, is believed unless the samples contradict it."""
    rows, columns = (max(1, side // THUMBNAIL_SIDE) for side in samples.shape[:2])
    thumbnail = samples[::rows, ::columns].reshape(-1, 3)
    thumbnail = thumbnail / (full_scale(thumbnail, 2**bits - 1) + 1)
    dark = thumbnail[thumbnail[:, 0] < 0.08]
    if len(dark) > 0.02 * len(thumbnail):  # the surround: black is 0, 0, 0 in RGB, and 0, 1/2, 1/2 in YCbCr
        is_black_in_ybr = np.abs(dark[:, 1:] - 0.5).max(1) < 0.05
        if np.mean(is_black_in_ybr) > 0.8:
            return True
        is_black_in_rgb = dark[:, 1:].max(1) < 0.15
        if np.mean(is_black_in_rgb) > 0.5:
            return False
    # Without a surround: orange in YCbCr, read as RGB, is a violet that no retina has.
    first, second, third = np.median(thumbnail, axis=0)
    return labelled or bool(second < 0.49 and third > max(0.55, first))


def from_ybr(samples: np.ndarray, bits: int) -> np.ndarray:
    """Converts YCbCr samples to RGB in uint8."""
    if samples.dtype != np.uint8:
        samples = cv2.convertScaleAbs(samples, alpha=256 / (full_scale(samples, 2**bits - 1) + 1))
    return cv2.transform(samples, FROM_YBR)
