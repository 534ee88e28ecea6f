"""Writes files that appear whole or not at all, and tables that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO


@contextmanager
def drafted(file: Path) -> Iterator[Path]:
    """The path to write to, which takes the file's place at the block's end."""
    draft = file.with_name(f".{file.name}.part")
    try:
        yield draft
        draft.replace(file)
    finally:
        with suppress(OSError):
            draft.unlink()


def cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a quote in front. A signed number is no formula."""
    if value is None or isinstance(value, float):  # nearly every cell
        return value
    if isinstance(value, list):
        return " ".join(f"{number:g}" for number in value)
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) and not re.fullmatch(r"[-+][\d.,]*", value):
        return f"'{value}"
    return str(value).lower() if isinstance(value, bool) else value


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    stream.write("\ufeff")  # without the byte order mark, Excel garbles accents
    writer = csv.writer(stream)
    writer.writerow(map(cell, header))
    writer.writerows([cell(row.get(name)) for name in header] for row in rows)


def write_table(file: Path, header: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with drafted(file) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, header, rows)
