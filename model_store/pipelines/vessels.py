"""Vessels: cut the field's square, resize, network, restore."""

from dataclasses import dataclass

import cv2
import numpy as np

from model_store.imaging.geometry import Square
from model_store.manifest import Manifest
from model_store.pipelines.locate import Scene
from model_store.pipelines.network import Run, named_logits, probability
from model_store.pipelines.rim_arcs import erase_rim_arcs
from model_store.store import Checkpoint


@dataclass(frozen=True, eq=False)
class Vessels:
    """The network's maps of `square`, which the methods restore to the photograph's size."""

    manifest: Manifest
    square: Square
    frame: tuple[int, int]
    vessel: np.ndarray  # probability
    artery_logits: np.ndarray | None  # artery rather than vein

    def probability(self) -> np.ndarray:
        return self.square.paste(self.vessel, self.frame)

    def probability_map(self, name: str) -> np.ndarray | None:
        """The probability of `vessel`, or of `artery`."""
        if name == "vessel":
            return self.probability()
        return None if self.artery_logits is None else self.square.paste(probability(self.artery_logits), self.frame)

    def mask(self) -> np.ndarray:
        return self._restored(self.vessel, "vessel")

    def artery(self) -> np.ndarray | None:
        """Where a vessel, if there is one, is an artery. None from a network that doesn't tell."""
        return None if self.artery_logits is None else self._restored(probability(self.artery_logits), "artery")

    def _restored(self, values: np.ndarray, channel: str) -> np.ndarray:
        """Resized in 8 bits: a quarter of the memory at 64 megapixels."""
        levels = self.square.paste(cv2.convertScaleAbs(values, alpha=255), self.frame)
        return levels > int(255 * self.manifest.thresholds[channel])


def vessel_square(scene: Scene) -> Square:
    """The field's square or, for a close crop, the larger one in which the vessels have their usual scale."""
    return scene.field.whole_square(scene.disc)


def segment_vessels(scene: Scene, checkpoint: Checkpoint, run: Run) -> Vessels:
    geometry, field, square = checkpoint.manifest.input, scene.field, vessel_square(scene)
    picture = field.cut(scene.photograph.pixels, square, geometry.size)
    logits = named_logits(checkpoint, picture, run)
    vessel = probability(logits["vessel"])
    vessel *= field.mask(square, geometry.size, field.leeway) > 0
    erase_rim_arcs(vessel, picture, field, square)
    return Vessels(checkpoint.manifest, square, field.frame, vessel, logits.get("artery"))
