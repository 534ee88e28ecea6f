"""What kind of picture it is, and whether it is like the pictures that the networks were checked on.

A classifier names the kind, but it knows only the kinds that it was shown. The distance from that kind's examples
catches the kinds that nobody has collected.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from model_store.manifest import CLASSES, FINDINGS, Familiarity

Kind = Literal["colour", "red-free", "wide-field", "infrared", "autofluorescence", "angiogram", "other"]
MODALITIES: tuple[Kind, ...] = ("infrared", "autofluorescence", "angiogram")  # in which a cup has no pallor
SURE_OF_CLASS = 0.8
SURE_OF_RETINA = 0.97
FARTHEST_RETINA = 3  # times the distance at which a picture is unfamiliar
MAYBE_WIDE = 0.08  # a search for the disc costs only time, so a slight chance is enough


@dataclass(frozen=True)
class Recognition:
    likeliest: Kind  # a wide field is recognised later, by its scale
    retina: float  # the probability that it shows a retina of any kind
    is_retina: bool
    maybe_wide: bool
    is_known_other: bool  # it is like the infants' and smartphone pictures that the classifier was shown
    distance: float  # from the examples of the likeliest kind; above 1 is unfamiliar
    findings: frozenset[str] = frozenset()  # those of `FINDINGS` that the picture shows

    @property
    def kind(self) -> Kind:
        return "other" if self.distance > 1 or self.is_known_other else self.likeliest


@dataclass(frozen=True)
class Evidence:
    """What the rest of the locator saw, which is weighed with the classifier's outputs."""

    is_grey: bool
    disc_brightness: float | None  # over that of the picture's middle; only for a grey picture with a disc
    features: dict[str, float]  # for the checkpoint's `familiarity`

    def rules_out(self, name: str) -> bool:
        """Whether the picture can't be of this class. The disc is bright if red-free, and dark in autofluorescence."""
        if self.disc_brightness is None:
            return False
        if name == "red-free":
            return self.disc_brightness < 1
        return name == "autofluorescence" and self.disc_brightness > 1.3


def class_probabilities(logits: dict[str, np.ndarray]) -> dict[str, float]:
    scores = softmax([logits[f"class_{name}"].item() for name in CLASSES])
    return dict(zip(CLASSES, scores.tolist(), strict=True))


def likeliest_class(probabilities: dict[str, float], evidence: Evidence) -> str:
    """The likeliest of the familiar classes that the picture's colours allow."""
    allowed = ("red-free", "crop", *MODALITIES) if evidence.is_grey else ("colour", "crop")
    return max((name for name in allowed if not evidence.rules_out(name)), key=probabilities.__getitem__)


def correction_features(logits: dict[str, np.ndarray], evidence: Evidence) -> dict[str, float]:
    """What makes a distance count for more or for less. Disease explains a distance, and so does haze."""
    findings = {name: float(expit(logits[name].item())) for name in ("myopia", "floaters") if name in logits}
    return evidence.features | findings


def recognise(logits: dict[str, np.ndarray], evidence: Evidence, familiarity: Familiarity) -> Recognition:
    """Names the kind from the outputs of the locator's `KindHead`."""
    probabilities = class_probabilities(logits)
    likeliest = likeliest_class(probabilities, evidence)
    distance = math.exp(logits[f"distance_{likeliest}"].item())
    retina = 1 - probabilities["not-retina"]
    is_retina = retina > SURE_OF_RETINA and distance < FARTHEST_RETINA
    if likeliest in MODALITIES and probabilities[likeliest] < SURE_OF_CLASS:
        is_retina = False  # any grey texture is a little like each of them
    findings = frozenset(name for name in FINDINGS if name in logits and logits[name].item() > 0)
    # A dense cataract looks like a hazy frame of a video, so for it the classifier must be sure.
    is_like_other = probabilities["other"] > familiarity.other_from and "opacity" not in findings

    photograph: Kind = "red-free" if evidence.is_grey else "colour"
    kind = next((name for name in MODALITIES if name == likeliest), photograph)
    if kind == photograph:
        distance *= math.exp(familiarity.of(correction_features(logits, evidence)))
        if probabilities["wide-field"] > SURE_OF_CLASS or is_like_other:
            kind = "other"  # unless it proves to be a wide field, and its scale is found
    return Recognition(
        likeliest=kind,
        retina=retina,
        is_retina=is_retina,
        maybe_wide=probabilities["wide-field"] > MAYBE_WIDE,
        is_known_other=probabilities["other"] > SURE_OF_CLASS,
        distance=distance,
        findings=findings,
    )
