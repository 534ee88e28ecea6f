"""A table's column of diagnoses, and which photographs belong to one person."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from retinaseg.errors import UsageError
from retinaseg.files.entry import UNKNOWN, Entry
from retinaseg.files.headings import plain
from retinaseg.files.mask_sets import without_extension
from retinaseg.files.patients import patients_and_eyes

HEADING = re.compile(r"(has|is|referable)?glaucoma(diagnosis|status|label|yn|yesno|01|10)?|diagnos[ie]s|dx")
POSITIVE = re.compile(r"1|y|yes|true|pos|positive|case|rg|(referable)?glaucoma(tous)?|poag|oag|pacg|ntg")
NEGATIVE = re.compile(
    r"0|n|no|none|false|neg|negative|control|normal|healthy|nrg|(no|non|not)(referable)?glaucoma(tous)?"
)
FEWEST = 5  # people of each diagnosis
MOST_OF_A_PERSON = 4  # photographs: a name that more of them share is more likely a camera's prefix


def _word(cell: str) -> str:
    """A number keeps its sign, since -1 often means ungradable, and 1.0 is 1."""
    if re.fullmatch(r"[-+]?\d+([.,]\d*)?", cell):
        return f"{float(cell.replace(',', '.')):g}"
    return plain(cell) or cell


def read_diagnoses(
    file: Path, entries: Sequence[Entry], column: str, positive: Sequence[str], say: Callable[[str], object]
) -> dict[int, bool]:
    """Whether each line that has a diagnosis has glaucoma. With `positive`, every other diagnosis is a control."""
    named, found = {_word(value.strip()) for value in positive}, {}
    for entry in entries:
        word = _word(cell := entry.others[column])
        if cell.lower() in UNKNOWN and not NEGATIVE.fullmatch(word):
            continue
        if not (named or POSITIVE.fullmatch(word) or NEGATIVE.fullmatch(word)):
            raise UsageError(
                f"{file}, line {entry.line}: the diagnosis {cell!r} may or may not mean glaucoma. Name each value that "
                "does with --positive, and the rest count as controls. Empty a cell to leave its photograph out."
            )
        found[entry.line] = word in named if named else bool(POSITIVE.fullmatch(word))
    values = [Counter(e.others[column] for e in entries if found.get(e.line) is kind) for kind in (True, False)]
    cases, controls = (", ".join(f"{value!r} ({n})" for value, n in each.most_common(8)) or "none" for each in values)
    if unused := [value for value in positive if _word(value.strip()) not in map(_word, values[0])]:
        raise UsageError(f"{file}: no line has the diagnosis {unused[0]!r}. The controls would be {controls}.")
    if not found:
        raise UsageError(f"{file}: the column {column!r} holds no diagnosis.")
    say(f"{file}: took {column!r} as the diagnosis. Cases: {cases}. Controls: {controls}.")
    return found


def people_of(matched: Mapping[str, Entry]) -> dict[str, str]:
    """By photograph, from the table's subjects, or else from names such as `12_left`. Others are absent."""
    if subjects := {name: entry.subject for name, entry in matched.items() if entry.subject.lower() not in UNKNOWN}:
        return subjects
    patients = patients_and_eyes([Path(without_extension(name)) for name in matched], "")
    named = {name: patient for name, (patient, eye) in zip(matched, patients, strict=True) if eye}
    return named if max(Counter(named.values()).values(), default=0) <= MOST_OF_A_PERSON else {}
