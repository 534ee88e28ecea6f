"""Disc and cup: crop around the located disc, polar transform, network, inverse transform, clean up, CDR."""

from dataclasses import dataclass

import cv2
import numpy as np

from model_store.cdr import Extent, Ratios, extent, ratios
from model_store.errors import DiscNotFound
from model_store.field import Field
from model_store.geometry import Circle, Square, main_blob
from model_store.manifest import Geometry, Manifest
from model_store.pipelines.locate import Scene
from model_store.pipelines.network import Run, gamma_corrected, probability
from model_store.polar import from_view, to_view
from model_store.store import Checkpoint

NOT_FOUND = "No optic disc was found. Send a photograph that shows the disc, or ask for the vessels alone."


@dataclass(frozen=True, eq=False)
class DiscCup:
    """Masks at the photograph's size. The disc includes the cup.

    `doubt` is how far the vertical CDR moves between a strict and a generous reading of the two probability maps.
    """

    manifest: Manifest
    disc: np.ndarray
    cup: np.ndarray
    disc_extent: Extent
    cup_extent: Extent | None
    doubt: float

    @property
    def cdr(self) -> Ratios | None:
        return ratios(self.disc_extent, self.cup_extent) if self.cup_extent else None

    @property
    def cdr_interval(self) -> tuple[float, float] | None:
        cdr, interval = self.cdr, self.manifest.cdr_interval
        if cdr is None or interval is None:
            return None
        reach = interval.floor + interval.scale * self.doubt
        return max(0.0, cdr.vertical - reach), min(1.0, cdr.vertical + reach)


def disc_square(disc: Circle, field: Field, geometry: Geometry) -> Square:
    return Square.around(disc.x, disc.y, 2 * (geometry.reach * disc.diameter + geometry.margin * field.square.side))


def crop_size(geometry: Geometry) -> int:
    """The crop is a little finer than the network's view of it: 300 for 256."""
    return geometry.size * 75 // 64


def segment_disc_cup(scene: Scene, checkpoint: Checkpoint, run: Run) -> DiscCup:
    if scene.disc is None:
        raise DiscNotFound(NOT_FOUND)
    manifest, field = checkpoint.manifest, scene.field
    geometry, size = manifest.input, crop_size(manifest.input)
    square = disc_square(scene.disc, field, geometry)
    crop = field.cut(scene.photograph.pixels, square, size)
    (logits,) = run(checkpoint, gamma_corrected(to_view(crop, geometry), geometry))

    visible = field.mask(square, size) > 0
    disc_map, cup_map = (from_view(probability(channel), geometry, size) * visible for channel in logits)
    disc = _restored(disc_map, manifest.thresholds["disc"], square, field.frame)
    cup = _restored(cup_map, manifest.thresholds["cup"], square, field.frame)
    cup &= disc
    disc_extent = extent(disc)
    if disc_extent is None:
        raise DiscNotFound(NOT_FOUND)
    return DiscCup(manifest, disc, cup, disc_extent, extent(cup), _doubt(disc_map, cup_map))


def _restored(values: np.ndarray, threshold: float, square: Square, frame: tuple[int, int]) -> np.ndarray:
    """The main blob, whole. Its edge is found after resizing, so that it is smooth at any size."""
    blob = main_blob(values, threshold).view(np.uint8)
    kept = values * cv2.dilate(blob, np.ones((5, 5), np.uint8))
    kept[(blob > 0) & (values <= threshold)] = 1
    return square.paste(cv2.convertScaleAbs(kept, alpha=255), frame) > int(255 * threshold)


def _doubt(disc_map: np.ndarray, cup_map: np.ndarray) -> float:
    def cdr(cup_threshold: float) -> float:
        cup, disc = (
            main_blob(*pair).any(1).sum() for pair in ((cup_map, cup_threshold), (disc_map, 1 - cup_threshold))
        )
        return min(1.0, float(cup / max(disc, 1)))

    return max(0.0, cdr(0.02) - cdr(0.98))
