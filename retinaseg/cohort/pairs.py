"""The two eyes of a subject's visit, and what casts doubt on pairing them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import mean

from retinaseg.cohort.entry import UNKNOWN
from retinaseg.cohort.journal import Row

NAMED = 5  # cases a warning

Visit = tuple[str, str]


def _visit(row: Row) -> Visit | None:
    subject, visit = (unicodedata.normalize("NFC", row.get(name, "")) for name in ("subject", "visit"))
    return None if subject.lower() in UNKNOWN else (subject, visit)


def _gist(label: str) -> tuple[str, ...]:
    """What is left without case, accents, spaces, punctuation, leading zeros and a spreadsheet's `.0`."""
    text = "" if label.lower() in UNKNOWN else re.sub(r"(?<=\d)[.,]0+$", "", label.casefold())
    text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", text))


def _some(cases: list[str]) -> str:
    return "; ".join(cases[:NAMED]) + f"; and {len(cases) - NAMED} more" * (len(cases) > NAMED)


class Pairs:
    def __init__(self, rows: Iterable[Row]) -> None:
        self._cdrs: dict[Visit, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._subjects: dict[object, set[str]] = defaultdict(set)
        self._visits: dict[tuple[str, object], set[str]] = defaultdict(set)
        for row in rows:
            if visit := _visit(row):
                self._subjects[_gist(visit[0])].add(visit[0])
                self._visits[visit[0], _gist(visit[1])].add(visit[1])
                if row.get("eye") and row.get("cdr_vertical") is not None:
                    self._cdrs[visit][row["eye"]].append(row["cdr_vertical"])

    def _is_averaged(self, visit: Visit) -> bool:
        eyes = self._cdrs.get(visit, {})
        return len(eyes) == 2 and any(len(cdrs) > 1 for cdrs in eyes.values())

    def completed(self, row: Row) -> Row:
        """With the right eye's vertical CDR minus the left's, each a mean over that visit's photographs of the eye."""
        if not (visit := _visit(row)):
            return row | {"cdr_difference": None}
        doubts = {
            "repeated_eye": self._is_averaged(visit),
            "similar_subject": len(self._subjects[_gist(visit[0])]) > 1,
            "similar_visit": len(self._visits[visit[0], _gist(visit[1])]) > 1,
        }
        eyes = self._cdrs.get(visit, {})
        return row | {
            "cdr_difference": round(mean(eyes["right"]) - mean(eyes["left"]), 6) if len(eyes) == 2 else None,
            "warnings": " ".join([*row.get("warnings", "").split(), *filter(doubts.get, doubts)]),
        }

    def doubts(self) -> Iterator[str]:
        def listed(spellings: set[str]) -> str:
            return " and ".join(map(repr, sorted(spellings)))

        remedy = "If they are the same, spell them alike in the manifest."
        if cases := [listed(names) for names in self._subjects.values() if len(names) > 1]:
            yield f"Warning: these count as different subjects (similar_subject): {_some(cases)}. {remedy}"
        if cases := [f"{listed(names)} of {who!r}" for (who, _), names in self._visits.items() if len(names) > 1]:
            yield f"Warning: these count as different visits (similar_visit): {_some(cases)}. {remedy}"
        if cases := [repr(v[0]) + f" at visit {v[1]!r}" * bool(v[1]) for v in self._cdrs if self._is_averaged(v)]:
            yield f"Warning: cdr_difference averages several photographs of one eye (repeated_eye) for {_some(cases)}."


def with_differences(rows: Callable[[], Iterable[Row]]) -> Iterator[Row]:
    yield from map(Pairs(rows()).completed, rows())
