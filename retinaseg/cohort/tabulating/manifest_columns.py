"""The manifest's own columns, which are copied to the table, and which of them hold numbers."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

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


@dataclass
class _Cells:
    """What the cells of one column have shown so far."""

    notations: set[str] = field(default_factory=lambda: set(NOTATIONS))  # those that fit all of the cells
    is_filled: bool = False
    has_decimal_comma: bool = False

    def add(self, text: str) -> None:
        if not self.notations or text.lower() in UNKNOWN:
            return
        self.is_filled = True
        self.notations = {name for name in self.notations if NOTATIONS[name].fullmatch(text)}
        if "," in text and not THOUSANDS.fullmatch(text):
            self.has_decimal_comma = True

    def kind(self) -> type:
        if not self.is_filled:
            return str
        if "integer" in self.notations:
            return int
        if "point" in self.notations or ("comma" in self.notations and self.has_decimal_comma):
            return float
        return str


def manifest_columns(entries: Iterable[Entry], ours: Collection[str]) -> dict[str, Column]:
    """By heading. A column is numeric if each of its cells is a number or stands for a missing value."""
    cells: dict[str, _Cells] = defaultdict(_Cells)
    for entry in entries:
        for heading, text in entry.others.items():
            cells[heading].add(text)
    columns = {}
    for heading, seen in cells.items():
        name = f"manifest_{heading}" if heading in ours else heading
        columns[heading] = Column(name, f"The manifest's column {heading}.", type=seen.kind())
    return columns


def as_number(text: str, kind: type) -> object:
    return None if text.lower() in UNKNOWN else kind(text.replace(",", "."))
