"""How far a photograph's numbers can be trusted: the locator's reading of its flaws, weighed with its contrast."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from model_store.imaging.field import Field
from model_store.manifest import FLAWS, Grading

Grade = Literal["good", "usable", "reject"]
REJECT_BELOW, GOOD_FROM = 0.4, 0.7
NAMED_FROM = 0.3  # a flaw's strength
LEAST_RETINA = 0.3  # of a whole field's area


@dataclass(frozen=True)
class Quality:
    """`score` runs from 0 to 1, and higher is better. `reasons` come strongest first."""

    score: float
    grade: Grade
    reasons: tuple[str, ...]


def signs(picture: np.ndarray, field: Field, flaws: dict[str, float]) -> dict[str, float]:
    """What a `Grading` weighs. `picture` is the field's square as the locator saw it."""
    return flaws


def graded(signs: dict[str, float], grading: Grading, retina: float) -> Quality:
    """`retina` is the share of a whole field that is in view. A close crop is no fault, so it only caps the score."""
    score = float(expit(grading.logit(signs)))
    strongest = sorted(FLAWS, key=lambda flaw: -signs[flaw])
    reasons = [flaw for flaw in strongest if signs[flaw] >= NAMED_FROM] or strongest[:1] if score < GOOD_FROM else []
    if retina < LEAST_RETINA:
        score, reasons = min(score, (REJECT_BELOW + GOOD_FROM) / 2), [*reasons, "too_little_retina"]
    grade: Grade = "reject" if score < REJECT_BELOW else "usable" if score < GOOD_FROM else "good"
    return Quality(score, grade, tuple(reasons))
