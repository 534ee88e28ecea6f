"""The columns of results.csv and referrals.csv."""

import io
from collections.abc import Iterable, Sequence

from model_store.manifest import Task
from retinaseg.catalogue.row import COLUMNS, MODEL_COLUMNS, SHARED_COLUMNS, Row
from retinaseg.cohort.folder.files import FILES
from retinaseg.files.writing import write_csv

FIRST = ("path", "subject", "visit", "eye", "eye_source", "error", "warnings", "cdr_vertical", "cdr_difference")
REFERRALS = "referrals.csv"
REFERRAL_COLUMNS = (
    *("subject", "visit", "eye", "eye_referral", "person_referral", "reason", "path"),
    *("cdr_vertical", "cdr_percentile", "disc_quality_grade", "disc_quality_reasons", "disc_crop", "referral_note"),
)


def columns(tasks: Sequence[Task], has_cut_off: bool = False) -> list[str]:
    names = list(FIRST)
    if has_cut_off:
        names += ["eye_referral", "person_referral", "referral_note"]
    names += [name for task in COLUMNS if task in tasks for name in COLUMNS[task]]
    names += ["width", "height", "pixel_size_um", "axial_length_mm"]
    names += [MODEL_COLUMNS[task] for task in tasks]
    names += ["locator", *SHARED_COLUMNS, *FILES, "error_detail"]
    return list(dict.fromkeys(names))


def table_text(rows: Iterable[Row]) -> str:
    """results.csv without a result folder, to be encoded as UTF-8. A row is a `Result.row()` with its `path`."""
    stream = io.StringIO(newline="")
    write_csv(stream, columns(("vessel", "disc-cup")), rows)
    return stream.getvalue()
