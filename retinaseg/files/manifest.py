"""A manifest: the table that gives each photograph's subject, visit, eye, pixel size and axial length."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from model_store.imaging.photograph import Eye
from retinaseg.errors import UsageError
from retinaseg.files import identity
from retinaseg.files.entry import UNKNOWN, Entry, tidy
from retinaseg.files.patients import EYES
from retinaseg.files.spreadsheets.headings import (
    HEADINGS,
    in_millimetres,
    known_columns,
    plain,
    rank,
    resembles,
    time_kind,
)
from retinaseg.files.spreadsheets.tables import Table, read_table


def _eye(text: str) -> Eye | None:
    if text.lower() in UNKNOWN:
        return None
    word = text.lower().replace(".", "").removesuffix(" eye")
    if word not in EYES:
        raise ValueError(f"the eye {text!r} is none of right, left, R, L, OD and OS")
    return EYES[word]


def _pixel_size(text: str, heading: str) -> float | None:
    if text.lower() in UNKNOWN:
        return None
    unit = "mm" if in_millimetres(heading) else "[uμµ]m"
    factor = 1000 if unit == "mm" else 1
    # No fundus camera has pixels of 1,000 micrometres, so a comma can only be a decimal one.
    number = re.sub(rf"\s*{unit}(\s*/\s*(px|pixel))?$", "", text).replace(",", ".")
    is_number = re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", number)
    if not is_number or not 0.1 <= float(number) * factor < 1000:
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


def _any_readable(read: Callable[[str], object], values: Iterable[str]) -> bool:
    """Whether any of the values can be read. A column without values counts as readable."""
    is_empty = True
    for value in values:
        if value.lower() not in UNKNOWN:
            try:
                return bool(read(value))
            except ValueError:
                is_empty = False
    return is_empty


def _columns(table: Table, unused: Sequence[str]) -> dict[str, int]:
    """The index of each known column, by its heading and by its values."""
    header = table.header
    columns = known_columns(header)
    readers: dict[str, Callable[[str], object]] = {
        "eye": _eye,
        "axial_length_mm": _axial_length,
        "pixel_size_um": lambda text: _pixel_size(text, header[columns["pixel_size_um"]]),
    }
    # A loose heading counts only over values that fit it: `Side` may also be nasal or temporal.
    for column, read in readers.items():
        is_loose = column in columns and plain(header[columns[column]]) not in HEADINGS[column]
        if is_loose and not _any_readable(read, (tidy(cells[columns[column]]) for _, cells in table)):
            del columns[column]
    if "subject" in columns:
        columns["subject"] = identity.subject_column(table, columns["subject"])
        if "visit" not in columns and "visit" not in unused:
            visit = identity.visit_column(table, columns["subject"], columns.get("eye"))
            if visit is not None:
                columns["visit"] = visit
    return columns


def _notes(file: Path, header: list[str], columns: dict[str, int], others: list[str]) -> Iterator[str]:
    """Tells the user which column was taken for what, and warns of each heading that was nearly taken."""
    taken = ", ".join(f"{header[index]!r} as {column}" for column, index in columns.items())
    passed = f" Passed through: {', '.join(map(repr, others))}." if others else ""
    yield f"{file}: took {taken}.{passed}"
    if "pixel_size_um" in columns and in_millimetres(header[columns["pixel_size_um"]]):
        yield f"{file}: {header[columns['pixel_size_um']]!r} is converted from millimetres."
    for heading in others:
        if "visit" in columns and time_kind(heading):  # it may order the visits
            continue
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
) -> list[Entry]:
    """`say` hears which column was taken for what, and of each near miss. The `unused` columns count as empty.

    `extra` maps the caller's own columns to their headings. They come first in `Entry.others`, under those names.
    """
    header = table.header
    columns = _columns(table, unused)
    own = {name: header.index(heading) for name, heading in (extra or {}).items()}
    filled = {index for _, cells in table for index, cell in enumerate(cells) if cell}
    taken = set((columns | own).values())
    if "visit" in columns and rank("visit", header[columns["visit"]]) is None:
        taken.remove(columns["visit"])  # a column such as `Year` is also copied to the results under its own name
    others = {
        heading or f"column_{index + 1}": index
        for index, heading in enumerate(header)
        if index not in taken and (heading or index in filled)
    }
    for note in _notes(table.file, header, columns | own, list(others)):
        say(note)
    for name in ("subject", "visit"):
        if name in columns and columns[name] not in filled and filled:
            say(f"Warning: the manifest's {header[columns[name]]!r} is empty, so no photograph has a {name}.")

    used = {name: index for name, index in columns.items() if name not in unused}
    entries = []
    for line, cells in table:
        try:
            entries.append(_entry(line, cells, header, used, own | others))
        except ValueError as error:
            raise UsageError(f"{table.file}, line {line}: {error}.") from None
    identity.refuse_dittos(table.file, entries)
    return identity.with_days_as_visits(table.file, entries, say)


def _entry(line: int, cells: list[str], header: list[str], columns: dict[str, int], others: dict[str, int]) -> Entry:
    """Raises a ValueError that says which cell is wrong."""
    known = {name: tidy(cells[columns[name]]) if name in columns else "" for name in HEADINGS}
    if not known["path"]:
        raise ValueError("it has no path")
    for name in ("path", "subject", "visit"):
        identity.require_intact(name, known[name])
    size_heading = header[columns["pixel_size_um"]] if "pixel_size_um" in columns else ""
    return Entry(
        path=cells[columns["path"]],  # not tidied, since a file's name may hold any space
        line=line,
        subject=known["subject"],
        visit=known["visit"],
        eye=_eye(known["eye"]),
        pixel_size_um=_pixel_size(known["pixel_size_um"], size_heading),
        axial_length_mm=_axial_length(known["axial_length_mm"]),
        others={name: cells[index] for name, index in others.items()},
    )


def read_manifest(file: Path, say: Callable[[str], object] = lambda _: None) -> list[Entry]:
    return entries_of(read_table(file), say)
