"""Reads a user's table, such as a manifest or a table of grades. Every such table has a column of paths.

It is an Excel workbook, or text in Unicode. Either way, every cell is given as text.
"""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

import webencodings

from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import UsageError
from retinaseg.files.spreadsheets.headings import known_columns, resembles

TITLE_LINES = 50  # the header may follow this many lines of titles and notes
SEPARATORS = ",;\t|"
WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # how .xlsx and .xls files begin
HOW_TO_SAVE = "In Excel, choose Save As, and then 'CSV UTF-8' or 'Excel Workbook (.xlsx)'."

Line = tuple[int, list[str]]  # its number in the file, and its cells
Splits = Mapping[str, list[str]]  # one line's cells, for each separator that the file may use


@dataclass(frozen=True)
class Table:
    """The lines are parsed anew each time that they are read, so a table takes little more memory than its text."""

    file: Path
    header: list[str]
    below_header: Callable[[], Iterator[Line]]

    def __iter__(self) -> Iterator[Line]:
        """Each line that holds data, with a cell for every heading. A stray cell under no heading is no data."""
        width = len(self.header)
        for line, cells in self.below_header():
            has_data = any(cell and heading for cell, heading in zip(cells, self.header, strict=False))
            if not has_data:
                continue
            if any(cells[width:]):
                problem = "it has more cells than the header. Put quotes around a cell that holds a comma"
                raise UsageError(f"{self.file}, line {line}: {problem}.")
            padded = (cells + [""] * width)[:width]
            if padded != self.header:  # joined files repeat their header
                yield line, padded

    def records(self) -> list[dict[str, str]]:
        return [dict(zip(self.header, cells, strict=True)) for _, cells in self]


def read_table(file: Path, example: str = "path,subject,visit,eye,pixel_size_um") -> Table:
    """`example` is a header to show to a user whose table has none."""
    content = file.read_bytes()
    read = _workbook_table if content.startswith(WORKBOOKS) else _text_table
    table = read(file, content, example)
    for heading, count in Counter(map(str.lower, table.header)).items():
        if heading and count > 1:
            raise UsageError(f"{file} has two columns named {heading}. Rename one.")
    return table


def _names_a_picture(cells: Sequence[str]) -> bool:
    return any(PurePosixPath(cell).suffix.lower() in SUFFIXES for cell in cells)


def _is_only_a_title(earlier: list[str], later: list[str]) -> bool:
    """Whether the earlier of two possible headers, such as `Photo,`, is a title above the later one."""
    earlier_columns = known_columns(earlier)
    later_columns = known_columns(later)
    if len(later_columns) != len(earlier_columns):
        return len(later_columns) > len(earlier_columns)
    has_one_cell = sum(map(bool, earlier)) == 1
    return later != earlier and (later_columns["path"] == earlier_columns["path"] or has_one_cell)


def _find_header(lines: Sequence[Splits]) -> tuple[int, str] | None:
    """Returns the index of the header among the lines, and the separator that splits it best."""
    header: list[str] = []
    header_index = 0
    header_separator = ""
    for index, splits in enumerate(lines):
        if header and _names_a_picture(splits[header_separator]):
            break
        widths = {separator: len(cells) for separator, cells in splits.items() if "path" in known_columns(cells)}
        if not widths:
            continue
        separator = max(widths, key=widths.__getitem__)
        if not header or _is_only_a_title(header, splits[separator]):
            header = splits[separator]
            header_index = index
            header_separator = separator
    return (header_index, header_separator) if header else None


def _no_header(file: Path, lines: Sequence[Splits], example: str) -> UsageError:
    widest = max((cells for splits in lines for cells in splits.values()), key=len, default=[])
    near = "".join(f" If {cell!r} is that column, rename it." for cell in widest if resembles("path", cell))
    return UsageError(f"{file} has no column named path.{near} Its header should be like: {example}")


def _split(line: str, separator: str) -> list[str]:
    start = line[: csv.field_size_limit()]
    cells = next(csv.reader([start], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _text_lines(file: Path, text: str, start: int, separator: str) -> Iterator[Line]:
    lines = islice(io.StringIO(text, newline=None), start, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield start + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise UsageError(f"{file}, line {start + reader.line_num}: {error}. Check the quotes.") from None


def _text_table(file: Path, content: bytes, example: str) -> Table:
    try:
        text, _ = webencodings.decode(content, "utf-8", errors="strict")  # or UTF-16, after a byte order mark
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = "it is not UTF-8 text, so its letters can't be read with certainty"
        raise UsageError(f"{file}, line {line}: {problem}. {HOW_TO_SAVE}") from None
    if "\0" in text:
        raise UsageError(f"{file} is neither a workbook nor UTF-8 text. {HOW_TO_SAVE}")
    first_lines = islice(io.StringIO(text, newline=None), TITLE_LINES)
    top = [{separator: _split(line, separator) for separator in SEPARATORS} for line in first_lines]
    found = _find_header(top)
    if not found:
        raise _no_header(file, top, example)
    start, separator = found
    last_line, header = next(_text_lines(file, text, start, separator))  # a heading in quotes may span lines
    return Table(file, header, partial(_text_lines, file, text, last_line, separator))


def _sheet_lines(cells: Mapping[int, Mapping[int, str]], start: int = 0) -> Iterator[Line]:
    """The filled rows from the `start`th on, without the columns that are empty throughout."""
    columns = sorted({column for row in cells.values() for column in row})
    for number, row in islice(cells.items(), start, None):
        yield number, [row.get(column, "") for column in columns]


def _workbook_table(file: Path, content: bytes, example: str) -> Table:
    """The one visible sheet that has a column of paths."""
    from retinaseg.files.spreadsheets.workbooks import read_sheets  # its libraries are slow to import

    sheets = {sheet.name: sheet for sheet in read_sheets(file, content)}
    tables = {}
    searched: list[Splits] = []
    for name, sheet in sheets.items():
        top = [{"": cells} for _, cells in islice(_sheet_lines(sheet.cells), TITLE_LINES)]
        searched += top
        if found := _find_header(top):
            start, _ = found
            tables[name] = Table(file, top[start][""], partial(_sheet_lines, sheet.cells, start + 1))
    if not tables:
        raise _no_header(file, searched, example)
    # A sheet of notes may describe the column of paths, but it names no picture.
    naming = [name for name, table in tables.items() if any(_names_a_picture(cells) for _, cells in table)]
    chosen = naming or list(tables)
    if len(chosen) > 1:
        names = " and ".join(map(repr, chosen))
        raise UsageError(f"{file} lists photographs in the sheets {names}. Join them, or hide all but one.")
    if uncalculated := sheets[chosen[0]].uncalculated:
        raise UsageError(
            f"{file}: the formula in {uncalculated[0]} has no stored value, because the program that wrote the file "
            "did not calculate it. Open the file in Excel, and save it again."
        )
    return tables[chosen[0]]
