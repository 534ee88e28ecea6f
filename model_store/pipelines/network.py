"""The pictures that a pipeline gives a network, and the logits that it gets back."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.special import expit

from model_store.manifest import Geometry, output_names
from model_store.store import Checkpoint

# Runs a checkpoint's network on a picture of rows x columns x RGB in uint8, and returns its float16 logits.
Run = Callable[[Checkpoint, np.ndarray], tuple[np.ndarray, ...]]

with np.errstate(invalid="ignore"):
    _SIGMOID = np.nan_to_num(expit(np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)))


def probability(logits: np.ndarray) -> np.ndarray:
    """Float16 logits to float32 probabilities, by a table of all 65,536 of them."""
    codes = logits.view(np.uint16)
    return cv2.LUT(codes, _SIGMOID) if codes.ndim == 2 else _SIGMOID.take(codes)  # OpenCV is several times as fast


def gamma_corrected(picture: np.ndarray, geometry: Geometry) -> np.ndarray:
    if geometry.gamma == 1:
        return picture
    return cv2.LUT(picture, np.round(255 * np.linspace(0, 1, 256) ** (1 / geometry.gamma)).astype(np.uint8))


def named_logits(checkpoint: Checkpoint, picture: np.ndarray, run: Run) -> dict[str, np.ndarray]:
    """One pass: each channel of each output, by its name."""
    manifest = checkpoint.manifest
    channels = (channel for output in run(checkpoint, gamma_corrected(picture, manifest.input)) for channel in output)
    return dict(zip(manifest.outputs or output_names(manifest.task, manifest.network), channels, strict=True))
