"""A result folder's rows, taken in pairs, to each measure's figures."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from retinaseg.cohort.folder.files import TABLE
from retinaseg.cohort.folder.stamps import digest
from retinaseg.repeatability.pairing import Pair
from retinaseg.repeatability.statistics import compare
from retinaseg.result.columns import dictionary
from retinaseg.result.figures import Study
from retinaseg.result.row import MODEL_COLUMNS, Row


def read_rows(pairs: Sequence[Pair], out: Path) -> list[Row]:
    """Two a pair, and empty for a photograph that failed. They go by content, since the folder may hold others too."""
    with (out / TABLE).open(encoding="utf-8-sig", newline="") as table:
        rows = {row.get("input_sha256"): row for row in csv.DictReader(table)}
    return [rows.get(digest(file.read_bytes()), {}) for pair in pairs for file in pair.files]


def study_rows(rows: Sequence[Row], subjects: int, with_rejects: bool = False) -> Study:
    """Each two rows are one eye's. A column that has no value at all is left out."""
    is_fit = np.array([row.get("quality_grade") != "reject" for row in rows])
    is_used = is_fit.reshape(-1, 2).all(1) | with_rejects
    columns = {}
    for name in (name for name, column in dictionary().items() if column.is_measure):
        values = np.array([np.nan if row.get(name) in (None, "") else float(row[name]) for row in rows])
        if (is_given := np.isfinite(values)).any():
            share = float(is_given[is_fit].mean()) if is_fit.any() else None
            columns[name] = compare(values.reshape(-1, 2)[is_used], share)
    models = {name for row in rows for key in (*MODEL_COLUMNS.values(), "locator") for name in row.get(key, "").split()}
    left_out = int(np.count_nonzero(~is_used))
    return Study(
        subjects=subjects, pairs=len(rows) // 2, pairs_left_out=left_out, made_by=sorted(models), columns=columns
    )
