"""results.csv, for a spreadsheet as well as for a program."""

import io
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

from model_store.manifest import Task
from retinaseg.cohort.pictures import MAP_COLUMNS, OBJECT_COLUMNS, PICTURE_COLUMNS
from retinaseg.files.writing import write_csv
from retinaseg.result.row import COLUMNS, MODEL_COLUMNS, SHARED_COLUMNS, Row

TABLE = "results.csv"
FIRST = ("path", "subject", "visit", "eye", "eye_source", "error", "warnings", "cdr_vertical", "cdr_difference")


def columns(tasks: Sequence[Task]) -> list[str]:
    names = [*FIRST, *(name for task in COLUMNS if task in tasks for name in COLUMNS[task])]
    names += "width", "height", "pixel_size_um", *(MODEL_COLUMNS[task] for task in tasks), "locator"
    names += SHARED_COLUMNS
    names += *PICTURE_COLUMNS, *MAP_COLUMNS, *OBJECT_COLUMNS, "error_detail"
    return list(dict.fromkeys(names))


def table_text(rows: Iterable[Row]) -> str:
    """results.csv without a result folder, to be encoded as UTF-8. A row is a `Result.row()` with its `path`."""
    write_csv(stream := io.StringIO(newline=""), columns(("vessel", "disc-cup")), rows)
    return stream.getvalue()


def set_aside(file: Path) -> Path:
    """Renames a table that can't be written again from the journal."""
    names = (file.with_suffix(f".earlier-{k}{file.suffix}") for k in count(1))
    return file.replace(next(name for name in names if not name.exists()))


def begins_with(file: Path, headings: Sequence[str]) -> bool:
    """Whether there is such a table, as `write_table` writes it."""
    start = f"\ufeff{','.join(headings)}".encode()
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(start)) == start


def make_way(file: Path, is_ours: bool, say: Callable[[str], object]) -> None:
    """Sets aside a file of the user's own that has our file's name."""
    if file.exists() and not is_ours:
        say(f"Warning: retinaseg didn't write {file}. It is kept as {set_aside(file).name}.")
