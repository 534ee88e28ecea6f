"""Marks a person and each of their eyes `refer`, `review`, `retake` or `pass`.

`mark_visit` is the one rule that a cohort, `POST /screen` and `retinaseg.screen` share. It reads flat rows, as
`Result.row()` gives them. A file that could not be analysed has a row with only its `error`.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from model_store.imaging.photograph import Eye
from retinaseg.catalogue.row import Row
from retinaseg.screening.trust import codes, has_trusted_cdr, why_no_cdr

Mark = Literal["refer", "review", "retake", "pass"]
# The most urgent first. None is an eye that can't be judged, for a reason that a new photograph would not mend.
URGENCY: tuple[Mark | None, ...] = ("refer", "review", "retake", None, "pass")
PASS_NOTICE = "A pass means only that the cup is below the cut-off. It says nothing else about the eye."
MEANINGS: dict[Mark, str] = {
    "refer": "A trusted photograph of the eye is at or above the cut-off.",
    "review": "A person must look: the eye shows other disease or a swollen disc, or it is uncertain whose eye it is.",
    "retake": "No photograph gave a trusted cup-to-disc ratio, and another photograph could.",
    "pass": "The cup is below the cut-off. This says nothing else about the eye.",
}

# The warnings that give an eye the mark `review`.
OTHER_DISEASE = ("swollen_disc", "retinal_lesions", "myopic_changes")
UNCERTAIN_SIDE = ("several_discs", "eye_conflict")
UNCERTAIN_OWNER = (
    "duplicate_photograph",
    "photographs_disagree",
    # Only a cohort can find the rest.
    "different_eye",
    "file_reused",
    "patient_id_conflict",
    "similar_subject",
    "other_eye_elsewhere",
    "subject_unknown",
    "not_in_manifest",
)
NEEDS_REVIEW = (*OTHER_DISEASE, *UNCERTAIN_SIDE, *UNCERTAIN_OWNER)
FINGERPRINTS = ("input_sha256", "pixels_digest")  # the cells by which two rows are known to show one picture
# Repeated photographs of one eye differ by under 0.04 in 95% of pairs (repeatability.json). Two that differ by over
# three times as much show different eyes, or one of them was outlined wrongly.
LARGEST_REPEAT_DIFFERENCE = 0.15


class CutOff(NamedTuple):
    """An eye is referred if its value in this column, `cdr_vertical` or `cdr_percentile`, is at least `value`."""

    column: str
    value: float

    def __str__(self) -> str:
        measure = "vertical CDR" if self.column == "cdr_vertical" else "CDR percentile"
        return f"{measure} of {self.value:g} or more"


@dataclass(frozen=True)
class MarkedEye:
    """Photographs are given by their indices in the rows that were marked."""

    side: Eye | None
    mark: Mark | None
    reasons: list[str]  # codes of warnings and errors. An eye that is referred also lists its reasons for a review.
    photographs: list[int]
    deciding: int  # the photograph that shows the mark best, and whose numbers stand for the eye


@dataclass(frozen=True)
class MarkedVisit:
    referral: Mark | None  # the person's mark, which is the most urgent of their eyes' marks
    eyes: list[MarkedEye]
    warnings: list[list[str]]  # for each row, the warnings that come from comparing it with the others


def most_urgent(marks: Iterable[Mark | None]) -> Mark | None:
    return min(marks, key=URGENCY.index, default=None)


def readability(row: Row) -> tuple[bool, float, float]:
    """Sorts photographs by how well their discs can be read. Among equals, the larger CDR sorts higher."""
    return has_trusted_cdr(row), row.get("disc_quality_score") or 0, row.get("cdr_vertical") or 0


def pixels_digest(pixels: np.ndarray) -> str:
    """For a row's optional cell `pixels_digest`. It recognises a picture that was saved again with other tags."""
    return hashlib.sha256(pixels[::4, ::4].tobytes()).hexdigest()[:32]


def _are_harmless_copies(copies: Sequence[Row]) -> bool:
    """Whether all copies of a picture are stated to show the same side, so that none can stand in for the other eye."""
    sides = {row.get("eye") for row in copies}
    return len(sides) == 1 and all(row.get("eye_source") in ("caller", "dicom") for row in copies)


def _duplicates(rows: Sequence[Row]) -> set[int]:
    copies = defaultdict(list)
    for index, row in enumerate(rows):
        if not row.get("locator"):  # the file was not analysed
            continue
        for cell in FINGERPRINTS:
            if row.get(cell):
                copies[cell, row[cell]].append(index)
    repeated = (indices for indices in copies.values() if len(indices) > 1)
    return {index for indices in repeated if not _are_harmless_copies([rows[k] for k in indices]) for index in indices}


def _group_by_eye(rows: Sequence[Row]) -> tuple[list[list[int]], list[int]]:
    """Returns the photographs of each known side, and those whose side is unknown or disputed."""
    sides = defaultdict(list)
    uncertain = []
    for index, row in enumerate(rows):
        if row.get("eye") and set(codes(row)).isdisjoint(UNCERTAIN_SIDE):
            sides[row["eye"]].append(index)
        else:
            uncertain.append(index)
    return list(sides.values()), uncertain


def _disagreeing(rows: Sequence[Row], photographs: Sequence[int]) -> set[int]:
    """One eye's trusted photographs, if their CDRs lie too far apart to be the same eye's."""
    cdrs = {index: rows[index]["cdr_vertical"] for index in photographs if has_trusted_cdr(rows[index])}
    if cdrs and max(cdrs.values()) - min(cdrs.values()) > LARGEST_REPEAT_DIFFERENCE:
        return set(cdrs)
    return set()


def compare_photographs(rows: Sequence[Row]) -> list[list[str]]:
    """For each row of one person's visit, the warnings that come from comparing it with the others."""
    sides, _ = _group_by_eye(rows)
    warnings: list[list[str]] = [[] for _ in rows]
    for index in _duplicates(rows):
        warnings[index].append("duplicate_photograph")
    for photographs in sides:
        for index in _disagreeing(rows, photographs):
            warnings[index].append("photographs_disagree")
    return warnings


def _mark_eye(
    rows: Sequence[Row], photographs: list[int], review_reasons: Sequence[list[str]], cut_off: CutOff
) -> MarkedEye:
    """Marks the eye whose `photographs` are these indices of `rows`. `refer` comes first, and then `review`."""
    reasons = list(dict.fromkeys(code for index in photographs for code in review_reasons[index]))

    def marked(mark: Mark | None, reasons: list[str], deciding: int) -> MarkedEye:
        return MarkedEye(rows[deciding].get("eye"), mark, reasons, photographs, deciding)

    def most_readable(candidates: Iterable[int]) -> int:
        return max(candidates, key=lambda index: readability(rows[index]))

    values = {index: rows[index].get(cut_off.column) for index in photographs if has_trusted_cdr(rows[index])}
    referred = [index for index, value in values.items() if value is not None and value >= cut_off.value]
    if referred:
        return marked("refer", reasons, most_readable(referred))
    if reasons:
        return marked("review", reasons, most_readable(index for index in photographs if review_reasons[index]))
    best = most_readable(photographs)
    if not values:
        reason = why_no_cdr(rows[best])
        return marked(None if reason == "task_not_run" else "retake", [reason], best)
    if None in values.values():
        return marked(None, ["no_percentile"], best)
    return marked("pass", [], best)


def mark_visit(rows: Sequence[Row], cut_off: CutOff) -> MarkedVisit:
    """Marks one person's photographs from one sitting.

    A photograph whose side is unknown or disputed is marked as an eye of its own, so that it can't hide another eye.
    """
    warnings = compare_photographs(rows)
    review_reasons = [
        [code for code in NEEDS_REVIEW if code in codes(row) or code in added]
        for row, added in zip(rows, warnings, strict=True)
    ]
    sides, uncertain = _group_by_eye(rows)
    measured_sides = [side for side in sides if any(has_trusted_cdr(rows[index]) for index in side)]
    if len(measured_sides) == 2:  # an extra photograph that failed is no reason to call the person back
        uncertain = [index for index in uncertain if has_trusted_cdr(rows[index]) or review_reasons[index]]
    groups = [*sides, *([index] for index in uncertain)]
    eyes = [_mark_eye(rows, photographs, review_reasons, cut_off) for photographs in groups]
    return MarkedVisit(most_urgent(eye.mark for eye in eyes), eyes, warnings)
