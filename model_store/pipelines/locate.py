"""The first look at a photograph: its field, whether it is a fundus, where the disc is, and which eye."""

from dataclasses import dataclass

import cv2
import numpy as np

from model_store.errors import NotAFundus
from model_store.field import Field, find_field
from model_store.geometry import Circle, main_blob
from model_store.photograph import Eye, Notice, Photograph
from model_store.pipelines.network import Run, gamma_corrected, probability
from model_store.store import Checkpoint

SMALLEST_DISC = 0.034  # diameter, in fields
SURE_OF_DISC = 0.8  # mean probability over the blob
SURE_OF_EYE = 0.7
SPECK = 128  # pixels across: a smaller light in a dark frame, enlarged, can look like anything
NARROWEST_FIELD = 1 / 8  # of its length: the locator sees a sliver as a line


@dataclass(frozen=True, eq=False)
class Scene:
    photograph: Photograph
    field: Field
    picture: np.ndarray  # the field's square, as the locator saw it
    fundus: float  # probabilities
    right_eye: float
    disc: Circle | None

    @property
    def eye(self) -> Eye | None:
        if self.disc is None or max(self.right_eye, 1 - self.right_eye) < SURE_OF_EYE:
            return None
        return "right" if self.right_eye > 0.5 else "left"

    @property
    def is_fundus(self) -> bool:
        narrow, wide = sorted(np.ptp(self.field.outline, axis=0).tolist())
        is_speck = wide < min(SPECK, max(self.field.frame) / 2)
        return self.fundus >= 0.5 and not is_speck and narrow >= NARROWEST_FIELD * wide


def locate(photograph: Photograph, locator: Checkpoint, run: Run) -> Scene:
    geometry = locator.manifest.input
    field = find_field(photograph.pixels)
    picture = field.cut(photograph.pixels, field.square, geometry.size)
    logits, fundus, right_eye = run(locator, gamma_corrected(picture, geometry))

    disc_map = probability(cv2.resize(logits[0].astype(np.float32), geometry.shape).astype(np.float16))
    blob = main_blob(disc_map, locator.manifest.thresholds["disc"])
    disc = None
    if blob.sum() >= np.pi * (SMALLEST_DISC * geometry.size / 2) ** 2 and disc_map[blob].mean() >= SURE_OF_DISC:
        disc = Circle.of(blob).out_of(field.square, geometry.size)
    return Scene(photograph, field, picture, probability(fundus).item(), probability(right_eye).item(), disc)


def require_fundus(scene: Scene, force: bool) -> list[Notice]:
    if scene.is_fundus:
        return []
    if force:
        return [Notice("not_a_fundus", "The picture doesn't look like a fundus, so the masks may mean nothing.")]
    raise NotAFundus("The picture doesn't look like a fundus photograph. If it is one, send it with force=true.")
