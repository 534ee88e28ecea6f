"""What a calibration finds, as it is returned and written to JSON."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel

from model_store.imaging.cup_style import CupStyle
from retinaseg.catalogue.fields import Number, means
from retinaseg.errors import InvalidParameter


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str


@dataclass(frozen=True)
class Target:
    """The least sensitivity or specificity that a cut-off must reach."""

    rate: Literal["sensitivity", "specificity"]
    least: float

    @classmethod
    def chosen(cls, sensitivity: float | None, specificity: float | None) -> Self | None:
        if sensitivity is not None and specificity is not None:
            raise InvalidParameter("Choose a sensitivity or a specificity. One cut-off can't be set to meet both.")
        least = specificity if sensitivity is None else sensitivity
        if least is None:
            return None
        if not 0 < least <= 1:
            raise InvalidParameter(f"A sensitivity or specificity is a share up to 1, such as 0.9, not {least:g}.")
        return cls("specificity" if sensitivity is None else "sensitivity", least)


class Estimate(BaseModel):
    """A value with its 95% confidence interval."""

    value: Number
    low: Number
    high: Number


class Decisions(BaseModel):
    """How many a cut-off would refer, send for review, ask to retake, and pass."""

    refer: int
    review: int
    retake: int
    passed: int


class ByDiagnosis(BaseModel):
    cases: Decisions
    controls: Decisions


class CutOff(BaseModel):
    """A photograph is referred when its value is at least the threshold."""

    threshold: Estimate = means("The interval shows how far the threshold could move with other people.")
    sensitivity: Estimate = means("Among the cases' photographs that have a CDR.")
    specificity: Estimate = means("Among the controls' photographs that have a CDR.")
    photographs: ByDiagnosis = means("Every diagnosed photograph, retakes included.")
    people: ByDiagnosis | None = means("By each person's most urgent decision. Null where people are unknown.")


class Screened(BaseModel):
    name: str = means("The photograph.")
    person: str | None = means("Whose it is, where that is known.")
    has_glaucoma: bool = means("The diagnosis.")
    cdr_vertical: Number | None = means("In the calibration's `cup_style`. Null for a retake.")
    cdr_percentile: Number | None = means("Null for a retake, and for a checkpoint without reference eyes.")
    retake_reason: str | None = means("Why it has no CDR.")
    needs_review: bool = means("Whether a warning, as of other disease, gives it the mark `review` unless referred.")


class Screening(BaseModel):
    """How well the vertical CDR separates the cases of glaucoma from the controls."""

    auc: Estimate = means("The area under the ROC curve, among the photographs that have a CDR.")
    target: Target | None = means("What the cut-offs were chosen for.")
    cdr_vertical: CutOff | None = means("Null without a target, and unless the AUC is clearly above 0.5.")
    cdr_percentile: CutOff | None = means("Null likewise, and for a checkpoint without reference eyes.")
    people: int | None = means("How many people were resampled. Null where each photograph counts as a person.")
    warnings: list[str] = means("The result stands, but deserves a look.")
    photographs: list[Screened] = means("Every photograph with a diagnosis.")
    left_out: list[LeftOut] = means("The table's other lines, each with the reason.")

    @property
    def beats_chance(self) -> bool:
        return self.auc.low > 0.5


class Calibration(BaseModel):
    cup_style: CupStyle | None = means("The style to use. Null for a checkpoint that has no styles.")
    model: str = means("The checkpoint that the calibration holds for.")
    warnings: list[str] = means("About the cup style. The result stands, but deserves a look.", default=[])
    screening: Screening | None = means("Null without diagnoses.", default=None)


class Agreement(BaseModel):
    """Of our vertical CDR minus the graders'."""

    bias: Number = means("The mean difference.")
    bias_interval: tuple[Number, Number] = means("Its 95% interval, by Student's t.")
    limits: tuple[Number, Number] = means("The 95% limits of agreement: the bias, and 1.96 deviations either way.")
    error: Number = means("The mean absolute difference.")


class Case(BaseModel):
    name: str = means("The photograph.")
    graders: Number = means("Their vertical CDR.")
    before: Number = means("Ours, in the style in use.")
    after: Number = means("Ours, in the style that is fitted to all the other photographs.")


class StyleCalibration(Calibration):
    """With graders' CDRs. `cup_style` is `fitted` where that is a gain, and otherwise `in_use`."""

    gain: bool = means("Whether the bias before is 0.01 or more and clear of zero, and the error after is less.")
    fitted: float = means("The power that leaves the least bias.")
    in_use: CupStyle = means("The style that it is compared with.")
    before: Agreement = means("In the style in use.")
    after: Agreement = means("Cross-validated, by leaving out one photograph at a time.")
    cases: list[Case] = means("The photographs that the style was fitted to.")
    left_out: list[LeftOut] = means("The others, each with the reason.")
