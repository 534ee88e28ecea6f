"""Samples of any depth to 8-bit RGB."""

import cv2
import numpy as np


def full_scale(samples: np.ndarray) -> int:
    """White in the depth that the samples really use: a 16-bit file often holds only 10, 12 or 14 bits."""
    brightest = float(samples.max())
    if brightest == 65535:  # lettering or a border may have been painted in the file's white, not the camera's
        brightest = float(samples.max(where=samples < 65535, initial=0))
    if samples.dtype.kind == "f" and brightest <= 1.5:
        return 1
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if brightest < 2**bits), int(brightest))


def inverted(samples: np.ndarray) -> np.ndarray:
    """For grey samples in which 0 is white."""
    white = full_scale(samples)
    return white - samples.clip(max=white)


def to_rgb8(samples: np.ndarray) -> np.ndarray:
    """Rows x columns, grey or x RGB, to rows x columns x RGB in uint8."""
    if samples.dtype != np.uint8:
        if samples.dtype != np.uint16:
            samples = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0).clip(min=0)
        samples = cv2.convertScaleAbs(samples, alpha=255 / full_scale(samples))
    return cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB) if samples.ndim == 2 else np.ascontiguousarray(samples)
