"""Runs a network on a picture that is larger than its input, one tile at a time."""

import math
from itertools import product

import cv2
import numpy as np

from model_store.pipelines.network import Run, named_logits
from model_store.store import Checkpoint

OVERLAP = 1 / 12  # of a tile's side, at least. A network sees too little context near a tile's edge.


def _starts(first: int, length: int, tile_side: int, picture_side: int) -> list[int]:
    """Where the tiles start along one axis, so that they cover `length` pixels from `first` within the picture."""
    if length <= tile_side:
        return [int(np.clip(first + (length - tile_side) // 2, 0, picture_side - tile_side))]
    count = 1 + math.ceil((length - tile_side) / (tile_side * (1 - OVERLAP)))
    return np.linspace(first, first + length - tile_side, count).round().astype(int).tolist()


def tiled_logits(checkpoint: Checkpoint, picture: np.ndarray, run: Run) -> dict[str, np.ndarray]:
    """As `named_logits`, for a square picture. Where tiles overlap, they are cross-faded. Black tiles are skipped."""
    tile_side = checkpoint.manifest.input.size
    picture_side = len(picture)
    if picture_side == tile_side:
        return named_logits(checkpoint, picture, run)
    left, top, width, height = cv2.boundingRect(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))  # of what is not black
    steps = np.arange(tile_side, dtype=np.float32)
    ramp = np.minimum(steps, steps[::-1]) + 1
    fade = np.outer(ramp, ramp)  # a tile's weight: 1 in its corners, and greatest in its middle
    weights = np.full((picture_side, picture_side), 1e-3, np.float32)  # not 0, because the sums are divided by them
    sums = {name: np.zeros_like(weights) for name in checkpoint.manifest.thresholds}
    tops = _starts(top, height, tile_side, picture_side)
    lefts = _starts(left, width, tile_side, picture_side)
    for y, x in product(tops, lefts):
        window = np.s_[y : y + tile_side, x : x + tile_side]
        tile = picture[window]
        if tile.any():
            weights[window] += fade
            for name, logits in named_logits(checkpoint, np.ascontiguousarray(tile), run).items():
                sums[name][window] += fade * logits
    outside_every_tile = weights < 1
    sums["vessel"][outside_every_tile] = -1  # the division makes this a logit of -1000: no vessel
    return {name: (total / weights).astype(np.float16) for name, total in sums.items()}
