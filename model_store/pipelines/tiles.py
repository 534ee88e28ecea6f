"""Runs a vessel network on a picture that is larger than its input, as one batch of tiles."""

import math
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from model_store.imaging.geometry import Window
from model_store.pipelines.network import Run, named_outputs
from model_store.store import Checkpoint

OVERLAP = 1 / 12  # of a tile's side, at least. A network sees too little context near a tile's edge.


def _starts(first: int, length: int, tile_side: int, picture_side: int) -> list[int]:
    """Where the tiles start along one axis, so that they cover `length` pixels from `first` within the picture."""
    if length <= tile_side:
        return [int(np.clip(first + (length - tile_side) // 2, 0, picture_side - tile_side))]
    count = 1 + math.ceil((length - tile_side) / (tile_side * (1 - OVERLAP)))
    return np.linspace(first, first + length - tile_side, count).round().astype(int).tolist()


def _as_bytes(levels: np.ndarray) -> np.ndarray:
    return levels if levels.dtype == np.uint8 else cv2.convertScaleAbs(levels)


@dataclass(frozen=True, eq=False)
class Tiles:
    """A vessel network's maps of each window of a square picture. Where no window lies, the joined maps are 0."""

    side: int
    windows: list[Window]
    maps: list[dict[str, np.ndarray]]

    def levels(self, name: str) -> np.ndarray | None:
        """The whole map in bytes. The tiles are rounded first, so it is the same whoever rounded them."""
        if name not in self.maps[0]:
            return None
        return _as_bytes(self._joined([_as_bytes(tile[name]) for tile in self.maps]))

    def unrounded(self, name: str) -> np.ndarray | None:
        """The whole map in float32, or None if the network's maps came as bytes."""
        tiles = [tile[name] for tile in self.maps]
        return None if tiles[0].dtype == np.uint8 else self._joined(tiles)

    def _joined(self, tiles: list[np.ndarray]) -> np.ndarray:
        """Where tiles overlap, they are cross-faded."""
        if len(tiles[0]) == self.side:
            return tiles[0]
        steps = np.arange(len(tiles[0]), dtype=np.float32)
        ramp = np.minimum(steps, steps[::-1]) + 1
        fade = np.outer(ramp, ramp)  # a tile's weight: 1 in its corners, and greatest in its middle
        weights = np.full((self.side, self.side), 1e-6, np.float32)  # not 0, because the sums are divided by them
        total = np.zeros_like(weights)
        for window, tile in zip(self.windows, tiles, strict=True):
            weights[window] += fade
            total[window] += fade * tile
        total /= weights
        return total


def run_on_tiles(checkpoint: Checkpoint, picture: np.ndarray, run: Run, channels: int | None = None) -> Tiles:
    """Black tiles are skipped. A picture of the network's own size is one tile."""
    tile_side = checkpoint.manifest.input.size
    side = len(picture)
    windows: list[Window] = [np.s_[:, :]]
    if side > tile_side:
        left, top, width, height = cv2.boundingRect(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))  # of what is not black
        corners = product(_starts(top, height, tile_side, side), _starts(left, width, tile_side, side))
        windows = [np.s_[y : y + tile_side, x : x + tile_side] for y, x in corners]
        windows = [window for window in windows if picture[window].max()] or windows[:1]
    return Tiles(side, windows, named_outputs(checkpoint, [picture[window] for window in windows], run, channels))
