"""Reads a user's table, such as a manifest or a table of grades. Every such table has a column of paths."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import UsageError
from retinaseg.files.headings import known_columns, resembles

TITLE_LINES = 50  # the header may follow this many lines of titles and notes
SEPARATORS = ",;\t|"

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
        if best and any(PurePosixPath(cell).suffix.lower() in SUFFIXES for cell in split[best[1]]):
            break  # the first photograph's line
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
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _text_lines(file: Path, text: str, start: int, separator: str) -> Iterator[Line]:
    lines = islice(io.StringIO(text, newline=None), start, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((start + reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    except csv.Error as error:
        raise UsageError(f"{file}, line {start + reader.line_num}: {error}. Check the quotes.") from None


def _text_table(file: Path, content: bytes, example: str) -> Table:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8'.") from None
    first = islice(io.StringIO(text, newline=None), TITLE_LINES)
    top = [{separator: _split(line, separator) for separator in SEPARATORS} for line in first]
    if not (found := _find_header(top)):
        raise _no_header(file, top, example)
    last_line, header = next(_text_lines(file, text, *found))  # a heading in quotes may span lines
    return Table(file, header, partial(_text_lines, file, text, last_line, found[1]))


def read_table(file: Path, example: str = "path,subject,visit,eye,pixel_size_um") -> Table:
    """`example` is a header to show to a user whose table has none."""
    table = _text_table(file, file.read_bytes(), example)
    if twice := [name for name, count in Counter(map(str.lower, table.header)).items() if name and count > 1]:
        raise UsageError(f"{file} has two columns named {twice[0]}. Rename one.")
    return table
