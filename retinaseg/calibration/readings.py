"""A photograph's vertical CDR in every style, from one segmentation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from model_store.errors import Refusal
from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER, CupStyle, power_of, vertical_cdrs
from retinaseg.analyser import Analyser
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.outcome import LeftOut
from retinaseg.files.archive import Contents
from retinaseg.screening.marks import NEEDS_REVIEW

POWERS = np.arange(round(100 * LEAST_POWER), round(100 * MOST_POWER) + 1) / 100  # a step moves a CDR by about 0.004


@dataclass(frozen=True, eq=False)
class Reading:
    """What retinaseg finds in a graded photograph."""

    graded: Graded
    by_power: np.ndarray | None = None  # our CDR in each cup style of `POWERS`. None if no style can be fitted to it.
    cdr: float | None = None  # in the style in use, as a cohort would give it: None if it is withheld
    percentile: float | None = None
    problem: str = ""  # why `by_power` or `cdr` is None
    needs_review: bool = False  # whether a warning would give its eye the mark `review`

    @property
    def has_cdr_in_every_style(self) -> bool:
        return self.by_power is not None

    @property
    def left_out(self) -> LeftOut:
        return LeftOut(self.graded.name, self.problem)

    def in_style(self, style: CupStyle) -> float:
        assert self.by_power is not None
        return float(np.interp(power_of(style), POWERS, self.by_power))

    def restyled(self, style: CupStyle) -> Self:
        return self if self.cdr is None else replace(self, cdr=self.in_style(style))


def read(
    graded: Graded, contents: Contents, analyser: Analyser, in_use: CupStyle = "narrow", force: bool = False
) -> Reading:
    """Segments a graded photograph. With `force`, a withheld CDR counts for the cup style, but not for screening."""
    try:
        result = analyser.analyse(contents.picture(graded.file), task="disc-cup", force=force)
    except Refusal as refusal:
        return Reading(graded, problem=refusal.detail, needs_review=refusal.code in NEEDS_REVIEW)
    disc, cup = result.disc_mask, result.cup_mask
    assert result.disc_cup
    assert disc is not None
    assert cup is not None
    numbers = result.disc_cup.numbers
    reading = Reading(graded, needs_review=any(warning.code in NEEDS_REVIEW for warning in numbers.warnings))
    if graded.shape and graded.shape != disc.shape:
        photograph_size, mask_size = (f"{shape[1]} x {shape[0]}" for shape in (disc.shape, graded.shape))
        return replace(reading, problem=f"It is {photograph_size} pixels, but its mask is {mask_size}.")
    if not cup.any():
        return replace(reading, problem="No cup was found.")
    has_styles = numbers.cup_style is not None
    by_power = vertical_cdrs(disc, cup, POWERS) if has_styles else None
    if numbers.withheld:
        why = " ".join(warning.message for warning in numbers.warnings if warning.code in numbers.withheld)
        return replace(reading, by_power=by_power if force else None, problem=why)
    cdr = numbers.cdr.vertical
    if has_styles and power_of(in_use) != 1:
        cdr = float(vertical_cdrs(disc, cup, np.array([power_of(in_use)]))[0])
    return replace(reading, by_power=by_power, cdr=cdr, percentile=numbers.cdr_percentile)
