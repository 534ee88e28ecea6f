"""A photograph's vertical CDR in every style, from one segmentation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from model_store.errors import Refusal
from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER, CupStyle, power_of, vertical_cdrs
from retinaseg.analyser import Analyser
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.outcome import LeftOut

POWERS = np.arange(round(100 * LEAST_POWER), round(100 * MOST_POWER) + 1) / 100  # a step moves a CDR by about 0.004


@dataclass(frozen=True, eq=False)
class Reading:
    graded: Graded
    by_power: np.ndarray | None = None  # our CDR at each of `POWERS`, if the style can be fitted to it
    cdr: float | None = None  # in the style in use, as a cohort would give it: None if it is withheld
    percentile: float | None = None
    problem: str = ""  # why `by_power` or `cdr` is None

    @property
    def left_out(self) -> LeftOut:
        return LeftOut(self.graded.name, self.problem)

    def in_style(self, style: CupStyle) -> float:
        assert self.by_power is not None
        return float(np.interp(power_of(style), POWERS, self.by_power))

    def restyled(self, style: CupStyle) -> Self:
        return self if self.cdr is None else replace(self, cdr=self.in_style(style))


def read(graded: Graded, analyser: Analyser, in_use: CupStyle | None = None, force: bool = False) -> Reading:
    """With `force`, a withheld CDR still has `by_power`, but it stays a retake for screening."""
    try:
        result = analyser.analyse(graded.file, task="disc-cup", force=force)
    except Refusal as refusal:
        return Reading(graded, problem=refusal.detail)
    assert result.disc_cup
    disc, cup, numbers = result.disc_cup.disc_mask, result.disc_cup.cup_mask, result.disc_cup.numbers
    if graded.shape and graded.shape != disc.shape:
        sizes = (f"{shape[1]} x {shape[0]}" for shape in (disc.shape, graded.shape))
        return Reading(graded, problem="It is {} pixels, but its mask is {}.".format(*sizes))
    if not cup.any():
        return Reading(graded, problem="No cup was found.")
    by_power = None if numbers.cup_style is None else vertical_cdrs(disc, cup, POWERS)
    if numbers.withheld:
        why = " ".join(warning.message for warning in numbers.warnings if warning.code in numbers.withheld)
        return Reading(graded, by_power if force else None, problem=why)
    cdr = numbers.cdr.vertical
    if numbers.cup_style is not None and power_of(in_use or "narrow") != 1:
        cdr = float(vertical_cdrs(disc, cup, np.array([power_of(in_use or "narrow")]))[0])
    return Reading(graded, by_power, cdr, numbers.cdr_percentile)
