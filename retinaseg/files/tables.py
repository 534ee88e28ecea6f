"""Reads a user's table, such as a manifest or a table of grades. Every such table has a column of paths.

It may be a workbook, or text in any of the encodings that Excel saves. Either way, every cell is given as text.
"""

import csv
import io
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import UsageError
from retinaseg.files.headings import known_columns, resembles

TITLE_LINES = 50  # the header may follow this many lines of titles and notes
SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference, since nearly any bytes are valid Windows-1252
WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # how .xlsx and .xls files begin

Line = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Table:
    """The lines are parsed anew each time that they are read, so a table takes little more memory than its text."""

    file: Path
    header: list[str]
    below_header: Callable[[], Iterator[Line]]

    def __iter__(self) -> Iterator[Line]:
        """Each line that holds data, with a cell for every heading."""
        for line, cells in self.below_header():
            if any(cells[len(self.header) :]):
                problem = "it has more cells than the header. Put quotes around a cell that holds a comma"
                raise UsageError(f"{self.file}, line {line}: {problem}.")
            if any(cells) and cells != self.header:
                yield line, (cells + [""] * len(self.header))[: len(self.header)]

    def records(self) -> list[dict[str, str]]:
        return [dict(zip(self.header, cells, strict=True)) for _, cells in self]


def _names_a_picture(cells: list[str]) -> bool:
    return any(PurePosixPath(cell).suffix.lower() in SUFFIXES for cell in cells)


def _is_better(later: list[str], earlier: list[str]) -> bool:
    """Whether the earlier of two possible headers is only a title, such as `Photo,`."""
    ours, theirs = known_columns(later), known_columns(earlier)
    if len(ours) != len(theirs):
        return len(ours) > len(theirs)
    return later != earlier and (ours["path"] == theirs["path"] or sum(map(bool, earlier)) == 1)


def _find_header(lines: Sequence[Mapping[str, list[str]]]) -> tuple[int, str] | None:
    """`lines` has each line's cells by separator. Returns the header's index, and the separator that splits it best."""
    best: tuple[int, str] | None = None
    for index, split in enumerate(lines):
        if best and _names_a_picture(split[best[1]]):
            break
        if separators := [separator for separator, cells in split.items() if "path" in known_columns(cells)]:
            separator = max(separators, key=lambda separator: len(split[separator]))
            if best is None or _is_better(split[separator], lines[best[0]][best[1]]):
                best = index, separator
    return best


def _no_header(file: Path, lines: Sequence[Mapping[str, list[str]]], example: str) -> UsageError:
    widest = max((cells for split in lines for cells in split.values()), key=len, default=[])
    near = "".join(f" If {cell!r} is that column, rename it." for cell in widest if resembles("path", cell))
    return UsageError(f"{file} has no column named path.{near} Its header should be like: {example}")


def _split(line: str, separator: str) -> list[str]:
    start = line[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([start], delimiter=separator, skipinitialspace=True), [])]


def _text_lines(file: Path, text: str, start: int, separator: str) -> Iterator[Line]:
    lines = islice(io.StringIO(text, newline=None), start, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((start + reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    except csv.Error as error:
        raise UsageError(f"{file}, line {start + reader.line_num}: {error}. Check the quotes.") from None


def _text_table(file: Path, content: bytes, example: str) -> Table:
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    text = next(
        (str(readings[name]) for name in ENCODINGS if any(name in r.could_be_from_charset for r in readings)), "\0"
    )
    if "\0" in text:
        raise UsageError(f"{file} is neither a workbook nor text that can be read. Save it as .xlsx or 'CSV UTF-8'.")
    first = islice(io.StringIO(text, newline=None), TITLE_LINES)
    top = [{separator: _split(line, separator) for separator in SEPARATORS} for line in first]
    if not (found := _find_header(top)):
        raise _no_header(file, top, example)
    last_line, header = next(_text_lines(file, text, *found))  # a heading in quotes may span lines
    return Table(file, header, partial(_text_lines, file, text, last_line, found[1]))


def _cell_text(value: object) -> str:
    """As the cell would be typed: 7 and not 7.0, and a date as 2024-01-31."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.15g}"
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip()


def _sheet_cells(sheet: CalamineSheet) -> list[list[str]]:
    rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # such as one subject's cell beside both eyes
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows


def _workbook_table(file: Path, content: bytes, example: str) -> Table:
    """The one visible sheet that has a column of paths."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
        sheets = {name: _sheet_cells(book.get_sheet_by_name(name)) for name in shown}
    except CalamineError:
        raise UsageError(f"{file} is damaged, has a password, or is no workbook. Save it again as .xlsx.") from None
    tops = {name: [{"": cells} for cells in rows[:TITLE_LINES]] for name, rows in sheets.items()}
    starts = {name: found[0] for name, top in tops.items() if (found := _find_header(top))}
    if not starts:
        raise _no_header(file, [line for top in tops.values() for line in top], example)
    # A sheet of notes may describe the column of paths, but it names no picture.
    naming = {name: start for name, start in starts.items() if any(map(_names_a_picture, sheets[name][start + 1 :]))}
    if len(starts := naming or starts) > 1:
        names = " and ".join(map(repr, starts))
        raise UsageError(f"{file} lists photographs in the sheets {names}. Join them, or hide all but one.")
    [(name, start)] = starts.items()
    return Table(file, sheets[name][start], partial(enumerate, sheets[name][start + 1 :], start + 2))


def read_table(file: Path, example: str = "path,subject,visit,eye,pixel_size_um") -> Table:
    """`example` is a header to show to a user whose table has none."""
    content = file.read_bytes()
    table = (_workbook_table if content.startswith(WORKBOOKS) else _text_table)(file, content, example)
    if twice := [name for name, count in Counter(map(str.lower, table.header)).items() if name and count > 1]:
        raise UsageError(f"{file} has two columns named {twice[0]}. Rename one.")
    return table
