"""Marks each eye and each person `refer`, `retake` or `pass` by the user's cut-off. There is no default cut-off."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from retinaseg.catalogue.row import Row
from retinaseg.screening.marks import CutOff
from retinaseg.screening.trust import codes, has_trusted_cdr, why_no_cdr

REFERRALS = "referrals.csv"
REFERRAL_COLUMNS = (
    *("subject", "visit", "eye", "eye_referral", "person_referral", "reason", "path"),
    *("cdr_vertical", "cdr_percentile", "disc_quality_grade", "disc_quality_reasons", "disc_crop"),
)
Mark = Literal["refer", "retake", "pass"]
# The most urgent first. None is an eye that can't be judged for a reason that a new photograph would not mend.
URGENCY: tuple[Mark | None, ...] = ("refer", "retake", None, "pass")


@dataclass(frozen=True)
class JudgedEye:
    mark: Mark | None
    deciding_path: str
    paths: list[str]


def best_photograph(rows: Iterable[Row]) -> Row:
    """The one whose disc is easiest to read. Among equals, the one with the larger CDR, so that no case is missed."""
    return max(rows, key=lambda row: (has_trusted_cdr(row), row["disc_quality_score"] or 0, row["cdr_vertical"] or 0))


def judge_photograph(row: Row, cut_off: CutOff) -> tuple[Mark | None, str]:
    """The mark and, unless it is `refer` or `pass`, the code of its reason."""
    if not has_trusted_cdr(row):
        return None if (reason := why_no_cdr(row)) == "task_not_run" else "retake", reason
    if (value := row.get(cut_off.column)) is None:
        return None, "no_percentile"
    return "refer" if value >= cut_off.value else "pass", ""


def judge_eyes(rows: Sequence[Row], cut_off: CutOff) -> list[JudgedEye]:
    """Of one subject's visit. A photograph whose side is unknown or disputed is judged alone, so it hides no other."""
    sides: dict[str, list[Row]] = defaultdict(list)
    alone: list[Row] = []
    for row in rows:
        (sides[row["eye"]] if row["eye"] and "eye_conflict" not in codes(row) else alone).append(row)
    if sum(any(map(has_trusted_cdr, side)) for side in sides.values()) == 2:
        alone = list(filter(has_trusted_cdr, alone))  # a failed extra photograph is no reason to call a person back
    eyes = []
    for photographs in (*sides.values(), *([row] for row in alone)):
        best = best_photograph(photographs)
        eyes.append(JudgedEye(judge_photograph(best, cut_off)[0], best["path"], [row["path"] for row in photographs]))
    return eyes


def most_urgent(marks: Iterable[Mark | None]) -> Mark | None:
    return min(marks, key=URGENCY.index)
