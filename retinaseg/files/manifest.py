"""A manifest: the table that gives each photograph's subject, visit, eye, pixel size and axial length."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from model_store.imaging.photograph import Eye
from retinaseg.errors import UsageError
from retinaseg.files.entry import UNKNOWN, Entry
from retinaseg.files.headings import HEADINGS, in_millimetres, known_columns, plain, rank, resembles
from retinaseg.files.patients import EYES
from retinaseg.files.tables import Table, read_table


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


def _axial_length(text: str) -> float | None:
    if text.lower() in UNKNOWN:
        return None
    number = re.fullmatch(r"\+?(\d+\.?\d*)\s*(mm)?", text.replace(",", "."))
    if not number or not 15 <= float(number[1]) <= 40:
        raise ValueError(
            f"the axial length {text!r} is no number of millimetres between 15 and 40. Leave it empty if unknown"
        )
    return float(number[1])


def _holds(read: Callable[[str], object], values: Iterable[str]) -> bool:
    """Whether any of the values can be read, or there are none."""
    none = True
    for value in (value for value in values if value.lower() not in UNKNOWN):
        try:
            return bool(read(value))
        except ValueError:
            none = False
    return none


def _columns(table: Table) -> dict[str, int]:
    """A loose heading counts only over values that fit it: `Side` may also be nasal or temporal."""
    header, columns = table.header, known_columns(table.header)
    readers: dict[str, Callable[[str], object]] = {
        "eye": _eye,
        "axial_length_mm": _axial_length,
        "pixel_size_um": lambda text: _pixel_size(text, header[columns["pixel_size_um"]]),
    }
    for column, read in readers.items():
        loose = column in columns and plain(header[columns[column]]) not in HEADINGS[column]
        if loose and not _holds(read, (cells[columns[column]] for _, cells in table)):
            del columns[column]
    return columns


def _notes(file: Path, header: list[str], columns: dict[str, int], others: list[str]) -> Iterator[str]:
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


def entries_of(
    table: Table, say: Callable[[str], object], unused: Sequence[str] = (), extra: Mapping[str, str] | None = None
) -> Iterator[Entry]:
    """`say` hears which column was taken for what, and of each near miss. The `unused` columns count as empty.

    `extra` maps the caller's own columns to their headings. They come first in `Entry.others`, under those names.
    """
    header, columns = table.header, _columns(table)
    own = {name: header.index(heading) for name, heading in (extra or {}).items()}
    filled = {index for _, cells in table for index, cell in enumerate(cells) if cell}
    others = {
        name or f"column_{index + 1}": index
        for index, name in enumerate(header)
        if index not in (columns | own).values() and (name or index in filled)
    }
    for note in _notes(table.file, header, columns | own, list(others)):
        say(note)
    size_heading = header[columns["pixel_size_um"]] if "pixel_size_um" in columns else ""
    for line, cells in table:
        known = {name: cells[columns[name]] if name in columns and name not in unused else "" for name in HEADINGS}
        try:
            if not known["path"]:
                raise ValueError("it has no path")
            eye, size = _eye(known["eye"]), _pixel_size(known["pixel_size_um"], size_heading)
            length = _axial_length(known["axial_length_mm"])
        except ValueError as error:
            raise UsageError(f"{table.file}, line {line}: {error}.") from None
        rest = {name: cells[index] for name, index in (own | others).items()}
        yield Entry(known["path"], line, known["subject"], known["visit"], eye, size, rest, length)


def manifest_lines(file: Path, say: Callable[[str], object]) -> Iterator[Entry]:
    return entries_of(read_table(file), say)


def read_manifest(file: Path, say: Callable[[str], object] = lambda _: None) -> list[Entry]:
    return list(manifest_lines(file, say))
