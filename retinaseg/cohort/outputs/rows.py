"""The table's rows: each photograph's results from the journal, joined with its manifest line and its visit."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from model_store.manifest import Task
from retinaseg.cohort.folder.journal import Journal, Place
from retinaseg.cohort.outputs.dictionary import described
from retinaseg.cohort.outputs.eyes import VisitSummary, loose_spelling, visit_of
from retinaseg.cohort.outputs.passed import passed_columns
from retinaseg.cohort.outputs.table import columns
from retinaseg.errors import refusal
from retinaseg.files.entry import Entry
from retinaseg.result.row import Row, failed

# The cells that pairing eyes and visits needs. One subject's rows are held together, so they are cut down to these.
PAIRING = ("path", "subject", "visit", "eye", "cdr_vertical", "quality_grade", "quality_score", "field_type", "locator")


class Rows:
    """Reads the journal again each time that it is iterated over, so that no list of rows is held."""

    def __init__(self, journal: Journal, tasks: Iterable[Task] = ()) -> None:
        """The table has the columns of these `tasks`, and of any other task that one of its rows has."""
        self._journal = journal
        done = {task for state in journal.states() if state.stamp and state.place.listed for task in state.stamp.tasks}
        header = columns(sorted({*tasks, *done}, reverse=True))
        self._passed = passed_columns((place.entry for _, place in journal.table() if place.entry), header)
        self.columns = [*described(header), *self._passed.values()]

    def _row(self, name: str | None, place: Place) -> Row:
        entry = place.entry or Entry()
        if name is None:
            missing = refusal("missing_file", f"Line {entry.line} of the manifest names no photograph of this run.")
            row = failed([missing]) | {"path": entry.path}
        else:
            row = self._journal.row(name) | {"path": name}
        if place.not_in_manifest:
            row["warnings"] = f"{row.get('warnings', '')} not_in_manifest".strip()
        if entry.eye and row.get("eye_source") != "caller":
            row |= {"eye": entry.eye, "eye_source": "caller"}
        if entry.axial_length_mm:
            row["axial_length_mm"] = entry.axial_length_mm
        row |= {self._passed[heading].name: value for heading, value in entry.others.items()}
        return row | {"subject": entry.subject, "visit": entry.visit}

    def summary(self, row: Row) -> VisitSummary:
        return VisitSummary(**self._journal.visit(*key)) if (key := visit_of(row)) else VisitSummary()

    def __iter__(self) -> Iterator[Row]:
        for name, place in self._journal.table():
            summary = self.summary(row := self._row(name, place))
            warnings = " ".join([*row.get("warnings", "").split(), *summary.warnings])
            yield row | {"cdr_difference": summary.cdr_difference, "warnings": warnings}

    def by_subject(self) -> Iterator[list[Row]]:
        """The `PAIRING` cells of each subject's rows, together with those of subjects that are spelt nearly alike."""
        for group in self._journal.table_by_subject(loose_spelling):
            rows = (self._row(name, place) for name, place in group)
            yield [{column: row.get(column) for column in PAIRING} for row in rows]


def read_rows(out: Path) -> Iterator[Row]:
    """The rows of a result folder's table with their types, once a run into that folder has finished."""
    with closing(Journal(out)) as journal:
        yield from Rows(journal)
