"""Chooses the earlier photographs with which each photograph of an eye is compared."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from retinaseg.cohort.changes.visit_order import days_between, visit_order
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.outputs.eyes import visit_of
from retinaseg.files.entry import UNKNOWN
from retinaseg.result.row import Row
from retinaseg.screening.trust import has_trusted_cdr, has_trusted_vessels

WARNINGS = {
    "unordered": "Warning: visits whose order is ambiguous are not compared: {}. Number them, or write dates as "
    "2024-12-31.",
    "eye_unknown": "Warning: photographs of an unknown eye are not compared: {}. Give the manifest an eye column.",
}


@dataclass(frozen=True)
class Pairing:
    """A photograph, with its partners from the eye's previous visit and from its first. These two may be the same."""

    subject: str
    eye: str
    visit: str
    path: str
    earlier_visit: str
    earlier_path: str
    interval_days: float | None
    first_visit: str
    first_path: str
    days_from_first: float | None


def _partner(later: Row, visits: Iterable[Sequence[Row]]) -> Row:
    """The best photograph of the first of these visits that has a trusted CDR, or failing that, trusted vessels."""

    def merit(row: Row) -> tuple[object, ...]:
        disc = has_trusted_cdr(row), row["disc_quality_grade"] == "good"
        rest = has_trusted_vessels(row), row["field_type"] == later["field_type"]
        return *disc, *rest, row["disc_quality_score"] or 0, row["quality_score"] or 0

    best = [max(photographs, key=merit) for photographs in visits]
    return next(chain(filter(has_trusted_cdr, best), filter(has_trusted_vessels, best), best))


def _pair_eye(subject: str, rows: Sequence[Row], order: Mapping[str, int]) -> Iterator[Pairing]:
    by_rank = defaultdict(list)
    for row in sorted(rows, key=lambda row: (order[row["visit"]], row["path"])):
        by_rank[order[row["visit"]]].append(row)
    visits = list(by_rank.values())
    for index in range(1, len(visits)):
        for later in visits[index]:
            earlier, first = _partner(later, reversed(visits[:index])), _partner(later, visits[:index])
            yield Pairing(
                subject=subject,
                eye=later["eye"],
                visit=later["visit"],
                path=later["path"],
                earlier_visit=earlier["visit"],
                earlier_path=earlier["path"],
                interval_days=days_between(earlier["visit"], later["visit"], order),
                first_visit=first["visit"],
                first_path=first["path"],
                days_from_first=days_between(first["visit"], later["visit"], order),
            )


def pair_visits(rows: Iterable[Row], cases: dict[str, Examples]) -> Iterator[Pairing]:
    """`rows` are all the rows of one or more subjects. `cases` gathers examples of each of the `WARNINGS`."""
    subjects = defaultdict(list)
    for row in rows:
        if (key := visit_of(row)) and key[1].lower() not in UNKNOWN and row["locator"]:
            subjects[key[0]].append(row | {"visit": key[1]})
    for subject, own in sorted(subjects.items()):
        if len(labels := {row["visit"] for row in own}) < 2:
            continue
        if (order := visit_order(labels)) is None:
            cases["unordered"].add(f"{' and '.join(map(repr, sorted(labels)[:3]))} of {subject!r}")
            continue
        if not all(row["eye"] for row in own):
            cases["eye_unknown"].add(repr(subject))
        for eye in ("left", "right"):
            yield from _pair_eye(subject, [row for row in own if row["eye"] == eye], order)
