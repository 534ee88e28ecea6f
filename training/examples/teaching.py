"""What a teacher makes of a photograph: soft vessel labels to learn from, and masks to validate against."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from model_store.errors import DiscNotFound
from model_store.imaging.geometry import resize
from model_store.manifest import CHANNELS
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.network import Run
from model_store.pipelines.scene import Scene
from model_store.pipelines.tiles import run_on_tiles
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Checkpoint
from training.datasets import Labels
from training.recipe import Teaching

# Upright, a half turn, and the mirror images in the two diagonals. Each undoes itself.
VIEWS: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    lambda picture: picture,
    lambda picture: picture[::-1, ::-1],
    lambda picture: picture.swapaxes(0, 1),
    lambda picture: picture[::-1, ::-1].swapaxes(0, 1),
)


@dataclass(frozen=True)
class Teacher:
    """Labels are kept in the folder `kept`, so that a resumed run, or another student, needn't wait for them again."""

    checkpoint: Checkpoint
    run: Run
    teaching: Teaching
    kept: Path | None = None

    def labels(self, picture: np.ndarray, fields: float = 1) -> np.ndarray:
        """Vessel, artery and vein from 0 to 255, as the mean of several views of the picture.

        `fields` is how many usual fields the picture spans, which is over 1 for a wide field.
        """
        if self.kept is None:
            return self._label(picture, fields)
        method = f"{self.checkpoint.manifest.sha256} {self.teaching.model_dump_json()} {fields}"
        key = hashlib.sha256(method.encode() + picture.tobytes()).hexdigest()
        file = self.kept / f"{key[:32]}.npz"
        if not file.exists():
            self.kept.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{os.getpid()}.npz")
            np.savez_compressed(draft, labels=self._label(picture, fields))
            draft.replace(file)
        with np.load(file) as arrays:
            return arrays["labels"]

    def _label(self, picture: np.ndarray, fields: float) -> np.ndarray:
        size = round(fields * self.checkpoint.manifest.input.size)
        maps = []
        for view, scale in zip(VIEWS, self.teaching.view_scales, strict=False):
            shown = view(resize(picture, (round(scale * size),) * 2, cv2.INTER_CUBIC))
            maps.append([view(resize(found, (size, size))) for found in self._probabilities(shown)])
        vessel, *others = np.mean(maps, axis=0)
        if not others:
            return cv2.convertScaleAbs(np.dstack([vessel, 0 * vessel, 0 * vessel]), alpha=255)
        artery = others[0]
        if self.teaching.sharpen_arteries:
            artery = artery**2 / (artery**2 + (1 - artery) ** 2)
        return cv2.convertScaleAbs(np.dstack([vessel, vessel * artery, vessel * (1 - artery)]), alpha=255)

    def _probabilities(self, picture: np.ndarray) -> list[np.ndarray]:
        """The map of each of the teacher's outputs. A picture that is smaller than its input is framed in black."""
        missing = max(0, self.checkpoint.manifest.input.size - len(picture))
        margin = missing // 2, missing - missing // 2
        tiles = run_on_tiles(self.checkpoint, np.pad(picture, (margin, margin, (0, 0))), self.run)
        inside = slice(margin[0], margin[0] + len(picture))
        maps = map(tiles.levels, CHANNELS["vessel"])
        return [levels[inside, inside] / np.float32(255) for levels in maps if levels is not None]


def with_weights_of(original: Checkpoint, run: Run) -> Run:
    """For copies of a checkpoint that differ only in their manifests. They all run on the original's network."""

    def run_original(
        checkpoint: Checkpoint, pictures: Sequence[np.ndarray], channels: int | None = None
    ) -> list[tuple[np.ndarray, ...]]:
        return run(original, pictures, channels)

    return run_original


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
