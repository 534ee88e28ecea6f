"""What kind of picture it is, and whether it is like the pictures that the networks were checked on.

A classifier names the kind, but it knows only the kinds that it was shown. The distance from that kind's examples
catches the kinds that nobody has collected.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax

from model_store.manifest import CLASSES

Kind = Literal["colour", "red-free", "wide-field", "infrared", "autofluorescence", "angiogram", "other"]
MODALITIES: tuple[Kind, ...] = ("infrared", "autofluorescence", "angiogram")  # in which a cup has no pallor
SURE_OF_OTHER = 0.8
SURE_OF_RETINA = 0.97
FARTHEST_RETINA = 3  # times the distance at which a picture is unfamiliar
WITHOUT_LANDMARK = 1.8  # the distance counts so much more where no disc or fovea vouches for the picture
WITH_PLAIN_POLE = 1.3  # and so much less where both do, since a new camera's aperture alone adds to it
MAYBE_WIDE = 0.08  # a search for the disc costs only time, so a slight chance is enough


@dataclass(frozen=True)
class Recognition:
    likeliest: Kind  # a wide field is recognised later, by its scale
    retina: float  # the probability that it shows a retina of any kind
    is_retina: bool
    maybe_wide: bool
    is_known_other: bool  # it is like the infants' and smartphone pictures that the classifier was shown
    distance: float  # from the examples of the likeliest kind; above 1 is unfamiliar

    @property
    def kind(self) -> Kind:
        return "other" if self.distance > 1 or self.is_known_other else self.likeliest


@dataclass(frozen=True)
class Clues:
    """What the locator found, which the classifier's verdict must fit."""

    is_grey: bool
    looks_like_a_photograph: bool
    has_landmark: bool
    has_plain_pole: bool  # the locator is all but certain of a fundus, and sees both the disc and the fovea
    disc_brightness: float | None  # over that of the picture's middle; only for a grey picture with a disc

    def rule_out(self, name: str) -> bool:
        """The disc is bright in red-free light, and dark in autofluorescence."""
        if self.disc_brightness is None:
            return False
        return {"red-free": self.disc_brightness < 1, "autofluorescence": self.disc_brightness > 1.3}.get(name, False)


def recognise(logits: dict[str, np.ndarray], clues: Clues) -> Recognition:
    scores = softmax([logits[f"class_{name}"].item() for name in CLASSES])
    probabilities, grey = dict(zip(CLASSES, scores.tolist(), strict=True)), clues.is_grey
    possible = ("red-free", "crop", *MODALITIES) if grey else ("colour", "crop")
    likeliest = max((name for name in possible if not clues.rule_out(name)), key=probabilities.__getitem__)
    distance = float(np.exp(logits[f"distance_{likeliest}"].item()))
    retina = 1 - probabilities["not-retina"]
    is_retina = retina > SURE_OF_RETINA and distance < FARTHEST_RETINA

    kind: Kind = next((name for name in MODALITIES if name == likeliest), "red-free" if grey else "colour")
    if kind not in MODALITIES:
        if clues.has_plain_pole:
            distance /= WITH_PLAIN_POLE
        elif not clues.has_landmark:
            distance *= WITHOUT_LANDMARK
        is_wide = probabilities["wide-field"] > SURE_OF_OTHER  # it stays unfamiliar unless its scale is found
        if is_wide or not clues.looks_like_a_photograph:
            kind = "other"
    is_known_other = probabilities["other"] > SURE_OF_OTHER
    return Recognition(kind, retina, is_retina, probabilities["wide-field"] > MAYBE_WIDE, is_known_other, distance)
