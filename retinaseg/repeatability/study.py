"""A result folder's rows, taken in pairs, to each measure's figures."""

from collections.abc import Iterable, Sequence

import numpy as np

from retinaseg.inputs import sha256
from retinaseg.repeatability.pairing import Pair
from retinaseg.repeatability.statistics import compare
from retinaseg.result.columns import dictionary
from retinaseg.result.figures import Study
from retinaseg.result.row import MODEL_COLUMNS, Row


def rows_of_pairs(pairs: Sequence[Pair], rows: Iterable[Row]) -> list[Row]:
    """Two rows for each pair. They are found by content, since the result folder may hold other photographs too."""
    by_content = {row.get("input_sha256"): row for row in rows}
    return [by_content.get(sha256(file.read_bytes()), {}) for pair in pairs for file in pair.files]


def study_rows(rows: Sequence[Row], subjects: int, with_rejects: bool = False) -> Study:
    """Each two rows are one eye's. A column that has no value at all is left out."""
    is_gradable = np.array([row.get("quality_grade") != "reject" for row in rows])
    is_used = is_gradable.reshape(-1, 2).all(1) | with_rejects
    columns = {}
    for name in (name for name, column in dictionary().items() if column.is_measure):
        values = np.array([row.get(name) for row in rows], float)
        if (is_given := np.isfinite(values)).any():
            share = float(is_given[is_gradable].mean()) if is_gradable.any() else None
            columns[name] = compare(values.reshape(-1, 2)[is_used], share)
    models = {name for row in rows for key in (*MODEL_COLUMNS.values(), "locator") for name in row.get(key, "").split()}
    left_out = int(np.count_nonzero(~is_used))
    return Study(
        subjects=subjects, pairs=len(rows) // 2, pairs_left_out=left_out, made_by=sorted(models), columns=columns
    )
