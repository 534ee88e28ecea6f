"""Runs a network on a picture that is larger than its input, one tile at a time."""

import math
from itertools import product

import cv2
import numpy as np

from model_store.pipelines.network import Run, named_logits
from model_store.store import Checkpoint

OVERLAP = 1 / 12  # of a tile's side, at least. A network sees too little context near a tile's edge.


def _starts(first: int, length: int, side: int, size: int) -> list[int]:
    """Where tiles of `side` start, so that they cover `length` pixels from `first` and stay within `size`."""
    if length <= side:
        return [int(np.clip(first + (length - side) // 2, 0, size - side))]
    count = 1 + math.ceil((length - side) / (side * (1 - OVERLAP)))
    return np.linspace(first, first + length - side, count).round().astype(int).tolist()


def tiled_logits(checkpoint: Checkpoint, picture: np.ndarray, run: Run) -> dict[str, np.ndarray]:
    """As `named_logits`, for a square picture. Where tiles overlap, they are cross-faded. Black tiles are skipped."""
    side = checkpoint.manifest.input.size
    size = len(picture)
    if size == side:
        return named_logits(checkpoint, picture, run)
    left, top, width, height = cv2.boundingRect(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
    ramp = np.minimum(np.arange(side, dtype=np.float32), np.arange(side, dtype=np.float32)[::-1]) + 1
    fade = np.outer(ramp, ramp)
    weights = np.full((size, size), 1e-3, np.float32)
    sums = {name: np.zeros_like(weights) for name in checkpoint.manifest.thresholds}
    for y, x in product(_starts(top, height, side, size), _starts(left, width, side, size)):
        window = np.s_[y : y + side, x : x + side]
        tile = picture[window]
        if tile.any():
            weights[window] += fade
            for name, logits in named_logits(checkpoint, np.ascontiguousarray(tile), run).items():
                sums[name][window] += fade * logits
    sums["vessel"][weights < 1] = -1  # outside every tile
    return {name: (total / weights).astype(np.float16) for name, total in sums.items()}
