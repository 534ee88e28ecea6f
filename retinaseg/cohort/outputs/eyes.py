"""Pairs the two eyes of each subject's visit, and warns of what casts doubt on that pairing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from retinaseg.catalogue.row import Row
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.outputs.referrals import Mark, best_photograph, judge_eyes, most_urgent
from retinaseg.files.entry import UNKNOWN
from retinaseg.screening.marks import CutOff
from retinaseg.screening.trust import has_trusted_cdr

SPELLING = "If they are the same, spell them alike in the manifest."
WARNINGS = {
    "similar_subject": f"Warning: these count as different subjects: {{}}. {SPELLING}",
    "similar_visit": f"Warning: these count as different visits: {{}}. {SPELLING}",
    "repeated_eye": "Warning: the difference between the eyes' CDRs averages several photographs of one eye for {}.",
}


@dataclass
class VisitSummary:
    cdr_difference: float | None = None  # the right eye's mean vertical CDR minus the left's
    difference_path: str | None = None  # the one row that stands for the pair of eyes, if both CDRs are trusted
    warnings: list[str] = field(default_factory=list)
    eye_referrals: dict[str, Mark | None] = field(default_factory=dict)  # by the path of each photograph
    deciding_paths: list[str] = field(default_factory=list)  # for each eye, the photograph that it is judged by
    person_referral: Mark | None = None


def visit_of(row: Row) -> tuple[str, str] | None:
    """The subject and the visit's label, or None for a photograph of no known subject."""
    subject, visit = (unicodedata.normalize("NFC", row.get(name, "")) for name in ("subject", "visit"))
    return None if subject.lower() in UNKNOWN else (subject, visit)


def loose_spelling(label: str) -> str | None:
    """A label without its case, accents, spaces, punctuation, leading zeros and a spreadsheet's `.0`."""
    if label.lower() in UNKNOWN:
        return None
    text = unicodedata.normalize("NFKD", re.sub(r"(?<=\d)[.,]0+$", "", label.casefold()))
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    return " ".join(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", text))


def _listed(spellings: Iterable[str]) -> str:
    return " and ".join(map(repr, sorted(spellings)))


def _measured(rows: Sequence[Row], eye: str) -> list[Row]:
    """An eye's photographs that have a CDR. One that --keep-doubtful has kept counts only if the eye has no other."""
    own = [row for row in rows if row["eye"] == eye and row["cdr_vertical"] is not None]
    return list(filter(has_trusted_cdr, own)) or own


def summarise(rows: Sequence[Row], cut_off: CutOff | None) -> VisitSummary:
    """Of the photographs of one subject's visit."""
    summary, right, left = VisitSummary(), _measured(rows, "right"), _measured(rows, "left")
    if right and left:
        difference = fmean(row["cdr_vertical"] for row in right) - fmean(row["cdr_vertical"] for row in left)
        summary.cdr_difference = round(difference, 6)
        summary.warnings += ["repeated_eye"] * (len(right) + len(left) > 2)
        if has_trusted_cdr(right[0]) and has_trusted_cdr(left[0]):
            summary.difference_path = best_photograph(right if difference >= 0 else left)["path"]
    if cut_off:
        eyes = judge_eyes(rows, cut_off)
        summary.eye_referrals = {path: eye.mark for eye in eyes for path in eye.paths}
        summary.deciding_paths = [eye.deciding_path for eye in eyes]
        summary.person_referral = most_urgent(eye.mark for eye in eyes)
    return summary


def summarise_visits(
    rows: Iterable[Row], cut_off: CutOff | None, cases: dict[str, Examples]
) -> Iterator[tuple[str, str, VisitSummary]]:
    """`rows` are those of the subjects with one loose spelling. `cases` gathers examples of each of the `WARNINGS`."""
    visits: dict[tuple[str, str], list[Row]] = defaultdict(list)
    spellings = defaultdict(set)
    for row in rows:
        if key := visit_of(row):
            visits[key].append(row)
            spellings[key[0], loose_spelling(key[1])].add(key[1])
    if len(subjects := {subject for subject, _ in visits}) > 1:
        cases["similar_subject"].add(_listed(subjects))
    for (subject, _), labels in spellings.items():
        if len(labels) > 1:
            cases["similar_visit"].add(f"{_listed(labels)} of {subject!r}")
    for (subject, visit), own in visits.items():
        summary = summarise(own, cut_off)
        if "repeated_eye" in summary.warnings:
            cases["repeated_eye"].add(repr(subject) + f" at visit {visit!r}" * bool(visit))
        summary.warnings += ["similar_subject"] * (len(subjects) > 1)
        summary.warnings += ["similar_visit"] * (len(spellings[subject, loose_spelling(visit)]) > 1)
        yield subject, visit, summary
