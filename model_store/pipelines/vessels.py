"""Vessels: cut the field's square, resize, network, continue the faint vessels, restore."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from model_store.imaging.geometry import Square
from model_store.manifest import Manifest
from model_store.pipelines.network import Run, probability
from model_store.pipelines.rim_arcs import erase_rim_arcs
from model_store.pipelines.scene import Scene
from model_store.pipelines.tiles import tiled_logits
from model_store.store import Checkpoint

MOST_FIELDS = 3  # a wide field is drawn at most so many usual fields across, which bounds the time and the memory
RIDGE = 5  # pixels: a faint vessel's ridge is the highest probability within a square of this side
OWN_WIDTH = 0.5  # a faint vessel ends where the probability falls to this share of its ridge's


@dataclass(frozen=True, eq=False)
class Vessels:
    """The network's maps of `square`, which the methods restore to the photograph's size."""

    manifest: Manifest
    square: Square
    frame: tuple[int, int]
    vessel: np.ndarray  # probability
    artery_logits: np.ndarray | None  # artery rather than vein
    picture: np.ndarray | None = None  # what the network was shown

    def probability(self) -> np.ndarray:
        return self.square.paste(self.vessel, self.frame)

    def probability_map(self, name: str) -> np.ndarray | None:
        """The probability of `vessel`, or of `artery`."""
        if name == "vessel":
            return self.probability()
        return None if self.artery_logits is None else self.square.paste(probability(self.artery_logits), self.frame)

    @cached_property
    def continued(self) -> np.ndarray:
        """The probability, raised past the threshold along the faint vessels that continue sure ones.

        A lower threshold would find them too, but it would widen every vessel. This widens a sure vessel only where
        its edge is so soft that the probability does not halve within two pixels.
        """
        threshold = self.manifest.thresholds["vessel"]
        if self.manifest.faint_threshold is None:
            return self.vessel
        is_faint = self.vessel > self.manifest.faint_threshold
        region_count, regions = cv2.connectedComponents(is_faint.view(np.uint8))

        # The rest works on the faint pixels alone, which are a small part of the picture.
        places = np.flatnonzero(is_faint)
        values = self.vessel.take(places)
        labels = regions.take(places).astype(np.intp)
        ridges = cv2.dilate(self.vessel, np.ones((RIDGE, RIDGE), np.uint8)).take(places)
        region_has_sure_pixel = np.bincount(labels[values > threshold], minlength=region_count) > 0
        gains = np.maximum(threshold / (OWN_WIDTH * ridges) * region_has_sure_pixel.take(labels), 1)
        raised = self.vessel.copy()
        raised.put(places, values * gains)
        return raised

    def mask(self) -> np.ndarray:
        return self._restored(self.continued, "vessel")

    def artery(self) -> np.ndarray | None:
        """Where a vessel, if there is one, is an artery. None from a network that doesn't tell."""
        return None if self.artery_logits is None else self._restored(probability(self.artery_logits), "artery")

    def _restored(self, values: np.ndarray, channel: str) -> np.ndarray:
        """The mask at the photograph's size. The map is resized in 8 bits, which needs a quarter of the memory."""
        threshold = int(255 * self.manifest.thresholds[channel])
        return self.square.paste_above(cv2.convertScaleAbs(values, alpha=255), threshold, self.frame)


def vessel_view(scene: Scene, size: int) -> tuple[Square, int]:
    """The square to segment, and how wide to draw it so that the retina has the scale of a field drawn `size` wide.

    A close crop takes a larger square than its field's. A wide field is drawn wider than the network's input.
    """
    if scene.pole is None:
        return scene.field.whole_square(scene.disc), size
    fields = min(scene.field.square.side / scene.pole.square.side, MOST_FIELDS)
    return scene.field.square, round(fields * size / 32) * 32


def segment_vessels(scene: Scene, checkpoint: Checkpoint, run: Run) -> Vessels:
    field = scene.field
    square, size = vessel_view(scene, checkpoint.manifest.input.size)
    picture = field.cut(scene.photograph.pixels, square, size)
    logits = tiled_logits(checkpoint, picture, run)
    vessel = probability(logits["vessel"])
    np.copyto(vessel, 0, where=field.mask(square, size, field.leeway) == 0)
    erase_rim_arcs(vessel, picture, field, square)
    return Vessels(checkpoint.manifest, square, field.frame, vessel, logits.get("artery"), picture)
