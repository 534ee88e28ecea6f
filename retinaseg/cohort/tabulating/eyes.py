"""What the photographs of one subject's visit give together: the marks, the CDRs' difference, and doubts."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from retinaseg.catalogue.row import Row
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.records import is_known
from retinaseg.cohort.tabulating.visit_order import order_of_labels
from retinaseg.files.entry import tidy
from retinaseg.screening.marks import CutOff, Mark, compare_photographs, mark_visit, readability
from retinaseg.screening.trust import has_trusted_cdr

SPELLING = "If they are the same, spell them alike in the manifest."
WARNINGS = {
    "similar_subject": f"Warning: these count as different subjects: {{}}. {SPELLING}",
    "similar_visit": f"Warning: these count as different visits: {{}}. {SPELLING}",
    "repeated_eye": "Warning: the difference between the eyes' CDRs averages several photographs of one eye for {}.",
    "photographs_disagree": "Warning: the cups differ too much for one eye's, in the photographs of {} "
    "(photographs_disagree). Check that the manifest tells their subjects, visits and sides apart.",
    "patient_id_conflict": "Warning: the DICOM files of {} have different patient IDs (patient_id_conflict).",
    "other_eye_elsewhere": "Warning: the other eye of {} may be filed under another visit or under no subject "
    "(other_eye_elsewhere).",
}


@dataclass
class EyeAtVisit:
    """An eye with its mark. The subject is empty if it is unknown."""

    subject: str
    visit: str
    side: str | None
    mark: Mark | None
    reasons: list[str]
    photographs: list[str]  # their paths


@dataclass
class Findings:
    """What one row gains from the other photographs."""

    warnings: list[str] = field(default_factory=list)
    cdr_difference: float | None = None  # the right eye's mean vertical CDR minus the left's
    stands_for_both_eyes: bool = False  # true for one row of a visit, if both eyes' CDRs are trusted
    eye_referral: Mark | None = None
    person_referral: Mark | None = None
    decided_eye: EyeAtVisit | None = None  # the eye whose mark this photograph decides


def visit_of(row: Row) -> tuple[str, str] | None:
    """The subject and the visit's label, or None for a photograph of no known subject."""
    subject, visit = (tidy(unicodedata.normalize("NFC", row.get(name, ""))) for name in ("subject", "visit"))
    return (subject, visit) if is_known(subject) else None


def loose_spelling(label: str) -> str | None:
    """A label without its case, accents, spaces, punctuation, leading zeros and a spreadsheet's `.0`."""
    if not is_known(tidy(label)):
        return None
    text = unicodedata.normalize("NFKD", re.sub(r"(?<=\d)[.,]0+$", "", tidy(label).casefold()))
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    return " ".join(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", text))


def _listed(spellings: Iterable[str]) -> str:
    return " and ".join(map(repr, sorted(spellings)))


def _measured(rows: Sequence[Row], eye: str) -> list[Row]:
    """An eye's photographs that have a CDR. One that --keep-doubtful has kept counts only if the eye has no other."""
    measured = [row for row in rows if row["eye"] == eye and row["cdr_vertical"] is not None]
    return list(filter(has_trusted_cdr, measured)) or measured


def _add_cdr_difference(rows: Sequence[Row], findings: dict[str, Findings]) -> None:
    right = _measured(rows, "right")
    left = _measured(rows, "left")
    if not (right and left):
        return
    difference = fmean(row["cdr_vertical"] for row in right) - fmean(row["cdr_vertical"] for row in left)
    for found in findings.values():
        found.cdr_difference = round(difference, 6)
        if len(right) + len(left) > 2:
            found.warnings.append("repeated_eye")
    if has_trusted_cdr(right[0]) and has_trusted_cdr(left[0]):
        larger_cup = max(right if difference >= 0 else left, key=readability)
        findings[larger_cup["path"]].stands_for_both_eyes = True


def _add_marks(rows: Sequence[Row], findings: dict[str, Findings], cut_off: CutOff) -> None:
    paths = [row["path"] for row in rows]
    with_doubts = [row | {"warnings": " ".join([row["warnings"], *findings[row["path"]].warnings])} for row in rows]
    marked = mark_visit(with_doubts, cut_off)
    subject, visit = visit_of(rows[0]) or ("", "")
    for eye in marked.eyes:
        photographs = [paths[index] for index in eye.photographs]
        decided = EyeAtVisit(subject, visit, eye.side, eye.mark, eye.reasons, photographs)
        findings[paths[eye.deciding]].decided_eye = decided
        for path in photographs:
            findings[path].eye_referral = eye.mark
    if subject:
        for found in findings.values():
            found.person_referral = marked.referral


def visit_findings(
    rows: Sequence[Row], doubts: dict[str, list[str]], shared_warnings: Sequence[str], cut_off: CutOff | None
) -> dict[str, Findings]:
    """By the path of each photograph of one visit. `doubts` are single rows' warnings, by their paths."""
    findings = {}
    for row, compared in zip(rows, compare_photographs(rows), strict=True):
        warnings = [*doubts.get(row["path"], ()), *compared, *shared_warnings]
        findings[row["path"]] = Findings(warnings=list(dict.fromkeys(warnings)))
    _add_cdr_difference(rows, findings)
    if cut_off:
        _add_marks(rows, findings, cut_off)
    return findings


def _visit_warnings(rows: Sequence[Row], has_similar_label: bool, may_be_split: bool) -> list[str]:
    """`may_be_split` is true if another of the subject's visits may really be this one."""
    warnings = []
    if has_similar_label:
        warnings.append("similar_visit")
    has_both_eyes = {"right", "left"} <= {row["eye"] for row in rows}
    if (has_similar_label or may_be_split) and not has_both_eyes:
        warnings.append("other_eye_elsewhere")
    if len({row["patient"] for row in rows if row["patient"]}) > 1:
        warnings.append("patient_id_conflict")
    return warnings


def _possibly_split(labels: set[str]) -> set[str]:
    """Those of one subject's visits that may be the same as another, such as `Month 12` and `Year 1`."""
    if len(labels) < 2:
        return set()
    if not all(map(is_known, labels)):
        return labels
    order = order_of_labels(labels)
    if not order:
        return set()
    sharing = Counter(order.ranks.values())
    return {label for label, rank in order.ranks.items() if sharing[rank] > 1}


def subject_findings(
    rows: Iterable[Row], doubts: dict[str, list[str]], cut_off: CutOff | None, cases: dict[str, Examples]
) -> Iterator[tuple[str, Findings]]:
    """`rows` are those of the subjects with one loose spelling. `cases` gathers examples of each of the `WARNINGS`."""
    visits = defaultdict(list)
    spellings = defaultdict(set)  # of each subject's visits, by their loose spelling
    for row in rows:
        subject, visit = visit_of(row) or ("", "")
        visits[subject, visit].append(row)
        spellings[subject, loose_spelling(visit)].add(visit)
    subjects = {subject for subject, _ in visits}
    if len(subjects) > 1:
        cases["similar_subject"].add(_listed(subjects))
    for (subject, _), labels in spellings.items():
        if len(labels) > 1:
            cases["similar_visit"].add(f"{_listed(labels)} of {subject!r}")
    split = {subject: _possibly_split({visit for own, visit in visits if own == subject}) for subject in subjects}

    for (subject, visit), own_rows in sorted(visits.items()):
        has_similar_label = len(spellings[subject, loose_spelling(visit)]) > 1
        warnings = ["similar_subject"] if len(subjects) > 1 else []
        warnings += _visit_warnings(own_rows, has_similar_label, visit in split[subject])
        findings = visit_findings(own_rows, doubts, warnings, cut_off)
        raised = {code for found in findings.values() for code in found.warnings}
        named_visit = f"{subject!r} at visit {visit!r}" if visit else repr(subject)
        for code in ("repeated_eye", "photographs_disagree", "patient_id_conflict", "other_eye_elsewhere"):
            if code in raised:
                cases[code].add(named_visit)
        if "duplicate_photograph" in raised and not any(row["path"] in doubts for row in own_rows):
            cases["duplicate_photograph"].add(f"among those of {named_visit}")
        yield from findings.items()
