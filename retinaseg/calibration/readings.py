"""A photograph's vertical CDR in every style, from one segmentation."""

from dataclasses import dataclass

import numpy as np

from model_store.errors import Refusal
from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER, CupStyle, power_of, vertical_cdrs
from retinaseg.analyser import Analyser
from retinaseg.calibration.grades import Graded, LeftOut

POWERS = np.arange(round(100 * LEAST_POWER), round(100 * MOST_POWER) + 1) / 100  # a step moves a CDR by about 0.004


@dataclass(frozen=True, eq=False)
class Reading:
    name: str
    graders: float
    ours: np.ndarray  # at each of `POWERS`

    def in_style(self, style: CupStyle) -> float:
        return float(np.interp(power_of(style), POWERS, self.ours))


def read(graded: Graded, analyser: Analyser, force: bool = False) -> Reading | LeftOut:
    try:
        result = analyser.analyse(graded.file, task="disc-cup", force=force)
    except Refusal as refusal:
        return LeftOut(graded.name, refusal.detail)
    disc, cup = result.disc_mask, result.cup_mask
    assert disc is not None and cup is not None
    if graded.shape and graded.shape != disc.shape:
        sizes = (f"{shape[1]} x {shape[0]}" for shape in (disc.shape, graded.shape))
        return LeftOut(graded.name, "It is {} pixels, but its mask is {}.".format(*sizes))
    if result.quality and result.quality.grade == "reject" and not force:
        return LeftOut(graded.name, "It is too poor for its CDR to be trusted. --force keeps it.")
    if not cup.any():
        return LeftOut(graded.name, "No cup was found, and no style makes one.")
    return Reading(graded.name, graded.cdr, vertical_cdrs(disc, cup, POWERS))
