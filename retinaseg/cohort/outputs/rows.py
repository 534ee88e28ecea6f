"""Every row of a result folder, whichever run made it, as the tables, the report and the record."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from model_store.manifest import Task
from retinaseg.cohort.folder.journal import Journal, Place
from retinaseg.cohort.models import ages, mixtures
from retinaseg.cohort.names import AnyRecords, spooled_in_order
from retinaseg.cohort.outputs.changes import CHANGES, WEIGHTS, write_changes
from retinaseg.cohort.outputs.dictionary import DICTIONARY, described, write_dictionary
from retinaseg.cohort.outputs.eyes import Pairs
from retinaseg.cohort.outputs.parquet import PARQUET, write_parquet
from retinaseg.cohort.outputs.record import write_record
from retinaseg.cohort.outputs.report import REPORT, write_report
from retinaseg.cohort.outputs.table import TABLE, columns
from retinaseg.cohort.shelves import Spool
from retinaseg.cohort.wording import for_the_command
from retinaseg.errors import refusal
from retinaseg.files.entry import Entry
from retinaseg.files.writing import write_table
from retinaseg.result.records import Models
from retinaseg.result.row import Row, failed


class Listing:
    """The table's rows. They are read from the journal each time that they are gone through."""

    def __init__(self, journal: Journal, records: AnyRecords, tasks: Sequence[Task]) -> None:
        self._journal, self._by_name, self.records = journal, records, spooled_in_order(records)
        self._absent = Spool(line.entry for line in journal.spooled_absent())
        self._places: Spool[tuple[str, Place]] = Spool()
        done, headings = set(tasks), Counter[str]()
        for record in self.records:
            self._places.append((record.name, Place(None, record.place.entry, record.place.not_in_manifest)))
            done.update(record.stamp.orders if record.stamp else ())
        for entry in chain((place.entry for _, place in self._places if place.entry), self._absent):
            headings.update(entry.others.keys())
        header = columns(sorted(done, reverse=True))
        self._passed = {name: f"manifest_{name}" if name in header else name for name in headings}
        self.columns = described(header, self._passed)

    def _described(self, row: Row, entry: Entry) -> Row:
        row |= {"eye": entry.eye, "eye_source": "caller"} if entry.eye else {}
        row |= {self._passed[name]: value for name, value in entry.others.items()}
        return row | {"subject": entry.subject, "visit": entry.visit}

    def _row(self, name: str, place: Place) -> Row:
        row = self._journal.row(name)
        row |= {"path": name, "error_detail": for_the_command(row.get("error_detail", ""))}
        if place.not_in_manifest:
            row["warnings"] = f"{row.get('warnings', '')} not_in_manifest".strip()
        return self._described(row, place.entry or Entry())

    def with_weights(self, name: str) -> Row:
        orders = stamp.orders if (stamp := self._by_name[name].stamp) else {}
        return self._journal.row(name) | {WEIGHTS: {task: order.weights for task, order in orders.items()}}

    def __iter__(self) -> Iterator[Row]:
        yield from (self._row(name, place) for name, place in self._places)
        for entry in self._absent:
            missing = refusal("missing_file", f"Line {entry.line} of the manifest names no photograph of this run.")
            yield self._described(failed([missing]) | {"path": entry.path}, entry)


def write_listing(
    journal: Journal,
    out: Path,
    tasks: Sequence[Task],
    offered: Models,
    settings: dict[str, Any],
    records: AnyRecords | None = None,
    say: Callable[[str], object] = lambda _: None,
) -> tuple[str, list[str]]:
    """`records` are the journal's. Returns the summary line, and the warnings about the cohort as a whole."""
    rows = Listing(journal, journal.shelved_records() if records is None else records, tasks)
    pairs = Pairs(rows)
    write_table(out / TABLE, [column.name for column in rows.columns], map(pairs.completed, rows))
    write_parquet(out / PARQUET, rows.columns, map(pairs.completed, rows), say)
    write_dictionary(out / DICTIONARY, rows.columns, say)
    measures = [column for column in rows.columns if column.is_measure]
    changes = write_changes(out / CHANGES, rows, rows.with_weights, measures, say)
    doubts = [*mixtures(rows.records), *ages(rows), *pairs.doubts(), *changes.doubts]
    write_record(out, map(pairs.completed, rows), offered, settings, doubts)
    return write_report(out / REPORT, map(pairs.for_the_report, rows), doubts, changes), doubts
