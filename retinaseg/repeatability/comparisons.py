"""Each pair aligned and compared as two visits are, which shows whether it is one eye and how much its numbers move."""

from pathlib import Path

from retinaseg.files.inputs import decoded
from retinaseg.files.masks import decode_mask
from retinaseg.repeatability.pairing import Pair
from retinaseg.result.row import Row
from retinaseg.visits import ComparisonNumbers, Visit, compare_visits


def _visit(photograph: Path, row: Row, results: Path) -> Visit:
    files = {kind: row.get(f"{kind}_mask") for kind in ("vessel", "artery", "disc", "cup")}
    return Visit(
        decoded(photograph.read_bytes()).pixels,
        **{kind: decode_mask(results / file)[0] > 0 for kind, file in files.items() if file},
        eye=row.get("eye"),
        grade=row.get("quality_grade"),
        vessels_withheld=bool(row.get("vessels_withheld")),
        disc_withheld=bool(row.get("cdr_withheld")),
    )


def compare_pair(pair: Pair, rows: tuple[Row, Row], results: Path) -> ComparisonNumbers:
    """From the masks in the result folder, so no network runs."""
    if not all(row.get("vessel_mask") for row in rows):
        return ComparisonNumbers(same_eye=None)
    first, second = (_visit(file, row, results) for file, row in zip(pair.files, rows, strict=True))
    return compare_visits(first, second).numbers
