"""How far a photograph's numbers can be trusted: the locator's reading of its flaws, weighed with its contrast."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np
from scipy.special import expit

from model_store.imaging.field import DIM, Field
from model_store.imaging.geometry import Square, resize
from model_store.imaging.percentiles import percentiles
from model_store.manifest import FLAWS, Grading
from model_store.pipelines.kinds import MODALITIES, Kind

Grade = Literal["good", "usable", "reject"]
REJECT_BELOW, GOOD_FROM = 0.4, 0.7
NAMED_FROM = 0.3  # a flaw's strength
LEAST_RETINA = 0.3  # of a whole field's area
FEWEST_PIXELS = 200  # across a whole field. At 160, the arteries read up to a fifth too wide.


@dataclass(frozen=True)
class Quality:
    """`score` runs from 0 to 1, and higher is better. `reasons` come strongest first."""

    score: float
    grade: Grade
    reasons: tuple[str, ...]


def quality_features(
    pixels: np.ndarray, picture: np.ndarray, field: Field, flaws: dict[str, float], zoom: float = 1
) -> dict[str, float]:
    """What a `Grading` weighs. `picture` is the field's square as the locator saw it, and `zoom` is over 1 in a crop.

    The flaws were learnt from simulated ones. The rest are plain statistics, which real flaws move as much.
    """
    size = max(32, round(len(picture) / zoom))
    inside = cv2.erode(field.mask(field.square, size), np.ones((15, 15), np.uint8), borderValue=(0,)) > 0
    if not inside.any():
        inside[:] = True
    red, green = (channel.astype(np.float32) for channel in cv2.split(resize(picture, (size, size)))[:2])
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (0.6, 1.2, 3))
    over_brightness = inside / (coarse + 12)
    share_inside = cv2.blur(inside.astype(np.float32), (25, 25)) + 1e-3

    def log_percentiles(values: np.ndarray, *shares: float) -> list[float]:
        return np.log(percentiles(values[inside], *shares) + 1e-3).tolist()

    def line_contrast(darker: np.ndarray) -> np.ndarray:
        """The contrast of dark lines in each neighbourhood."""
        contrast = np.maximum(darker, 0) * over_brightness
        return np.sqrt(cv2.blur(contrast**2, (25, 25)).clip(0) / share_inside)

    faintest_thin, thin = log_percentiles(line_contrast(middle - fine), 10, 50)
    faintest_thick, thick = log_percentiles(line_contrast(coarse - middle), 10, 50)
    usual_green, brightest_green = log_percentiles(coarse + 5, 50, 97)
    darkest_red, usual_red = log_percentiles(red + 5, 5, 50)
    return flaws | {
        **{f"root_of_{flaw}": strength**0.5 for flaw, strength in flaws.items()},  # a real flaw often reads faintly
        "thin_lines": thin,
        "faintest_thin_lines": faintest_thin,
        "thick_lines": thick,
        "faintest_thick_lines": faintest_thick,
        "brightest_part": brightest_green - usual_green,
        "darkest_part": darkest_red - usual_red,
        "burnt": float(np.sqrt(np.mean(green[inside] > 200))),
        "dimness": float(np.log(max(1, DIM / max(field.highlight, 1)))),
        **_fine_detail(pixels, field, zoom),
    }


def _fine_detail(pixels: np.ndarray, field: Field, zoom: float) -> dict[str, float]:
    """Blur, grain and compression that are too fine for the locator, from the middle of the field."""
    middle = Square.around(*field.square.centre, min(zoom / 4, 0.6) * field.square.side)  # a quarter of a whole field
    green = field.cut(pixels, middle, 256)[..., 1].astype(np.float32)
    layers = [green, *(cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (1, 2, 4))]
    level = layers[-1][::2, ::2] + 12
    # Each band of detail has two values: the logarithms of its median and of its 98th percentile.
    grain, fine, coarse = (
        np.log(percentiles(cv2.absdiff(sharp, soft)[::2, ::2] / level, 50, 98) + 1e-4)
        for sharp, soft in pairwise(layers)
    )
    # JPEG works in blocks of 8 pixels, so heavy compression leaves a step at every eighth column.
    window = Square.around(*middle.centre, 256).windows(field.frame, 256)[0]
    patch = pixels[window][..., 1].astype(np.float32)  # green, at the photograph's own resolution
    steps = np.abs(np.diff(patch, axis=1)).mean(0) + 0.05
    by_phase = np.resize(steps, (max(1, len(steps) // 8), 8)).mean(0)
    return {
        "sharpness": float(fine[1] - coarse[1]),
        "grain": float(grain[0] - coarse[1]),
        "fine_lines": float(fine[1] - fine[0]),
        "blocks": float(np.log(by_phase.max() / np.median(by_phase)) * min(1, 1024 / (zoom * field.square.side))),
    }


def score_of(features: dict[str, float], grading: Grading) -> float:
    """The regression's probability. A flaw that is past its fatal strength rejects, however good the rest is."""
    score = float(expit(grading.of(features)))
    for flaw, fatal in grading.fatal.items():
        if features[flaw] > fatal:
            score = min(score, REJECT_BELOW * ((1 - features[flaw]) / (1 - fatal)))
    return score


def grade_of(score: float) -> Grade:
    return "reject" if score < REJECT_BELOW else "usable" if score < GOOD_FROM else "good"


def capped(quality: Quality, best: Literal["usable", "reject"], reason: str) -> Quality:
    """Lowers the score to the middle of the grade `best`, if it was higher, and adds the reason."""
    score = min(quality.score, REJECT_BELOW / 2 if best == "reject" else (REJECT_BELOW + GOOD_FROM) / 2)
    return Quality(score, grade_of(score), tuple(dict.fromkeys((*quality.reasons, reason))))


def within_kind(quality: Quality, kind: Kind | None, best: Literal["usable", "reject"]) -> Quality:
    """A grade is fitted to photographs, so it vouches for nothing else. `best` is the cap of another modality."""
    if kind == "other":
        return capped(quality, "reject", "unfamiliar")
    return capped(quality, best, "not_a_photograph") if kind in MODALITIES else quality


def with_reasons(score: float, flaws: dict[str, float], named_from: float) -> Quality:
    """Unless the score is `good`, the reasons are the flaws that reach `named_from`, or else the strongest one."""
    strongest = sorted(flaws, key=lambda flaw: -flaws[flaw])
    reasons = [flaw for flaw in strongest if flaws[flaw] >= named_from] or strongest[:1]
    return Quality(score, grade_of(score), tuple(reasons) if score < GOOD_FROM else ())


def graded(features: dict[str, float], grading: Grading, retina: float, pixels: float) -> Quality:
    """`retina` is the share of a whole field that is in view, and `pixels` is how wide a whole field would be.

    A close crop is no fault, so it only caps the score.
    """
    quality = with_reasons(score_of(features, grading), {flaw: features[flaw] for flaw in FLAWS}, NAMED_FROM)
    if pixels < FEWEST_PIXELS:
        quality = capped(quality, "reject", "low_resolution")
    if retina < LEAST_RETINA:
        quality = capped(quality, "usable", "too_little_retina")
    return quality


def blamed_on_haze(quality: Quality) -> Quality:
    """For an eye with a cataract, whose haze can look like blur, glare or a shadow."""
    if not set(quality.reasons) & set(FLAWS):
        return quality
    return replace(quality, reasons=tuple(dict.fromkeys(("haze", *quality.reasons))))
