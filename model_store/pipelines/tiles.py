"""Runs a vessel network on a picture that is larger than its input, as one batch of tiles."""

import math
from itertools import product

import cv2
import numpy as np

from model_store.pipelines.network import Run, named_outputs
from model_store.store import Checkpoint

OVERLAP = 1 / 12  # of a tile's side, at least. A network sees too little context near a tile's edge.


def _starts(first: int, length: int, tile_side: int, picture_side: int) -> list[int]:
    """Where the tiles start along one axis, so that they cover `length` pixels from `first` within the picture."""
    if length <= tile_side:
        return [int(np.clip(first + (length - tile_side) // 2, 0, picture_side - tile_side))]
    count = 1 + math.ceil((length - tile_side) / (tile_side * (1 - OVERLAP)))
    return np.linspace(first, first + length - tile_side, count).round().astype(int).tolist()


def tiled_maps(
    checkpoint: Checkpoint, picture: np.ndarray, run: Run, channels: int | None = None
) -> dict[str, np.ndarray]:
    """The 8-bit maps of a square picture, by name. Where tiles overlap, they are cross-faded.

    Black tiles are skipped, and their maps are 0.
    """
    tile_side = checkpoint.manifest.input.size
    picture_side = len(picture)
    if picture_side == tile_side:
        return named_outputs(checkpoint, [picture], run, channels)[0]
    left, top, width, height = cv2.boundingRect(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))  # of what is not black
    corners = product(_starts(top, height, tile_side, picture_side), _starts(left, width, tile_side, picture_side))
    windows = [np.s_[y : y + tile_side, x : x + tile_side] for y, x in corners]
    windows = [window for window in windows if picture[window].max()] or windows[:1]
    tiles = named_outputs(checkpoint, [picture[window] for window in windows], run, channels)

    steps = np.arange(tile_side, dtype=np.float32)
    ramp = np.minimum(steps, steps[::-1]) + 1
    fade = np.outer(ramp, ramp)  # a tile's weight: 1 in its corners, and greatest in its middle
    weights = np.full((picture_side, picture_side), 1e-6, np.float32)  # not 0, because the sums are divided by them
    for window in windows:
        weights[window] += fade
    maps = {}
    for name in tiles[0]:
        total = np.zeros_like(weights)
        for window, tile in zip(windows, tiles, strict=True):
            total[window] += fade * tile[name]
        maps[name] = cv2.divide(total, weights, dtype=cv2.CV_8U)
    return maps
