"""What `screen` is asked for, and what it gives."""

from collections.abc import Sequence
from typing import Self, TypedDict

from pydantic import BaseModel, PrivateAttr, model_validator

from model_store.errors import ResultWarning
from model_store.imaging.cup_style import CupStyle
from model_store.imaging.photograph import Eye
from retinaseg import NOTICE
from retinaseg.catalogue.fields import means
from retinaseg.catalogue.options import BaseOptions, CupStyleOption
from retinaseg.catalogue.records import NO_CDR, Cdr, CdrInterval, DiscQuality, Provenance
from retinaseg.screening.marks import PASS_NOTICE, CutOff, Mark
from retinaseg.screening.page import Thumbnails, screening_page

MAX_PHOTOGRAPHS = 8


class ScreenOptions(BaseOptions):
    refer_cdr: float | None = means("Refer an eye whose vertical CDR is at least this.", default=None, ge=0, le=1)
    refer_percentile: float | None = means(
        "Refer an eye whose `cdr_percentile` is at least this.", default=None, ge=0, le=100
    )
    eye: list[Eye] = means(
        "The side of each photograph, in their order. Default: the DICOM tag, else detected in the photograph.",
        default=[],
    )
    cup_style: CupStyleOption = None

    @model_validator(mode="after")
    def _has_one_cut_off(self) -> Self:
        if (self.refer_cdr is None) == (self.refer_percentile is None):
            raise ValueError("give one cut-off, either refer_cdr or refer_percentile")
        return self

    @property
    def cut_off(self) -> CutOff:
        if self.refer_cdr is not None:
            return CutOff("cdr_vertical", self.refer_cdr)
        assert self.refer_percentile is not None
        return CutOff("cdr_percentile", self.refer_percentile)


class ScreenKeywords(TypedDict, total=False):
    refer_cdr: float | None
    refer_percentile: float | None
    eye: Sequence[Eye]
    cup_style: CupStyle | None


class ScreenedNumbers(BaseModel):
    eye: Eye | None = means("Which eye it is. Null where that is unknown.", default=None)
    cdr: Cdr = means("The cup-to-disc ratios. Each is null unless it can be trusted.", default=NO_CDR)
    cdr_interval: CdrInterval | None = means("A 90% interval for the vertical CDR.", default=None)
    cdr_percentile: float | None = means("The vertical CDR's place among healthy eyes, 0 to 100.", default=None)


class ScreenedPhotograph(ScreenedNumbers):
    name: str | None = means("The file's name, if it has one.")
    disc_quality: DiscQuality | None = means("Whether the disc can be read.", default=None)
    cup_style: CupStyle | None = means("The style in which the cup was drawn.", default=None)
    warnings: list[ResultWarning] = means("Its own, and those from comparing it with the others.", default=[])
    error: str | None = means("The code of why it has no disc and cup.", default=None)
    error_detail: str | None = means("That in words, with the remedy.", default=None)
    provenance: Provenance | None = means("What made its numbers.", default=None)


class ScreenedEye(ScreenedNumbers):
    """Its numbers are those of its deciding photograph."""

    mark: Mark | None = means("Null if the checkpoint gives no percentile to compare with the cut-off.")
    reason: str = means("Why it has this mark, in words.")
    reason_codes: list[str] = means("The codes of the warnings and errors behind the mark.")
    photographs: list[int] = means("Its photographs, as indices into the reply's `photographs`.")
    deciding_photograph: int = means("The index of the photograph that decided the mark.")


class Screening(BaseModel):
    referral: Mark | None = means("The person's mark: the most urgent of their eyes' marks.")
    cut_off: str = means("What makes an eye `refer`, in words.")
    eyes: list[ScreenedEye] = means("The right eye, the left eye, then each photograph whose side is uncertain.")
    photographs: list[ScreenedPhotograph] = means("In the order in which they were given.")
    not_assessed: list[str] = means("What this screening says nothing about.")
    warnings: list[ResultWarning] = means("About the request, such as an unknown parameter.", default=[])
    notice: str = means("To be shown with the result.", default=f"{PASS_NOTICE} {NOTICE}")
    _thumbnails: list[Thumbnails | None] = PrivateAttr(default_factory=list)

    def html(self) -> str:
        """One self-contained page, which prints on one sheet."""
        return screening_page(dict(self), self._thumbnails)
