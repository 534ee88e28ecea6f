"""A table's column of diagnoses, and which photographs belong to one person."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from retinaseg.errors import UsageError
from retinaseg.files.entry import UNKNOWN, Entry, tidy
from retinaseg.files.mask_sets import without_extension
from retinaseg.files.patients import patients_and_eyes
from retinaseg.files.spreadsheets.headings import plain

HEADING = re.compile(r"(has|is|referable)?glaucoma(diagnosis|status|label|yn|yesno|01|10)?|diagnos[ie]s|dx")
# These describe a diagnosis as `_spelling` gives it.
POSITIVE = re.compile(r"1|y|yes|true|pos|positive|case|rg|(referable)?glaucoma(tous)?|poag|oag|pacg|ntg")
NEGATIVE = re.compile(
    r"0|n|no|none|false|neg|negative|control|normal|healthy|nrg|(no|non|not)(referable)?glaucoma(tous)?"
)
UNGRADED = re.compile(r"(un|non|not)(grade?able|graded|readable|assessable|assessed)")
FEWEST = 5  # people of each diagnosis
MOST_OF_A_PERSON = 4  # photographs: a name that more of them share is more likely a camera's prefix
LISTED = 8  # diagnoses in a message


def _spelling(diagnosis: str) -> str:
    """A diagnosis without its case and its spacing. Signs stay, since `glaucoma?` and `glaucoma (-)` are no cases."""
    text = tidy(diagnosis).casefold()
    if re.fullmatch(r"[-+]?\d+([.,]\d*)?", text):
        return f"{float(text.replace(',', '.')):g}"
    return re.sub(r"(?<=\w)[ _-](?=\w)|(?<=\w)\.$", "", text)


def _meanings(values: Collection[str], positive: set[str], negative: set[str]) -> dict[str, bool | None]:
    """True for a case, False for a control and None for no diagnosis. A value that may be either is absent."""
    meanings: dict[str, bool | None] = {}
    for value in values:
        if value in positive or value in negative:
            meanings[value] = value in positive
        elif not negative and NEGATIVE.fullmatch(value):
            meanings[value] = False
        elif not positive and POSITIVE.fullmatch(value):
            meanings[value] = True
        elif value in UNKNOWN or UNGRADED.fullmatch(value) or (positive and negative):
            meanings[value] = None
    unclear = [value for value in values if value not in meanings]
    if positive and len(unclear) == 1 and False not in meanings.values():  # a column of two values, such as 1 and 2
        is_variant_of_a_case = plain(unclear[0]) in set(map(plain, positive))
        if not is_variant_of_a_case:
            meanings[unclear[0]] = False
    return meanings


def _counted(cells: Sequence[str]) -> str:
    return ", ".join(f"{cell!r} ({count})" for cell, count in Counter(cells).most_common(LISTED)) or "none"


def read_diagnoses(
    file: Path,
    entries: Sequence[Entry],
    column: str,
    positive: Sequence[str],
    negative: Sequence[str],
    say: Callable[[str], object],
) -> dict[int, bool]:
    """Whether each line that has a diagnosis has glaucoma. `positive` and `negative` are values that the user named."""
    cells = {entry.line: entry.others[column] for entry in entries}
    values = {line: _spelling(cell) for line, cell in cells.items()}
    present = set(values.values())
    for named in (*positive, *negative):
        if _spelling(named) not in present:
            raise UsageError(f"{file}: no line has the diagnosis {named!r}. It has {_counted(list(cells.values()))}.")
    case_values = set(map(_spelling, positive))
    control_values = set(map(_spelling, negative))
    if both := case_values & control_values:
        raise UsageError(f"The diagnosis {both.pop()!r} is given as both --positive and --negative.")

    meanings = _meanings(present, case_values, control_values)
    unclear = [line for line, value in values.items() if value not in meanings]
    if unclear:
        raise UsageError(
            f"{file}, line {unclear[0]}: the diagnosis {cells[unclear[0]]!r} may or may not mean glaucoma. Name the "
            "cases' diagnoses with --positive and the controls' with --negative, and the rest are left out. The "
            f"column has {_counted(list(cells.values()))}."
        )
    meaning_of_line = {line: meanings[value] for line, value in values.items()}
    found = {line: meaning for line, meaning in meaning_of_line.items() if meaning is not None}
    if not found:
        raise UsageError(f"{file}: the column {column!r} holds no diagnosis.")

    cases = _counted([cells[line] for line, has_glaucoma in found.items() if has_glaucoma])
    controls = _counted([cells[line] for line, has_glaucoma in found.items() if not has_glaucoma])
    message = f"{file}: took {column!r} as the diagnosis. Cases: {cases}. Controls: {controls}."
    left_out = [cell for line, cell in cells.items() if cell and line not in found]
    if left_out:
        message += f" Left out: {_counted(left_out)}."
    say(message)
    return found


def people_of(matched: Mapping[str, Entry]) -> dict[str, str]:
    """The person of each photograph that has one, from the table's subjects, or else from names such as `12_left`."""
    subjects = {name: entry.subject for name, entry in matched.items() if entry.subject.lower() not in UNKNOWN}
    if subjects:
        return subjects
    patients = patients_and_eyes([Path(without_extension(name)) for name in matched], "")
    named = {name: patient for name, (patient, eye) in zip(matched, patients, strict=True) if eye}
    most_of_one_name = max(Counter(named.values()).values(), default=0)
    return named if most_of_one_name <= MOST_OF_A_PERSON else {}
