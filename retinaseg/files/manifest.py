"""The cohort's manifest: a CSV file that tells each photograph's subject, visit, eye and pixel size."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from model_store.imaging.decoding import SUFFIXES
from model_store.imaging.photograph import Eye
from retinaseg.errors import UsageError
from retinaseg.files.entry import UNKNOWN, Entry
from retinaseg.files.headings import HEADINGS, in_millimetres, known_columns, plain, rank, resembles

EYES: dict[str, Eye] = dict.fromkeys(("right", "r", "od", "re"), "right")
EYES |= dict.fromkeys(("left", "l", "os", "le"), "left")
TITLE_LINES = 50

Line = tuple[int, list[str]]


def _cells(line: str, mark: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])]


def _is_better(later: list[str], earlier: list[str]) -> bool:
    """Whether the earlier of two possible headers is only a title, such as `Photo,`."""
    ours, theirs = known_columns(later), known_columns(earlier)
    if len(ours) != len(theirs):
        return len(ours) > len(theirs)
    return later != earlier and (ours["path"] == theirs["path"] or sum(map(bool, earlier)) == 1)


def _header(file: Path, lines: list[str]) -> tuple[int, str]:
    """The header's index, and the separator that parts it best. The search ends at the first photograph's line."""
    best: tuple[int, str, list[str]] | None = None
    widest: list[str] = []
    for index, line in enumerate(lines):
        parted = {mark: _cells(line, mark) for mark in ",;\t|"}
        if best and any(PurePosixPath(cell).suffix.lower() in SUFFIXES for cell in parted[best[1]]):
            break
        widest = max(widest, *parted.values(), key=len)
        if marks := [mark for mark, cells in parted.items() if "path" in known_columns(cells)]:
            mark = max(marks, key=lambda mark: len(parted[mark]))
            if best is None or _is_better(parted[mark], best[2]):
                best = index, mark, parted[mark]
    if best is None:
        near = "".join(f" If {cell!r} is that column, rename it." for cell in widest if resembles("path", cell))
        raise UsageError(f"{file} has no column named path.{near} Its header should be like: {','.join(HEADINGS)}")
    return best[:2]


def _rows(file: Path) -> Iterator[Line]:
    """From the header on, with line numbers."""
    try:
        with file.open(encoding="utf-8-sig") as stream:
            start, mark = _header(file, top := list(islice(stream, TITLE_LINES)))
            reader = csv.reader(chain(top[start:], stream), delimiter=mark, skipinitialspace=True, strict=True)
            try:
                yield from ((start + reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
            except csv.Error as error:
                raise UsageError(f"{file}, line {start + reader.line_num}: {error}. Check the quotes.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8'.") from None


def _eye(text: str) -> Eye | None:
    if text.lower() in UNKNOWN:
        return None
    if (word := text.lower().replace(".", "").removesuffix(" eye")) not in EYES:
        raise ValueError(f"the eye {text!r} is none of right, left, R, L, OD and OS")
    return EYES[word]


def _pixel_size(text: str, heading: str) -> float | None:
    if text.lower() in UNKNOWN:
        return None
    unit, factor = ("mm", 1000) if in_millimetres(heading) else ("[uμµ]m", 1)
    # No fundus camera has pixels of 1,000 micrometres, so a comma can only be a decimal one.
    number = re.sub(rf"\s*{unit}(\s*/\s*(px|pixel))?$", "", text).replace(",", ".")
    if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", number) or not 0.1 <= float(number) * factor < 1000:
        limits = "millimetres between 0.0001 and 1" if factor > 1 else "micrometres between 0.1 and 1000"
        raise ValueError(f"the pixel size {text!r} is no number of {limits}")
    return float(Decimal(number) * factor)


def _holds(read: Callable[[str], object], values: Iterable[str]) -> bool:
    """Whether any of the values can be read, or there are none."""
    none = True
    for value in (value for value in values if value.lower() not in UNKNOWN):
        try:
            return bool(read(value))
        except ValueError:
            none = False
    return none


def _columns(header: list[str], rows: Sequence[Line]) -> dict[str, int]:
    """A loose heading counts only over values that fit it: `Side` may also be nasal or temporal."""
    columns = known_columns(header)
    readers: dict[str, Callable[[str], object]] = {
        "eye": _eye,
        "pixel_size_um": lambda text: _pixel_size(text, header[columns["pixel_size_um"]]),
    }
    for column, read in readers.items():
        loose = column in columns and plain(header[columns[column]]) not in HEADINGS[column]
        if loose and not _holds(read, (cells[columns[column]] for _, cells in rows)):
            del columns[column]
    return columns


def _account(file: Path, header: list[str], columns: dict[str, int], others: list[str]) -> Iterator[str]:
    taken = ", ".join(f"{header[index]!r} as {column}" for column, index in columns.items())
    yield f"{file}: took {taken}." + (f" Passed through: {', '.join(map(repr, others))}." if others else "")
    if "pixel_size_um" in columns and in_millimetres(heading := header[columns["pixel_size_um"]]):
        yield f"{file}: {heading!r} is converted from millimetres."
    for heading in others:
        for column in HEADINGS:
            unused = f"Warning: the manifest's {heading!r} is not used as {column}"
            if column in columns and rank(column, heading) is not None:
                yield f"{unused}, since {header[columns[column]]!r} is."
            elif rank(column, heading) is not None:
                yield f"{unused}, since none of its values can be read as that."
            elif column not in columns and resembles(column, heading):
                yield f"{unused}. If it is that, rename it to {column}."


def manifest_lines(file: Path, say: Callable[[str], object], unused: Sequence[str] = ()) -> Iterator[Entry]:
    """`say` is told which column was taken for what, and of each near miss. The `unused` columns count as empty."""
    _, header = next(lines := _rows(file))
    if twice := [name for name, count in Counter(map(str.lower, header)).items() if name and count > 1]:
        raise UsageError(f"{file} has two columns named {twice[0]}. Rename one.")
    filled = ((line, cells) for line, cells in lines if any(cells) and cells != header)
    rows = [(line, cells + [""] * (len(header) - len(cells))) for line, cells in filled]
    columns = _columns(header, rows)
    others = {
        index: name or f"column_{index + 1}"
        for index, name in enumerate(header)
        if index not in columns.values() and (name or any(cells[index] for _, cells in rows))
    }
    for note in _account(file, header, columns, list(others.values())):
        say(note)
    size_heading = header[columns["pixel_size_um"]] if "pixel_size_um" in columns else ""
    for line, cells in rows:
        try:
            if any(cells[len(header) :]):
                raise ValueError("it has more cells than the header. Put quotes around a cell that holds a comma")
            known = dict.fromkeys(HEADINGS, "") | {name: cells[index] for name, index in columns.items()}
            known |= dict.fromkeys(unused, "")
            if not known["path"]:
                raise ValueError("it has no path")
            eye, size = _eye(known["eye"]), _pixel_size(known["pixel_size_um"], size_heading)
        except ValueError as error:
            raise UsageError(f"{file}, line {line}: {error}.") from None
        rest = {name: cells[index] for index, name in others.items()}
        yield Entry(known["path"], line, known["subject"], known["visit"], eye, size, rest)


def read_manifest(file: Path, say: Callable[[str], object] = lambda _: None) -> list[Entry]:
    return list(manifest_lines(file, say))
