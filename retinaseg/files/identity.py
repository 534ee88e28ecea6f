"""Makes sure that a manifest says whose each photograph is, and from which visit.

A column that joins two people, or a cell that parts one person's eyes, would let someone pass on the wrong eye. So
what is uncertain is refused.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from retinaseg.errors import UsageError
from retinaseg.files.entry import UNKNOWN, Entry, tidy
from retinaseg.files.spreadsheets.headings import (
    PERSON_HINT,
    RECORD_NUMBER,
    STUDY_ID,
    TIMES,
    fits,
    plain,
    rank,
    time_kind,
)
from retinaseg.files.spreadsheets.tables import Table

DITTO = re.compile(r"-*[\"'^\u201c-\u201e\u2019\u2033\u3003]+-*|,,|ditto|do\.|idem|same|(same )?as above")
FORMULA_ERROR = re.compile(r"#(REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!|#+)|Err:\d+")
ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")  # how a spreadsheet shows and saves a long number
LOST_LETTERS = re.compile(r"\?\?|\ufffd")
DAY_AND_TIME = re.compile(r"(.*\d)[ T]\d\d?:\d\d.*")


def require_intact(column: str, text: str) -> None:
    """Raises a ValueError if a spreadsheet has damaged the cell, so that different people's cells may be equal."""
    if FORMULA_ERROR.fullmatch(text):
        raise ValueError(f"the {column} is {text}, a spreadsheet's error. Correct the formula")
    if ROUNDED_NUMBER.fullmatch(text):
        raise ValueError(
            f"the {column} {text} is a long number whose last digits a spreadsheet has dropped. Format the column as "
            "Text, and enter the numbers again"
        )
    if column != "path" and LOST_LETTERS.search(text):
        raise ValueError(
            f"the {column} {text!r} has lost letters, as happens when a table is saved in the wrong encoding. Save the "
            "original as 'CSV UTF-8' or .xlsx, or write NA if it is unknown"
        )


def _first_split(table: Table, groups: Sequence[int], other: int) -> tuple[int, int] | None:
    """Two lines that agree in the columns `groups` but differ in the column `other`, if there are any."""
    seen: dict[tuple[str, ...], tuple[int, str]] = {}
    for line, cells in table:
        group = tuple(tidy(cells[index]) for index in groups)
        value = tidy(cells[other]).casefold()
        if value in UNKNOWN or group[0].lower() in UNKNOWN:
            continue
        first_line, first_value = seen.setdefault(group, (line, value))
        if value != first_value:
            return first_line, line
    return None


def subject_column(table: Table, best: int) -> int:
    """The column that tells people apart. `best` has the best heading, but another column may contradict it."""
    header = table.header
    if plain(header[best]) == "subject":
        return best
    rivals = [index for index, heading in enumerate(header) if fits(RECORD_NUMBER, heading)]
    if fits(STUDY_ID, header[best]):
        lines_of_value = Counter(tidy(cells[best]) for _, cells in table if cells[best])
        if len(lines_of_value) <= 1 and rivals:  # it holds the study's name
            return rivals[0]
        if len(lines_of_value) == 1 and lines_of_value.total() > 2:  # more lines than one person has eyes
            raise UsageError(
                f"{table.file}: {header[best]!r} is the same on every line, so it may be the study's name. Rename the "
                "column that tells people apart to subject."
            )
        rivals += [index for index, heading in enumerate(header) if fits(PERSON_HINT, heading)]
    for rival in rivals:
        lines = _first_split(table, [best], rival)
        if lines is None and fits(STUDY_ID, header[best]) and rank("subject", header[rival]) is not None:
            lines = _first_split(table, [rival], best)  # it may number the examinations
        if lines:
            raise UsageError(
                f"{table.file}: {header[best]!r} and {header[rival]!r} disagree on whether lines {lines[0]} and "
                f"{lines[1]} are one person's. Correct the cell, or rename the right column to subject."
            )
    return best


def visit_column(table: Table, subject: int, eye: int | None) -> int | None:
    """For a table with no column of visits: a column such as `Year` or `Date` that tells one subject's lines apart."""
    candidates = [
        index
        for kind in TIMES
        for index, heading in enumerate(table.header)
        if time_kind(heading) == kind and _may_hold_visits(table, index, subject, eye)
    ]
    for index in candidates:
        rivals = (other for other in candidates if other != index)
        if not any(_first_split(table, [subject, index], other) for other in rivals):
            return index
    if candidates:
        names = " and ".join(repr(table.header[index]) for index in candidates)
        raise UsageError(f"{table.file}: {names} divide a subject's visits differently. Add a column named visit.")
    return None


def _may_hold_visits(table: Table, index: int, subject: int, eye: int | None) -> bool:
    """`Time` may be the time of day, and `Follow-up` may be advice that differs between a person's eyes."""
    if any(re.match(r"\d\d?:\d\d", cells[index]) for _, cells in table):
        return False
    if eye is None or time_kind(table.header[index]) != "label":
        return True
    parts_a_subject = _first_split(table, [subject], index) is not None
    parts_an_eye = _first_split(table, [subject, eye], index) is not None
    return parts_an_eye or not parts_a_subject


def refuse_dittos(file: Path, entries: Sequence[Entry]) -> None:
    """An empty cell below a filled one may mean "as above" or "unknown"."""
    lines_of_subject = Counter(entry.subject for entry in entries if entry.subject.lower() not in UNKNOWN)
    for column in ("subject", "visit"):
        above = ""
        for entry in entries:
            text = getattr(entry, column)
            is_ditto = not text or DITTO.fullmatch(text.lower())
            matters = column == "subject" or lines_of_subject[entry.subject] > 1
            if is_ditto and matters and above.lower() not in UNKNOWN:
                shown = repr(text) if text else "empty"
                raise UsageError(
                    f"{file}, line {entry.line}: the {column} of {entry.path!r} is {shown}, which may mean {above!r} "
                    f"as above, or unknown. Give every line its {column}, or write NA where it is unknown."
                )
            above = text or above


def with_days_as_visits(file: Path, entries: list[Entry], say: Callable[[str], object]) -> list[Entry]:
    """A camera gives each photograph its own time, which would part a visit's two eyes. Then only the day counts."""
    times = defaultdict[tuple[str, str], set[str]](set)  # by subject and day
    eyes_at = defaultdict[tuple[str, str], set[str | None]](set)  # by subject and time
    for entry in entries:
        if found := DAY_AND_TIME.fullmatch(entry.visit):
            times[entry.subject, found[1]].add(entry.visit)
            eyes_at[entry.subject, entry.visit].add(entry.eye)

    def parts_the_eyes(subject: str, visits: set[str]) -> bool:
        eyes = {frozenset(eyes_at[subject, visit]) for visit in visits}
        return len(visits) > 1 and (len(eyes) > 1 or any(None in each for each in eyes))

    if not any(parts_the_eyes(subject, visits) for (subject, _), visits in times.items()):
        return entries
    say(f"{file}: a subject's photographs of one day count as one visit, whatever their times.")
    return [replace(entry, visit=DAY_AND_TIME.sub(r"\1", entry.visit)) for entry in entries]
