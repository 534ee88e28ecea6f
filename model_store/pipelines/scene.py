"""What the first look at a photograph found. Every later step builds on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from model_store.imaging.field import Field
from model_store.imaging.geometry import Circle, resize
from model_store.imaging.photograph import Eye, Photograph, is_grey
from model_store.imaging.stretch import NO_STRETCH, Transform
from model_store.pipelines.kinds import MODALITIES, Evidence, Kind, Recognition
from model_store.pipelines.quality import Quality

Centring = Literal["disc-centred", "macula-centred", "other"]
SURE_OF_EYE = 0.7
# A locator that has learnt flaws has learnt to accept much, so it must be this sure of a fundus.
SURE_WITH_DISC = 0.75
SURE_WITHOUT_DISC = 0.9
TRUST_FOVEA_FROM = 0.95  # the probability of a fundus. Below it, a dark patch in an infant's periphery passes for one.
PLAIN_FUNDUS = 0.997  # most clear photographs reach this probability, and few frames from a video or a phone do
FOVEA_DISTANCE = 2.6  # the usual one from the disc's centre, in disc diameters
SPECK = 128  # pixels across: a smaller light in a dark frame, enlarged, can look like anything
NARROWEST_FIELD = 1 / 8  # of its length: the locator sees a sliver as a line


@dataclass(frozen=True, eq=False)
class Scene:
    """A field is None where the locator has no output for it. Places are in the photograph's pixels."""

    photograph: Photograph
    field: Field
    picture: np.ndarray  # the square of `view`, as the locator saw it
    fundus: float  # the probability that it is a fundus photograph
    right_eye: float  # the probability that it shows a right eye
    disc: Circle | None
    several_discs: bool = False
    fovea: tuple[float, float] | None = None  # x and y; None where it is out of view
    centring: Centring | None = None
    features: dict[str, float] | None = None  # that the photograph's grade weighs
    quality: Quality | None = None
    recognition: Recognition | None = None
    pole: Field | None = None  # in a wide field, the part that a 45-degree photograph would show
    transform: Transform = NO_STRETCH  # from `photograph`, which may be a round copy, to the picture that was sent

    @property
    def view(self) -> Field:
        """The part of the field in which the landmarks were found and the quality was judged."""
        return self.pole or self.field

    @property
    def kind(self) -> Kind | None:
        """A picture that is no fundus is `other`, even to a locator that knows no kinds."""
        if not self.is_fundus:
            return "other"
        kind = self.recognition.kind if self.recognition else None
        return "wide-field" if self.pole and kind not in (*MODALITIES, "other") else kind

    @property
    def findings(self) -> frozenset[str]:
        """The signs of disease that the picture shows. They are fitted to whole photographs, and to nothing else."""
        if self.recognition is None or self.kind in (*MODALITIES, "other") or self.is_close_crop:
            return frozenset()
        if not self.recognition.findings & {"lesions", "myopia"}:  # then something other than disease hides the retina
            return self.recognition.findings - {"hidden_retina"}
        return self.recognition.findings

    @property
    def is_close_crop(self) -> bool:
        return self.quality is not None and "too_little_retina" in self.quality.reasons

    @property
    def eye(self) -> Eye | None:
        """None where the locator is unsure, or where a poor photograph's landmarks contradict it."""
        if self.disc is None or max(self.right_eye, 1 - self.right_eye) < SURE_OF_EYE:
            return None
        is_right = self.right_eye > 0.5
        is_poor = self.quality is not None and self.quality.grade != "good"
        if is_poor and self.fovea and (self.disc.x > self.fovea[0]) != is_right:  # a right eye's disc is on the right
            return None
        return "right" if is_right else "left"

    @property
    def is_too_little(self) -> bool:
        """Whether the lit part is only a speck or a sliver."""
        narrow, wide = sorted(np.ptp(self.field.outline, axis=0).tolist())
        return wide < min(SPECK, max(self.field.frame) / 2) or narrow < NARROWEST_FIELD * wide

    @property
    def is_flattened(self) -> bool:
        """Whether a filter has replaced the local mean by mid grey, which takes the cup's pallor away."""
        blocks = resize(self._middle, (8, 8)).astype(np.float32)
        return bool(np.median(np.abs(blocks - 128)) < 4)

    @property
    def looks_like_a_photograph(self) -> bool:
        if self.features is None:
            return self.fundus >= 0.5
        return self.fundus >= (SURE_WITH_DISC if self.disc else SURE_WITHOUT_DISC)

    @property
    def disc_colours(self) -> np.ndarray:
        """The disc's pixels in `picture`, a row each. There are none without a disc."""
        if self.disc is None:
            return np.empty((0, 3), np.uint8)
        return self.picture[self.disc.into(self.view.square, len(self.picture)).mask(self.picture.shape[:2])]

    @property
    def evidence(self) -> Evidence:
        """What was seen here that bears on the kind of picture."""
        grey = is_grey(self.picture)
        brightness = None
        if grey and len(self.disc_colours):
            brightness = float(self.disc_colours.mean() / (self._middle.mean() + 1))
        has_landmark = self.disc is not None or (self.fovea is not None and self.fundus >= TRUST_FOVEA_FROM)
        features = {
            "no_landmark": float(not has_landmark),
            "plain_pole": float(bool(self.disc and self.fovea) and self.fundus >= PLAIN_FUNDUS),
            "unlike_a_photograph": float(not self.looks_like_a_photograph),
            "haze": self.features["haze"] if self.features else 0,
        }
        return Evidence(grey, brightness, features)

    @property
    def _middle(self) -> np.ndarray:
        quarter = len(self.picture) // 4
        return self.picture[quarter:-quarter, quarter:-quarter]

    @cached_property
    def is_fundus(self) -> bool:
        """Whether it shows a retina, in a picture of any kind."""
        is_retina = self.looks_like_a_photograph or (self.recognition is not None and self.recognition.is_retina)
        return is_retina and not (self.is_too_little or self.is_flattened)
