"""When a difference counts as a change, and how thresholds are fitted to pairs of photographs of unchanged eyes."""

import json
import math
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError, field_validator
from scipy.special import stdtrit

from model_store.store import explain
from retinaseg.catalogue.fields import Number
from retinaseg.errors import UsageError
from retinaseg.visits.records import CALIBRES, MEASURES, Change, ComparisonNumbers, Measure

SHIPPED = Path(__file__).with_name("thresholds.json")
FALSE_ALARMS = 0.05  # the share of unchanged eyes that may get any flag. Each measure has an equal part of it.
FEWEST_PAIRS = 10
# The values that a fit chooses from. The least is about a pixel of the disc, and less than a vessel's pulse.
NOISES = np.geomspace(0.01, 0.5, 400)
LARGEST_FILE = 65_536


class Threshold(BaseModel):
    """The smallest change is `factor` times the root of the summed squares of `noise` and a pair's own uncertainty."""

    noise: Number = Field(gt=0, description="The deviation that even the best pairs have. For a calibre it is a share.")
    factor: Number = Field(gt=0, description="Student's t for the measure's part of the false alarms.")
    pairs: int = Field(ge=0, description="The pairs that it was fitted to. 0 where the shipped threshold was kept.")


class Thresholds(BaseModel):
    format: Literal[1] = 1
    measures: dict[Measure, Threshold]

    @field_validator("measures")
    @classmethod
    def _complete(cls, measures: dict[Measure, Threshold]) -> dict[Measure, Threshold]:
        missing = [measure for measure in MEASURES if measure not in measures]
        if missing:
            raise ValueError(f"there is no threshold for {', '.join(missing)}")
        return measures

    @property
    def pairs(self) -> dict[Measure, int]:
        return {measure: threshold.pairs for measure, threshold in self.measures.items()}


ThresholdsOrPath = Thresholds | str | PathLike[str] | None


def read_thresholds(given: ThresholdsOrPath = None) -> Thresholds:
    """From a file. Thresholds are returned as they are, and None gives the shipped ones."""
    if given is None:
        return _shipped()
    if isinstance(given, Thresholds):
        return given
    try:
        with Path(given).open("rb") as file:
            content = file.read(LARGEST_FILE)
        return Thresholds.model_validate_json(content.decode(json.detect_encoding(content), "replace"))
    except OSError as error:
        raise UsageError(f"The thresholds can't be read from {given}: {error.strerror}.") from None
    except ValidationError as error:
        remedy = "Give the thresholds file that `retinaseg repeatability` writes."
        raise UsageError(f"{given} holds no thresholds ({explain(error)}). {remedy}") from None


@cache
def _shipped() -> Thresholds:
    return read_thresholds(SHIPPED)


def _unit(measure: Measure, change: Change) -> float:
    """A calibre's noise is a share of the calibre."""
    return change.earlier if measure in CALIBRES else 1


def judge(numbers: ComparisonNumbers, thresholds: ThresholdsOrPath = None) -> ComparisonNumbers:
    """The same comparison under these thresholds. It needs no photographs, so stored numbers can be judged again."""
    thresholds = read_thresholds(thresholds)
    changes = {}
    for measure, change in numbers.changes.items():
        threshold = thresholds.measures[measure]
        unit = _unit(measure, change)
        smallest = threshold.factor * math.hypot(threshold.noise * unit, change.uncertainty)
        fields = {"smallest_change": smallest}
        if measure in CALIBRES:
            fields |= {"relative_change": change.change / unit, "smallest_relative_change": smallest / unit}
        changes[measure] = Change(**dict(change) | fields)
    judged = (measure for measure in changes if measure not in numbers.not_judged)
    changed = [measure for measure in judged if abs(changes[measure].change) > changes[measure].smallest_change]
    return numbers.model_copy(update={"changes": changes, "changed": changed})


def fit_thresholds(unchanged: Iterable[ComparisonNumbers]) -> Thresholds:
    """From comparisons of eyes that have not changed. A measure with too few pairs keeps its shipped threshold."""
    comparisons = [numbers for numbers in unchanged if numbers.same_eye]
    measures = {}
    for measure in MEASURES:
        changes = [numbers.changes[measure] for numbers in comparisons if measure not in numbers.not_judged]
        if len(changes) < FEWEST_PAIRS:
            measures[measure] = _shipped().measures[measure].model_copy(update={"pairs": 0})
            continue
        errors = np.array([change.change / _unit(measure, change) for change in changes])
        uncertainties = np.array([change.uncertainty / _unit(measure, change) for change in changes])
        variances = NOISES[:, None] ** 2 + uncertainties**2
        deviance = (np.log(variances) + errors**2 / variances).sum(1)  # of normal errors, for each noise
        likeliest = NOISES[deviance.argmin()]
        factor = stdtrit(len(changes), 1 - FALSE_ALARMS / len(MEASURES) / 2)
        measures[measure] = Threshold(noise=round(likeliest, 4), factor=round(factor, 2), pairs=len(changes))
    return Thresholds(measures=measures)
