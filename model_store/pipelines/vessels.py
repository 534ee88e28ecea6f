"""Vessels: cut the field's square, resize, network, continue the faint vessels, restore."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from model_store.imaging.field import NEGATIVE_RANGE
from model_store.imaging.geometry import Square
from model_store.manifest import Manifest
from model_store.pipelines.network import Run, level_of
from model_store.pipelines.rim_arcs import erase_rim_arcs
from model_store.pipelines.scene import Scene
from model_store.pipelines.tiles import run_on_tiles
from model_store.store import Checkpoint

MOST_FIELDS = 3  # a wide field is drawn at most so many usual fields across, which bounds the time and the memory
RIDGE = 5  # pixels: a faint vessel's ridge is the highest probability within a square of this side
OWN_WIDTH = 0.5  # a faint vessel ends where the probability falls to this share of its ridge's


@dataclass(frozen=True, eq=False)
class Vessels:
    """The network's maps of `square`, which the methods restore to the photograph's size.

    A map holds probabilities as levels from 0 to 255.
    """

    manifest: Manifest
    square: Square
    frame: tuple[int, int]
    vessel: np.ndarray
    artery: np.ndarray | None  # artery rather than vein; None if the network doesn't tell, or if it was not asked to
    picture: np.ndarray | None = None  # the square as the network was shown it, before any holding back of dye
    unrounded: np.ndarray | None = None  # `vessel` in float32, from a network that ran in this process

    def probability_map(self, name: str) -> np.ndarray | None:
        """The probability of `vessel`, or of `artery`, from 0 to 1."""
        vessel = self.vessel if self.unrounded is None else self.unrounded
        levels = vessel if name == "vessel" else self.artery
        return None if levels is None else self.square.paste(levels / np.float32(255), self.frame)

    @cached_property
    def continued(self) -> np.ndarray:
        """The vessel map, raised past the threshold along the faint vessels that continue sure ones.

        A lower threshold would find them too, but it would widen every vessel. This widens a sure vessel only where
        its edge is so soft that the probability does not halve within two pixels.
        """
        threshold = 255 * self.manifest.thresholds["vessel"]
        if self.manifest.faint_threshold is None:
            return self.vessel
        is_faint = self.vessel > level_of(self.manifest.faint_threshold)
        region_count, regions = cv2.connectedComponents(is_faint.view(np.uint8))

        # The rest works on the faint pixels alone, which are a small part of the picture.
        places = np.flatnonzero(is_faint)
        values = self.vessel.take(places)
        labels = regions.take(places).astype(np.intp)
        ridges = cv2.dilate(self.vessel, np.ones((RIDGE, RIDGE), np.uint8)).take(places)
        region_has_sure_pixel = np.bincount(labels[values > threshold], minlength=region_count) > 0
        gains = np.maximum(threshold / (np.float32(OWN_WIDTH) * ridges) * region_has_sure_pixel.take(labels), 1)
        raised = self.vessel.copy()
        raised.put(places, np.rint(values * gains).clip(max=255).astype(np.uint8))
        return raised

    def mask(self) -> np.ndarray:
        return self._restored(self.continued, "vessel")

    def artery_mask(self) -> np.ndarray | None:
        """Where a vessel, if there is one, is an artery."""
        return None if self.artery is None else self._restored(self.artery, "artery")

    def _restored(self, levels: np.ndarray, channel: str) -> np.ndarray:
        """The mask at the photograph's size. The map is resized before it is thresholded, so that edges are smooth."""
        return self.square.paste_above(levels, level_of(self.manifest.thresholds[channel]), self.frame)


def vessel_view(scene: Scene, size: int) -> tuple[Square, int]:
    """The square to segment, and how wide to draw it so that the retina has the scale of a field drawn `size` wide.

    A close crop takes a larger square than its field's. A wide field is drawn wider than the network's input.
    """
    if scene.pole is None:
        return scene.field.whole_square(scene.disc), size
    fields = min(scene.field.square.side / scene.pole.square.side, MOST_FIELDS)
    return scene.field.square, round(fields * size / 32) * 32


def _with_dye_held_back(negative: np.ndarray) -> np.ndarray:
    """Flattens the deepest shades of an angiogram's negative, or the network takes the fullest vessels for pigment.

    The curve was among the best of those tried on angiograms simulated from training photographs.
    """
    black, white = NEGATIVE_RANGE
    dye = np.clip((black - np.arange(256)) / (black - white), 0, 1)
    curve = (black - 70 * dye**0.25).round().astype(np.uint8)
    curve[0] = 0  # outside the field
    return cv2.LUT(negative, curve)


def segment_vessels(scene: Scene, checkpoint: Checkpoint, run: Run, with_arteries: bool = True) -> Vessels:
    field = scene.field
    square, size = vessel_view(scene, checkpoint.manifest.input.size)
    picture = field.cut(scene.photograph.pixels, square, size)
    shown = _with_dye_held_back(picture) if field.inverted else picture
    tiles = run_on_tiles(checkpoint, shown, run, channels=None if with_arteries else 1)
    found = tiles.levels("vessel")
    assert found is not None
    inside = field.mask(square, size, field.leeway)
    vessel = found & inside
    erase_rim_arcs(vessel, picture, field, square)
    unrounded = tiles.unrounded("vessel")
    if unrounded is not None:
        unrounded[(inside == 0) | (vessel != found)] = 0
    return Vessels(checkpoint.manifest, square, field.frame, vessel, tiles.levels("artery"), picture, unrounded)
