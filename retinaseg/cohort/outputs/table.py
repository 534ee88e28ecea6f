"""results.csv, for a spreadsheet as well as for a program."""

import io
from collections.abc import Iterable, Sequence

from model_store.manifest import Task
from retinaseg.catalogue.row import COLUMNS, MODEL_COLUMNS, SHARED_COLUMNS, Row
from retinaseg.cohort.folder.files import FILES
from retinaseg.files.writing import write_csv

FIRST = ("path", "subject", "visit", "eye", "eye_source", "error", "warnings", "cdr_vertical", "cdr_difference")
REFERRALS = ("eye_referral", "person_referral")


def columns(tasks: Sequence[Task], has_cut_off: bool = False) -> list[str]:
    names = [*FIRST, *REFERRALS * has_cut_off, *(name for task in COLUMNS if task in tasks for name in COLUMNS[task])]
    names += "width", "height", "pixel_size_um", "axial_length_mm", *(MODEL_COLUMNS[task] for task in tasks), "locator"
    names += SHARED_COLUMNS
    names += *FILES, "error_detail"
    return list(dict.fromkeys(names))


def table_text(rows: Iterable[Row]) -> str:
    """results.csv without a result folder, to be encoded as UTF-8. A row is a `Result.row()` with its `path`."""
    write_csv(stream := io.StringIO(newline=""), columns(("vessel", "disc-cup")), rows)
    return stream.getvalue()
