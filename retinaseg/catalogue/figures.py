"""What a study of pairs finds, as the file that `retinaseg repeatability` writes and the package ships."""

from enum import StrEnum
from functools import cache
from importlib.resources import files

from pydantic import BaseModel, TypeAdapter

SHIPPED = files("retinaseg") / "repeatability.json"
DRIFT = files("retinaseg") / "drift.json"
RELIABLE = 0.8  # the ICC from which a measure is no longer experimental
FEWEST_PAIRS = 10  # an ICC from fewer is no test


class Half(StrEnum):
    """Every other subject in name order, so that methods can be chosen on one half and reported on the other."""

    first = "first"
    second = "second"


class Figures(BaseModel):
    """How well one column repeats. A figure is None if there are too few pairs, or if all values are equal."""

    pairs: int  # with both values
    share: float | None  # with a value, of the photographs that are not graded `reject`
    icc: float | None = None
    icc_low: float | None = None  # the 95% interval
    icc_high: float | None = None
    smallest_change: float | None = None
    smallest_relative_change: float | None = None

    @property
    def is_experimental(self) -> bool:
        return self.icc is None or self.icc < RELIABLE or self.pairs < FEWEST_PAIRS


class Study(BaseModel):
    subjects: int
    pairs: int
    pairs_of_different_eyes: int = 0  # which have no part in any figure
    pairs_left_out: int  # of the others, for a photograph that is graded `reject`
    made_by: list[str]  # the checkpoints
    columns: dict[str, Figures]


class Drift(BaseModel):
    """The size of the relative change from a clear photograph to a degraded copy that is not graded `reject`."""

    median: float
    p90: float


@cache
def shipped_study() -> Study:
    return Study.model_validate_json(SHIPPED.read_bytes())


@cache
def shipped_drift() -> dict[str, Drift]:
    return TypeAdapter(dict[str, Drift]).validate_json(DRIFT.read_bytes())
