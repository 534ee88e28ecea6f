"""A result folder's rows, taken in pairs, to each measure's figures."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from retinaseg.catalogue.columns import dictionary
from retinaseg.catalogue.figures import Study
from retinaseg.catalogue.row import MODEL_COLUMNS, Row
from retinaseg.files.inputs import sha256
from retinaseg.repeatability.pairing import Pair
from retinaseg.repeatability.statistics import compare


def rows_of_pairs(pairs: Sequence[Pair], rows: Iterable[Row]) -> dict[Pair, tuple[Row, Row]]:
    """The rows are found by content, since the result folder may hold other photographs too."""
    by_content = {row.get("input_sha256"): row for row in rows}
    found = {file: by_content.get(sha256(file.read_bytes()), {}) for pair in pairs for file in pair.files}
    return {pair: (found[pair.files[0]], found[pair.files[1]]) for pair in pairs}


def study_rows(
    paired: dict[Pair, tuple[Row, Row]], different_eyes: Collection[Pair] = (), with_rejects: bool = False
) -> Study:
    """The pairs in `different_eyes` have no part in any figure. A column that has no value at all is left out."""
    rows = [row for pair, both in paired.items() if pair not in different_eyes for row in both]
    is_gradable = np.array([row.get("quality_grade") != "reject" for row in rows], bool)
    is_used = is_gradable.reshape(-1, 2).all(1) | with_rejects
    columns = {}
    for name in (name for name, column in dictionary().items() if column.is_measure):
        values = np.array([row.get(name) for row in rows], float)
        is_given = np.isfinite(values)
        if is_given.any():
            share = float(is_given[is_gradable].mean()) if is_gradable.any() else None
            columns[name] = compare(values.reshape(-1, 2)[is_used], share)
    models = {name for row in rows for key in (*MODEL_COLUMNS.values(), "locator") for name in row.get(key, "").split()}
    return Study(
        subjects=len({pair.subject for pair in paired}),
        pairs=len(paired),
        pairs_of_different_eyes=len(different_eyes),
        pairs_left_out=int(np.count_nonzero(~is_used)),
        made_by=sorted(models),
        columns=columns,
    )
