"""The manifest's columns that pass through to the table, and which of them hold numbers."""

import re
from collections.abc import Collection, Iterable

from retinaseg.catalogue.columns import Column
from retinaseg.files.entry import UNKNOWN, Entry

# A leading zero or more than 15 digits makes an identifier, which a number would not keep whole.
WHOLE = r"[-+]?(0|[1-9]\d{0,14})"
NOTATIONS = {
    "integer": re.compile(WHOLE),
    "point": re.compile(rf"({WHOLE}|[-+]?(?=\.\d))(\.\d+)?([eE][-+]\d\d?)?"),
    "comma": re.compile(rf"{WHOLE}(,\d+)?([eE][-+]\d\d?)?"),
}
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,500 is a decimal only beside a value such as 2,5


def passed_columns(entries: Iterable[Entry], ours: Collection[str]) -> dict[str, Column]:
    """By heading. A column is numeric if each of its cells is a number or stands for a missing value."""
    notations: dict[str, set[str]] = {}
    filled, with_decimal_comma = set(), set()
    for heading, text in (cell for entry in entries for cell in entry.others.items()):
        possible = notations.setdefault(heading, set(NOTATIONS))
        if possible and text.lower() not in UNKNOWN:
            filled.add(heading)
            possible -= {name for name in possible if not NOTATIONS[name].fullmatch(text)}
            if "," in text and not THOUSANDS.fullmatch(text):
                with_decimal_comma.add(heading)
    columns = {}
    for heading, possible in notations.items():
        is_decimal = "point" in possible or ("comma" in possible and heading in with_decimal_comma)
        kind = str if heading not in filled else int if "integer" in possible else float if is_decimal else str
        name = f"manifest_{heading}" if heading in ours else heading
        columns[heading] = Column(name, f"The manifest's column {heading}.", type=kind)
    return columns


def as_number(text: str, kind: type) -> object:
    return None if text.lower() in UNKNOWN else kind(text.replace(",", "."))
