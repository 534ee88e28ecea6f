"""How far a photograph's numbers can be trusted: the locator's reading of its flaws, weighed with its contrast."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from scipy.special import expit

from model_store.imaging.field import DIM, Field
from model_store.imaging.geometry import resize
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


def signs(picture: np.ndarray, field: Field, flaws: dict[str, float], zoom: float = 1) -> dict[str, float]:
    """What a `Grading` weighs. `picture` is the field's square as the locator saw it, and `zoom` is over 1 in a crop.

    The flaws were learnt from drawn ones. The rest are plain statistics, which real flaws move as much.
    """
    size = max(32, round(len(picture) / zoom))
    inside = cv2.erode(field.mask(field.square, size), np.ones((15, 15), np.uint8), borderValue=(0,)) > 0
    inside |= not inside.any()
    red, green, _ = cv2.split(resize(picture, (size, size)).astype(np.float32))
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (0.6, 1.2, 3))

    def spread(values: np.ndarray, *shares: float) -> list[float]:
        return np.log(np.percentile(values[inside], shares) + 1e-3).tolist()

    def lines(darker: np.ndarray) -> np.ndarray:
        """The contrast of dark lines in each neighbourhood."""
        contrast = np.maximum(darker, 0) / (coarse + 12) * inside
        return np.sqrt(cv2.blur(contrast**2, (25, 25)).clip(0) / (cv2.blur(inside.astype(np.float32), (25, 25)) + 1e-3))

    thin, thick = spread(lines(middle - fine), 10, 50), spread(lines(coarse - middle), 10, 50)
    light, shade = spread(coarse + 5, 50, 97), spread(red + 5, 5, 50)
    return flaws | {
        **{f"root_of_{flaw}": strength**0.5 for flaw, strength in flaws.items()},  # a real flaw often reads faintly
        "thin_lines": thin[1],
        "faintest_thin_lines": thin[0],
        "thick_lines": thick[1],
        "faintest_thick_lines": thick[0],
        "brightest_part": light[1] - light[0],
        "darkest_part": shade[0] - shade[1],
        "burnt": float(np.sqrt(np.mean(green[inside] > 200))),
        "dimness": float(np.log(max(1, DIM / max(field.highlight, 1)))),
    }


def score_of(signs: dict[str, float], grading: Grading) -> float:
    """A weighted sum, in which good signs can't make up for a fatal flaw."""
    weighed = float(expit(grading.bias + sum(weight * signs[name] for name, weight in grading.weights.items())))
    left = ((1 - signs[flaw]) / (1 - fatal) for flaw, fatal in grading.fatal.items() if signs[flaw] > fatal)
    return min([weighed, *(REJECT_BELOW * share for share in left)])


def graded(signs: dict[str, float], grading: Grading, retina: float) -> Quality:
    """`retina` is the share of a whole field that is in view. A close crop is no fault, so it only caps the score."""
    score = score_of(signs, grading)
    strongest = sorted(FLAWS, key=lambda flaw: -signs[flaw])
    reasons = [flaw for flaw in strongest if signs[flaw] >= NAMED_FROM] or strongest[:1] if score < GOOD_FROM else []
    if retina < LEAST_RETINA:
        score, reasons = min(score, (REJECT_BELOW + GOOD_FROM) / 2), [*reasons, "too_little_retina"]
    grade: Grade = "reject" if score < REJECT_BELOW else "usable" if score < GOOD_FROM else "good"
    return Quality(score, grade, tuple(reasons))
