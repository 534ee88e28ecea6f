"""What a teacher makes of a photograph: soft vessel labels to learn from, and masks to validate against."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from model_store.errors import DiscNotFound
from model_store.imaging.geometry import resize
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.network import Run, probability
from model_store.pipelines.scene import Scene
from model_store.pipelines.tiles import tiled_logits
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint
from training.datasets import Labels


@dataclass(frozen=True)
class Teacher:
    """Labels are kept in the folder `kept`, so that a resumed run, or another student, needn't wait for them again."""

    checkpoint: Checkpoint
    run: Run
    kept: Path | None = None

    def labels(self, picture: np.ndarray, fields: float = 1) -> np.ndarray:
        """Vessel, artery and vein from 0 to 255: the mean of the picture and its half turn.

        `fields` is how many usual fields the picture spans, which is over 1 for a wide field.
        """
        if self.kept is None:
            return self._label(picture, fields)
        key = hashlib.sha256(self.checkpoint.manifest.sha256.encode() + picture.tobytes()).hexdigest()
        file = self.kept / f"{key[:32]}.npz"
        if not file.exists():
            self.kept.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(draft := file.with_suffix(f".{os.getpid()}.npz"), labels=self._label(picture, fields))
            draft.replace(file)
        with np.load(file) as arrays:
            return arrays["labels"]

    def _label(self, picture: np.ndarray, fields: float) -> np.ndarray:
        size = round(fields * self.checkpoint.manifest.input.size)
        shown = resize(picture, (size, size), cv2.INTER_CUBIC)
        upright, turned = (
            tiled_logits(self.checkpoint, np.ascontiguousarray(shown[::step, ::step]), self.run) for step in (1, -1)
        )
        mean = {name: (probability(upright[name]) + probability(turned[name])[::-1, ::-1]) / 2 for name in upright}
        vessel = mean["vessel"]
        kinds = [vessel * mean["artery"], vessel * (1 - mean["artery"])] if "artery" in mean else [0 * vessel] * 2
        return cv2.convertScaleAbs(np.dstack([vessel, *kinds]), alpha=255)


def teacher_masks(scene: Scene, teacher: Checkpoint, run: Run) -> Labels | None:
    """The teacher's masks, as validation labels. None if the vessel mask or the cup is empty, or no disc is found."""
    if teacher.manifest.task == "vessel":
        mask = segment_vessels(scene, teacher, run).mask()
        return Labels(vessel=mask) if mask.any() else None
    try:
        found = segment_disc_cup(scene, teacher, run)
    except DiscNotFound:
        return None
    return Labels(disc=found.disc, cup=found.cup) if found.cup.any() else None
