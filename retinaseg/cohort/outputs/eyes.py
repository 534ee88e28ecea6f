"""The two eyes of a subject's visit, and what casts doubt on pairing them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from statistics import fmean

from retinaseg.cohort.shelves import Shelf, shelved
from retinaseg.files.entry import UNKNOWN
from retinaseg.result.row import Row

NAMED = 5  # cases a warning

Visit = tuple[str, str]


def visit_of(row: Row) -> Visit | None:
    subject, visit = (unicodedata.normalize("NFC", row.get(name, "")) for name in ("subject", "visit"))
    return None if subject.lower() in UNKNOWN else (subject, visit)


def _gist(label: str) -> tuple[str, ...]:
    """What is left without case, accents, spaces, punctuation, leading zeros and a spreadsheet's `.0`."""
    text = "" if label.lower() in UNKNOWN else re.sub(r"(?<=\d)[.,]0+$", "", label.casefold())
    text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", text))


class Cases:
    """The first few, for a warning, and how many more there are."""

    def __init__(self) -> None:
        self._named: list[str] = []
        self._count = 0

    def add(self, case: str) -> None:
        self._named, self._count = [*self._named, case][:NAMED], self._count + 1

    def __len__(self) -> int:
        return self._count

    def __str__(self) -> str:
        return "; ".join(self._named) + f"; and {self._count - NAMED} more" * (self._count > NAMED)


def _listed(spellings: Iterable[str]) -> str:
    return " and ".join(map(repr, sorted(spellings)))


class Pairs:
    def __init__(self, rows: Iterable[Row]) -> None:
        self._visits: Shelf[tuple[float | None, list[str]]] = Shelf()  # the difference and the warnings
        self._rejected = shelved()  # the visits whose difference rests on a rejected photograph
        self._cases: dict[str, Cases] = defaultdict(Cases)
        seen: Shelf[tuple[object, Visit, str | None, float | None]] = Shelf()
        for index, row in enumerate(rows):
            if visit := visit_of(row):
                gist = _gist(visit[0])
                seen[f"{gist}{index}"] = gist, visit, row.get("eye"), row.get("cdr_vertical")
                if row.get("quality_grade") == "reject" and row.get("eye") and row.get("cdr_vertical") is not None:
                    self._rejected[repr(visit)] = None
        for _, alike in groupby(seen.under(), lambda one: one[0]):
            cdrs: dict[Visit, dict[str, list[float]]] = {}
            for _, visit, eye, cdr in alike:
                eyes = cdrs.setdefault(visit, defaultdict(list))
                if eye and cdr is not None:
                    eyes[eye].append(cdr)
            self._pair(cdrs)

    def _pair(self, cdrs: dict[Visit, dict[str, list[float]]]) -> None:
        """The visits of the subjects that are spelt nearly alike."""
        subjects, spellings = {subject for subject, _ in cdrs}, defaultdict(set)
        for subject, visit in cdrs:
            spellings[subject, _gist(visit)].add(visit)
        if len(subjects) > 1:
            self._cases["similar_subject"].add(_listed(subjects))
        for (subject, _), visits in spellings.items():
            if len(visits) > 1:
                self._cases["similar_visit"].add(f"{_listed(visits)} of {subject!r}")
        for (subject, visit), eyes in cdrs.items():
            doubts = {
                "repeated_eye": len(eyes) == 2 and any(len(values) > 1 for values in eyes.values()),
                "similar_subject": len(subjects) > 1,
                "similar_visit": len(spellings[subject, _gist(visit)]) > 1,
            }
            if doubts["repeated_eye"]:
                self._cases["repeated_eye"].add(repr(subject) + f" at visit {visit!r}" * bool(visit))
            difference = round(fmean(eyes["right"]) - fmean(eyes["left"]), 6) if len(eyes) == 2 else None
            self._visits[repr((subject, visit))] = difference, list(filter(doubts.get, doubts))

    def completed(self, row: Row) -> Row:
        """With the right eye's vertical CDR minus the left's, each a mean over that visit's photographs of the eye."""
        if not (visit := visit_of(row)):
            return row | {"cdr_difference": None}
        difference, doubts = self._visits[repr(visit)]
        return row | {"cdr_difference": difference, "warnings": " ".join([*row.get("warnings", "").split(), *doubts])}

    def for_the_report(self, row: Row) -> Row:
        """Completed, but with no difference that rests on a rejected photograph."""
        return self.completed(row) | ({"cdr_difference": None} if repr(visit_of(row)) in self._rejected else {})

    def doubts(self) -> Iterator[str]:
        remedy = "If they are the same, spell them alike in the manifest."
        if cases := self._cases["similar_subject"]:
            yield f"Warning: these count as different subjects (similar_subject): {cases}. {remedy}"
        if cases := self._cases["similar_visit"]:
            yield f"Warning: these count as different visits (similar_visit): {cases}. {remedy}"
        if cases := self._cases["repeated_eye"]:
            yield f"Warning: cdr_difference averages several photographs of one eye (repeated_eye) for {cases}."


def with_differences(rows: Callable[[], Iterable[Row]]) -> Iterator[Row]:
    yield from map(Pairs(rows()).completed, rows())
