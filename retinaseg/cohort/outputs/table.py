"""results.csv, for a spreadsheet as well as for a program."""

import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from model_store.manifest import Task
from retinaseg.cohort.folder.files import FILES, set_aside
from retinaseg.files.writing import write_csv
from retinaseg.result.row import COLUMNS, MODEL_COLUMNS, SHARED_COLUMNS, Row

FIRST = ("path", "subject", "visit", "eye", "eye_source", "error", "warnings", "cdr_vertical", "cdr_difference")


def columns(tasks: Sequence[Task]) -> list[str]:
    names = [*FIRST, *(name for task in COLUMNS if task in tasks for name in COLUMNS[task])]
    names += "width", "height", "pixel_size_um", *(MODEL_COLUMNS[task] for task in tasks), "locator"
    names += SHARED_COLUMNS
    names += *FILES, "error_detail"
    return list(dict.fromkeys(names))


def table_text(rows: Iterable[Row]) -> str:
    """results.csv without a result folder, to be encoded as UTF-8. A row is a `Result.row()` with its `path`."""
    write_csv(stream := io.StringIO(newline=""), columns(("vessel", "disc-cup")), rows)
    return stream.getvalue()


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
