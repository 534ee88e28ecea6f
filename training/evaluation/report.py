"""An evaluation's result, as it is written to JSON."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel
from scipy import stats

from model_store.imaging.cup_style import CupStyle
from model_store.manifest import Manifest, Task
from training.evaluation.scores import glaucoma_auc, sensitivity_at_90

RESAMPLES = 1000


class Estimate(BaseModel):
    """A value with its 95% bootstrap interval over `count` photographs. One photograph gives no interval."""

    value: float
    low: float | None
    high: float | None
    count: int

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


class SetReport(BaseModel):
    size: str  # the commonest width x height
    summary: dict[str, Estimate]
    cases: dict[str, dict[str, float]]  # each photograph's scores, by its path within the set
    cup_style: CupStyle | None = None
    data_sha256: str | None = None


class Scores(BaseModel):
    split: str
    device: str
    sets: dict[str, SetReport]
    small_cups: bool = False  # the photographs and labels were warped


class Report(Scores):
    """A checkpoint's scores."""

    checkpoint: Manifest

    @property
    def name(self) -> str:
        return str(self.checkpoint.reference)

    @property
    def task(self) -> Task:
        return self.checkpoint.task


class MasksReport(Scores):
    """The scores of a folder of masks that another tool predicted."""

    name: str  # the folder's
    task: Task


def bootstrap(*columns: np.ndarray, statistic: Callable[..., float] = np.mean) -> Estimate:
    """The statistic of the columns, with its interval from resampling their rows with a fixed seed."""
    value = float(statistic(*columns))
    count = len(columns[0])
    if count == 1:
        return Estimate(value=value, low=None, high=None, count=count)
    resampled = stats.bootstrap(
        columns, statistic, n_resamples=RESAMPLES, vectorized=False, paired=True, method="percentile", rng=0
    )
    low, high = resampled.confidence_interval
    return Estimate(value=value, low=low, high=high, count=count)


def has_both_diagnoses(glaucoma: list[float]) -> bool:
    """With fewer than 20 cases or controls, a resample may lack one kind."""
    return min(glaucoma.count(1), glaucoma.count(0)) >= 20


def summarise(cases: list[dict[str, float]]) -> dict[str, Estimate]:
    """Means over the photographs that have each score, and how well the CDR tells glaucoma where that is known."""
    names = dict.fromkeys(name for case in cases for name in case if name != "glaucoma")
    summary = {name: bootstrap(np.array([case[name] for case in cases if name in case])) for name in names}
    diagnosed = [case for case in cases if "glaucoma" in case]
    cdr = np.array([case["cdr"] for case in diagnosed])
    glaucoma = np.array([case["glaucoma"] for case in diagnosed])
    if has_both_diagnoses(glaucoma.tolist()):
        summary["glaucoma_auc"] = bootstrap(cdr, glaucoma, statistic=glaucoma_auc)
        summary["glaucoma_sensitivity_at_90"] = bootstrap(cdr, glaucoma, statistic=sensitivity_at_90)
    return summary
