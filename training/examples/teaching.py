"""A teacher's vessel labels: its probabilities, averaged over a picture and its half turn."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from model_store.imaging.geometry import resize
from model_store.pipelines.network import Run, named_logits, probability
from model_store.store import Checkpoint


@dataclass(frozen=True)
class Teacher:
    """Labels are kept in the folder `kept`, so that a resumed run, or another student, needn't wait for them again."""

    checkpoint: Checkpoint
    run: Run
    kept: Path | None = None

    def labels(self, picture: np.ndarray) -> np.ndarray:
        """Vessel, artery and vein from 0 to 255, at the teacher's input size."""
        if self.kept is None:
            return self._label(picture)
        key = hashlib.sha256(self.checkpoint.manifest.sha256.encode() + picture.tobytes()).hexdigest()
        file = self.kept / f"{key[:32]}.npz"
        if not file.exists():
            self.kept.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(draft := file.with_suffix(f".{os.getpid()}.npz"), labels=self._label(picture))
            draft.replace(file)
        with np.load(file) as arrays:
            return arrays["labels"]

    def _label(self, picture: np.ndarray) -> np.ndarray:
        shown = resize(picture, self.checkpoint.manifest.input.shape, cv2.INTER_CUBIC)
        upright, turned = (
            named_logits(self.checkpoint, np.ascontiguousarray(shown[::step, ::step]), self.run) for step in (1, -1)
        )
        mean = {name: (probability(upright[name]) + probability(turned[name])[::-1, ::-1]) / 2 for name in upright}
        vessel = mean["vessel"]
        kinds = [vessel * mean["artery"], vessel * (1 - mean["artery"])] if "artery" in mean else [0 * vessel] * 2
        return cv2.convertScaleAbs(np.dstack([vessel, *kinds]), alpha=255)
