"""The first look at a photograph: its field, whether it is a fundus, the disc, the fovea, the eye, its quality."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from model_store.errors import NotAFundus, ResultWarning
from model_store.imaging.field import Field, find_field
from model_store.imaging.geometry import Circle, main_blob, resize
from model_store.imaging.photograph import Eye, Photograph
from model_store.manifest import FLAWS
from model_store.pipelines.network import Run, named_logits, probability
from model_store.pipelines.quality import Quality, graded, signs
from model_store.store import Checkpoint

Centring = Literal["disc-centred", "macula-centred", "other"]
SMALLEST_DISC = 0.034  # diameter, in fields
SURE_OF_DISC = 0.8  # mean probability over the blob
SURE_OF_EYE = 0.7
# Without a disc and with one. A locator that has learnt flaws has learnt to accept much, so it must be surer.
SURE_OF_FUNDUS = 0.9, 0.75
SURE_OF_FOVEA = 0.15  # the peak of a spot that is 1 where the fovea is plain
CENTRAL = 0.22  # in fields: no farther from the middle
SPECK = 128  # pixels across: a smaller light in a dark frame, enlarged, can look like anything
NARROWEST_FIELD = 1 / 8  # of its length: the locator sees a sliver as a line


@dataclass(frozen=True, eq=False)
class Scene:
    """What the locator has no output for is None."""

    photograph: Photograph
    field: Field
    picture: np.ndarray  # the field's square, as the locator saw it
    fundus: float  # probabilities
    right_eye: float
    disc: Circle | None
    several_discs: bool = False
    fovea: tuple[float, float] | None = None  # x and y; None where it is out of view
    centring: Centring | None = None
    signs: dict[str, float] | None = None  # of quality
    quality: Quality | None = None

    @property
    def eye(self) -> Eye | None:
        if self.disc is None or max(self.right_eye, 1 - self.right_eye) < SURE_OF_EYE:
            return None
        right, doubtful = self.right_eye > 0.5, self.quality is not None and self.quality.grade != "good"
        if doubtful and self.fovea and (self.disc.x > self.fovea[0]) != right:  # a right eye's disc is on the right
            return None
        return "right" if right else "left"

    @property
    def is_fundus(self) -> bool:
        narrow, wide = sorted(np.ptp(self.field.outline, axis=0).tolist())
        is_speck = wide < min(SPECK, max(self.field.frame) / 2)
        quarter = len(self.picture) // 4
        blocks = resize(self.picture[quarter:-quarter, quarter:-quarter], (8, 8)).astype(np.float32)
        is_flattened = np.median(np.abs(blocks - 128)) < 4  # its local mean was replaced by mid grey
        least = 0.5 if self.signs is None else SURE_OF_FUNDUS[self.disc is not None]
        return self.fundus >= least and not (is_speck or is_flattened) and narrow >= NARROWEST_FIELD * wide


def locate(photograph: Photograph, locator: Checkpoint, run: Run) -> Scene:
    scene = _look(photograph, find_field(photograph.pixels), locator, run)
    if not scene.field.neighbour:
        return scene
    other = _look(photograph, scene.field.neighbour, locator, run)
    if not (other.is_fundus and other.disc):
        return scene
    return replace(scene, several_discs=True) if scene.is_fundus and scene.disc else other


def _look(photograph: Photograph, field: Field, locator: Checkpoint, run: Run) -> Scene:
    manifest, size = locator.manifest, locator.manifest.input.size
    picture = field.cut(photograph.pixels, field.square, size)
    logits = named_logits(locator, picture, run)
    fundus, right_eye = (probability(logits[name]).item() for name in ("fundus", "right_eye"))

    disc_map = probability(cv2.resize(logits["disc"].astype(np.float32), (size, size)).astype(np.float16))
    found = _discs(disc_map, manifest.thresholds["disc"])
    disc = found[0].out_of(field.square, size) if found else None
    scene = Scene(photograph, field, picture, fundus, right_eye, disc, len(found) > 1)
    if manifest.network.fovea:
        fovea = _fovea(probability(logits["fovea"]), field)
        scene = replace(scene, fovea=fovea, centring=_centring(field, disc, fovea))
    if manifest.network.flaws:
        whole, flaws = field.whole_square(disc).side, {flaw: probability(logits[flaw]).item() for flaw in FLAWS}
        seen, retina = signs(picture, field, flaws, whole / field.square.side), field.area / (math.pi / 4 * whole**2)
        scene = replace(scene, signs=seen, quality=graded(seen, manifest.grading, retina) if manifest.grading else None)
    return scene


def _discs(disc_map: np.ndarray, threshold: float) -> list[Circle]:
    """The likeliest disc, and a second where there is one as sure and of a like size."""
    found: list[Circle] = []
    smallest = SMALLEST_DISC * len(disc_map)
    while len(found) < 2:
        blob = main_blob(disc_map, threshold)
        if blob.sum() < np.pi * (smallest / 2) ** 2 or disc_map[blob].mean() < SURE_OF_DISC:
            break
        found.append(Circle.of(blob))
        disc_map, smallest = disc_map * ~blob, max(smallest, 0.6 * found[0].diameter)
    return found


def _fovea(spot: np.ndarray, field: Field) -> tuple[float, float] | None:
    """The centre of the brightest spot's upper half."""
    spot = spot * (field.mask(field.square, len(spot)) > 0)
    if spot.max() < SURE_OF_FOVEA:
        return None
    _, regions = cv2.connectedComponents((spot > spot.max() / 2).view(np.uint8))
    moments = cv2.moments((spot - spot.max() / 2) * (regions == regions.flat[spot.argmax()]))
    x, y = (moments[name] / moments["m00"] + 0.5 for name in ("m10", "m01"))
    centre = Circle(x, y, 0).out_of(field.square, len(spot))
    return centre.x, centre.y


def _centring(field: Field, disc: Circle | None, fovea: tuple[float, float] | None) -> Centring:
    """Whichever lies nearer the middle."""
    marks: dict[Centring, tuple[float, float] | None] = {
        "disc-centred": (disc.x, disc.y) if disc else None,
        "macula-centred": fovea,
    }
    offsets = {name: math.dist(mark, field.square.centre) / field.square.side for name, mark in marks.items() if mark}
    offsets["other"] = CENTRAL
    return min(offsets, key=offsets.__getitem__)


def require_fundus(scene: Scene, force: bool) -> list[ResultWarning]:
    if scene.is_fundus:
        return []
    if force:
        return [ResultWarning("not_a_fundus", "The picture doesn't look like a fundus, so the masks may mean nothing.")]
    raise NotAFundus(
        "The picture doesn't look like a fundus photograph. If it was filtered or enhanced, send the original. "
        "To segment it as it is, set force=true in a request, or --force in a command."
    )
