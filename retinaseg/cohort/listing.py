"""Every row of a result folder, whichever run made it, as the table, the report and the record."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from model_store.manifest import Task
from retinaseg.cohort.entry import Entry
from retinaseg.cohort.journal import Journal, Row
from retinaseg.cohort.models import mixtures
from retinaseg.cohort.names import in_order
from retinaseg.cohort.pairs import Pairs
from retinaseg.cohort.record import write_record
from retinaseg.cohort.report import REPORT, write_report
from retinaseg.cohort.table import TABLE, columns, write_table
from retinaseg.errors import refusal
from retinaseg.records import Models
from retinaseg.row import failed


def write_listing(
    journal: Journal, out: Path, tasks: Sequence[Task], offered: Models, settings: dict[str, Any]
) -> tuple[str, list[str]]:
    """Returns the summary line, and the warnings about the cohort as a whole."""
    records, absent = in_order(journal.records()), [line.entry for line in journal.absent()]
    done = {*tasks, *(task for record in records if record.stamp for task in record.stamp.orders)}
    header = columns(sorted(done, reverse=True))
    entries = [*(record.place.entry for record in records if record.place.entry), *absent]
    passed = {name: f"manifest_{name}" if name in header else name for entry in entries for name in entry.others}

    def described(row: Row, entry: Entry) -> Row:
        eye = {"eye": entry.eye, "eye_source": "caller"} if entry.eye else {}
        others = {passed[name]: value for name, value in entry.others.items()}
        return row | eye | others | {"subject": entry.subject, "visit": entry.visit}

    def rows() -> Iterator[Row]:
        for record in records:
            row = journal.row(record.name) | {"path": record.name}
            if record.place.not_in_manifest:
                row["warnings"] = f"{row.get('warnings', '')} not_in_manifest".strip()
            yield described(row, record.place.entry or Entry())
        for entry in absent:
            missing = refusal("missing_file", f"Line {entry.line} of the manifest names no photograph of this run.")
            yield described(failed([missing]) | {"path": entry.path}, entry)

    pairs = Pairs(rows())
    doubts = [*mixtures(records), *pairs.doubts()]
    write_table(out / TABLE, list(dict.fromkeys([*header, *passed.values()])), map(pairs.completed, rows()))
    write_record(out, map(pairs.completed, rows()), offered, settings, doubts)
    return write_report(out / REPORT, map(pairs.completed, rows()), doubts), doubts
