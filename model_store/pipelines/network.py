"""The pictures that a pipeline gives a network, and the outputs that it gets back."""

from collections.abc import Sequence
from itertools import chain
from typing import Protocol

import cv2
import numpy as np
from scipy.special import expit

from model_store.manifest import Geometry, output_names
from model_store.store import Checkpoint

with np.errstate(invalid="ignore"):
    _SIGMOID = np.nan_to_num(expit(np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)))


class Run(Protocol):
    def __call__(
        self, checkpoint: Checkpoint, pictures: Sequence[np.ndarray], channels: int | None = None
    ) -> list[tuple[np.ndarray, ...]]:
        """Runs a checkpoint's network on pictures of rows x columns x RGB in uint8, and returns each one's outputs.

        A vessel network gives the first `channels` of its probability maps, or all, as levels from 0 to 255. These are
        bytes, or float32 where they were not rounded. The other networks give float16 logits.
        """


def level_of(threshold: float) -> int:
    """The 8-bit level that a probability must exceed to be above the threshold."""
    return int(255 * threshold)


def probability(logits: np.ndarray) -> np.ndarray:
    """Float16 logits to float32 probabilities, by a table of all 65,536 of them."""
    codes = logits.view(np.uint16)
    return cv2.LUT(codes, _SIGMOID) if codes.ndim == 2 else _SIGMOID.take(codes)  # OpenCV is several times as fast


def gamma_corrected(picture: np.ndarray, geometry: Geometry) -> np.ndarray:
    if geometry.gamma == 1:
        return picture
    return cv2.LUT(picture, np.round(255 * np.linspace(0, 1, 256) ** (1 / geometry.gamma)).astype(np.uint8))


def named_outputs(
    checkpoint: Checkpoint, pictures: Sequence[np.ndarray], run: Run, channels: int | None = None
) -> list[dict[str, np.ndarray]]:
    """One pass over a batch. For each picture, each channel of each output by its name."""
    manifest = checkpoint.manifest
    names = (manifest.outputs or output_names(manifest.task, manifest.network))[:channels]
    results = run(checkpoint, [gamma_corrected(picture, manifest.input) for picture in pictures], channels)
    return [dict(zip(names, chain.from_iterable(outputs), strict=True)) for outputs in results]
