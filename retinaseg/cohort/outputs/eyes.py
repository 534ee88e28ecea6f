"""Pairs the two eyes of each subject's visit, and warns of what casts doubt on that pairing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean

from retinaseg.cohort.examples import Examples
from retinaseg.files.entry import UNKNOWN
from retinaseg.result.row import Row

SPELLING = "If they are the same, spell them alike in the manifest."
WARNINGS = {
    "similar_subject": f"Warning: these count as different subjects: {{}}. {SPELLING}",
    "similar_visit": f"Warning: these count as different visits: {{}}. {SPELLING}",
    "repeated_eye": "Warning: the difference between the eyes' CDRs averages several photographs of one eye for {}.",
}


@dataclass(frozen=True)
class VisitSummary:
    cdr_difference: float | None = None  # the right eye's mean vertical CDR minus the left's
    has_rejected: bool = False  # whether that difference rests on a rejected photograph
    warnings: list[str] = field(default_factory=list)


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


def summarise_visits(rows: Iterable[Row], cases: dict[str, Examples]) -> Iterator[tuple[str, str, VisitSummary]]:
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
        measured = [row for row in own if row.get("eye") and row.get("cdr_vertical") is not None]
        right, left = ([row["cdr_vertical"] for row in measured if row["eye"] == eye] for eye in ("right", "left"))
        applies = {
            "repeated_eye": bool(right and left) and len(measured) > 2,
            "similar_subject": len(subjects) > 1,
            "similar_visit": len(spellings[subject, loose_spelling(visit)]) > 1,
        }
        if applies["repeated_eye"]:
            cases["repeated_eye"].add(repr(subject) + f" at visit {visit!r}" * bool(visit))
        difference = round(fmean(right) - fmean(left), 6) if right and left else None
        has_rejected = any(row.get("quality_grade") == "reject" for row in measured)
        yield subject, visit, VisitSummary(difference, has_rejected, list(filter(applies.get, applies)))
