"""The table's rows: each photograph's results from the journal, joined with its manifest line and its visit."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from retinaseg.catalogue.row import Row, failed
from retinaseg.cohort.folder.journal import Journal, Place
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.outputs.dictionary import described
from retinaseg.cohort.outputs.eyes import VisitSummary, loose_spelling, summarise, visit_of
from retinaseg.cohort.outputs.passed import passed_columns
from retinaseg.cohort.outputs.referrals import judge_photograph
from retinaseg.cohort.outputs.table import columns
from retinaseg.errors import refusal
from retinaseg.files.entry import Entry
from retinaseg.screening.trust import CELLS

# The cells that pairing eyes and visits needs. One subject's rows are held together, so they are cut down to these.
PAIRING = (
    *("path", "subject", "visit", "eye", "field_type", "locator", "cdr_percentile"),
    *("quality_score", "disc_quality_score", "disc_quality_grade", *CELLS),
)


def _for_pairing(row: Row) -> Row:
    return {column: row.get(column) for column in PAIRING}


class Rows:
    """Reads the journal again each time that it is iterated over, so that no list of rows is held."""

    def __init__(self, journal: Journal) -> None:
        """The table has the columns of the folder's tasks, and of any other task that one of its rows has."""
        settings = FolderSettings(**journal.setting("folder") or {})
        self._journal, self.cut_off = journal, settings.cut_off
        done = {task for state in journal.states() if state.stamp and state.place.listed for task in state.stamp.tasks}
        self.tasks = sorted({*settings.tasks, *done}, reverse=True)
        header = columns(self.tasks, bool(self.cut_off))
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

    def _summary(self, row: Row) -> VisitSummary:
        if key := visit_of(row):
            return VisitSummary(**self._journal.visit(*key))
        return replace(summarise([_for_pairing(row)], self.cut_off), person_referral=None)

    def with_summaries(self) -> Iterator[tuple[Row, VisitSummary]]:
        for name, place in self._journal.table():
            summary = self._summary(row := self._row(name, place))
            row["warnings"] = " ".join([*row.get("warnings", "").split(), *summary.warnings])
            row["cdr_difference"] = summary.cdr_difference
            if self.cut_off:
                row["eye_referral"] = summary.eye_referrals.get(row["path"])
                row["person_referral"] = summary.person_referral
            yield row, summary

    def __iter__(self) -> Iterator[Row]:
        return (row for row, _ in self.with_summaries())

    def referrals(self) -> Iterator[Row]:
        """For each eye at each visit, the row that it is judged by, with the `reason` why it has no verdict."""
        if self.cut_off:
            for row, summary in self.with_summaries():
                if row["path"] in summary.deciding_paths:
                    yield row | {"reason": judge_photograph(row, self.cut_off)[1]}

    def by_subject(self) -> Iterator[list[Row]]:
        """The `PAIRING` cells of each subject's rows, together with those of subjects that are spelt nearly alike."""
        for group in self._journal.table_by_subject(loose_spelling):
            yield [_for_pairing(self._row(name, place)) for name, place in group]


def read_rows(out: Path) -> Iterator[Row]:
    """The rows of a result folder's table with their types, once a run into that folder has finished."""
    with closing(Journal(out)) as journal:
        yield from Rows(journal)
