"""Vessels: cut the field's square, resize, network, restore."""

from dataclasses import dataclass

import cv2
import numpy as np

from model_store.geometry import Square
from model_store.manifest import Manifest
from model_store.pipelines.locate import Scene
from model_store.pipelines.network import Run, gamma_corrected, probability
from model_store.store import Checkpoint

# The disc's diameter over the field's: 0.14 in a 45 degree photograph, 0.21 in a 30 degree one.
USUAL_DISC, LARGEST_DISC = 0.16, 0.26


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
    square, disc = scene.field.square, scene.disc
    if disc is None:
        return square
    borderless = scene.field.area > 0.97 * np.prod(np.ptp(scene.field.outline, axis=0))
    if disc.diameter / square.side > (USUAL_DISC if borderless else LARGEST_DISC):
        return Square.around(*square.centre, disc.diameter / USUAL_DISC)
    return square


def segment_vessels(scene: Scene, checkpoint: Checkpoint, run: Run) -> Vessels:
    geometry, field, square = checkpoint.manifest.input, scene.field, vessel_square(scene)
    picture = field.cut(scene.photograph.pixels, square, geometry.size)
    (logits,) = run(checkpoint, gamma_corrected(picture, geometry))
    vessel = probability(logits[0])
    vessel *= field.mask(square, geometry.size, field.leeway) > 0
    return Vessels(checkpoint.manifest, square, field.frame, vessel, logits[1] if len(logits) > 1 else None)
