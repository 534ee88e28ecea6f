"""The table's rows: each photograph's results from the journal, joined with its manifest line and its findings."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from retinaseg.catalogue.row import Row, failed
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import Place
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.tabulating.dictionary import described
from retinaseg.cohort.tabulating.eyes import EyeAtVisit, Findings, loose_spelling
from retinaseg.cohort.tabulating.manifest_columns import manifest_columns
from retinaseg.cohort.tabulating.table import columns
from retinaseg.errors import refusal
from retinaseg.files.entry import Entry
from retinaseg.screening.marks import FINGERPRINTS, MEANINGS
from retinaseg.screening.trust import CELLS

# The cells that marking eyes and pairing visits need. A subject's rows are held together, so they are cut to these.
BRIEF_CELLS = (
    *("path", "subject", "visit", "eye", "eye_source", "field_type", "locator", "cdr_percentile"),
    *("quality_score", "disc_quality_score", "disc_quality_grade", *CELLS, *FINGERPRINTS),
)
NOT_SEGMENTED = refusal("interrupted", "The run stopped before this photograph was segmented. Run it again.")


def _findings(fields: dict[str, Any]) -> Findings:
    if fields.get("decided_eye"):
        fields["decided_eye"] = EyeAtVisit(**fields["decided_eye"])
    return Findings(**fields)


class Rows:
    """Reads the journal again each time that it is iterated over, so that no list of rows is held."""

    def __init__(self, journal: Journal) -> None:
        """The table has the columns of the folder's tasks, and of any other task that one of its rows has."""
        settings = FolderSettings(**journal.setting("folder") or {})
        self._journal = journal
        self.cut_off = settings.cut_off
        done = {task for state in journal.states() if state.stamp and state.place.listed for task in state.stamp.tasks}
        self.tasks = sorted({*settings.tasks, *done}, reverse=True)
        header = columns(self.tasks, bool(self.cut_off))
        entries = (place.entry for _, place, _ in journal.table() if place.entry)
        self._manifest_columns = manifest_columns(entries, header)
        self.columns = [*described(header), *self._manifest_columns.values()]

    def _row(self, name: str, place: Place, is_missing: bool) -> Row:
        entry = place.entry or Entry()
        if is_missing:
            row = failed(
                [refusal("missing_file", f"Line {entry.line} of the manifest names no photograph of this run.")]
            )
        else:
            row = self._journal.row(name) or failed([NOT_SEGMENTED])
        row["path"] = name
        row["subject"], row["visit"] = place.owner
        row["warnings"] = row.get("warnings") or ""
        if place.not_in_manifest:
            row["warnings"] = f"{row['warnings']} not_in_manifest".strip()
        if entry.eye and row.get("eye_source") != "caller":
            row |= {"eye": entry.eye, "eye_source": "caller"}
        if entry.axial_length_mm:
            row["axial_length_mm"] = entry.axial_length_mm
        return row | {self._manifest_columns[heading].name: value for heading, value in entry.others.items()}

    def _brief_row(self, name: str, place: Place, is_missing: bool) -> Row:
        row = self._row(name, place, is_missing)
        brief = {column: row.get(column) for column in BRIEF_CELLS}
        brief["manifest_cells"] = place.entry.others if place.entry else {}
        brief["patient"] = place.patient.pseudonym if place.patient and not is_missing else None
        return brief

    def with_findings(self) -> Iterator[tuple[Row, Findings]]:
        for name, place, is_missing in self._journal.table():
            row = self._row(name, place, is_missing)
            findings = _findings(self._journal.findings(name))
            row["warnings"] = " ".join([*row["warnings"].split(), *findings.warnings])
            row["cdr_difference"] = findings.cdr_difference
            if self.cut_off:
                row["eye_referral"] = findings.eye_referral
                row["person_referral"] = findings.person_referral
                row["referral_note"] = MEANINGS[findings.eye_referral] if findings.eye_referral else None
            yield row, findings

    def __iter__(self) -> Iterator[Row]:
        return (row for row, _ in self.with_findings())

    def results_of(self, name: str) -> Row:
        """A photograph's own cells. A photograph that is missing has none."""
        return self._journal.row(name) if self._journal.place(name).listed else {}

    def referrals(self) -> Iterator[Row]:
        """For each eye at each visit, the row that decides its mark, with the `reason`."""
        for row, findings in self.with_findings():
            if findings.decided_eye:
                yield row | {"reason": " ".join(findings.decided_eye.reasons)}

    def marked_eyes(self) -> Iterator[EyeAtVisit]:
        """Each eye at each visit. The eyes of one subject come together."""
        return (EyeAtVisit(**fields) for fields in self._journal.all_findings("decided_eye"))

    def by_subject(self) -> Iterator[list[Row]]:
        """The `BRIEF_CELLS` of each subject's rows, together with those of subjects that are spelt nearly alike."""
        for group in self._journal.table_by_subject(loose_spelling):
            yield [self._brief_row(*line) for line in group]

    def without_subject(self) -> Iterator[Row]:
        """The `BRIEF_CELLS` of the rows that `by_subject` leaves out."""
        for name, place, is_missing in self._journal.table():
            if loose_spelling(place.owner[0]) is None:
                yield self._brief_row(name, place, is_missing)


def read_rows(out: Path) -> Iterator[Row]:
    """The rows of a result folder's table with their types, once a run into that folder has finished."""
    with closing(Journal(out)) as journal:
        yield from Rows(journal)
