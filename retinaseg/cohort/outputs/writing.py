"""Writes every file that describes the whole cohort, from the journal, whichever runs its rows came from."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from retinaseg.catalogue.records import Models
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.files import CHANGES, TABLE, FolderWriter, has_files
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.models import mixtures, older_releases
from retinaseg.cohort.outputs.changes import ChangeCounts, Changes
from retinaseg.cohort.outputs.dictionary import DICTIONARY, write_dictionary
from retinaseg.cohort.outputs.eyes import WARNINGS, summarise_visits
from retinaseg.cohort.outputs.methods import METHODS, methods_text
from retinaseg.cohort.outputs.parquet import PARQUET, SEGMENTS, write_parquet, write_segments
from retinaseg.cohort.outputs.record import RUN, checkpoints_used, describe_run, write_record
from retinaseg.cohort.outputs.referrals import REFERRAL_COLUMNS, REFERRALS
from retinaseg.cohort.outputs.report import REPORT, write_report
from retinaseg.cohort.outputs.rows import Rows
from retinaseg.cohort.outputs.summary import Summary, summarise_cohort
from retinaseg.files.writing import drafted, write_table

MIXED_UP = "Warning: suspected mix-ups, where the vessels don't match an earlier visit's: {}. The report names them."
NOT_JUDGED = (
    "Warning: eyes left unmarked, since their model gives no CDR percentile or their disc was not segmented: {}. "
    "referrals.csv has each reason. Use --refer-cdr, or run them with --task both."
)


def _write_tables(writer: FolderWriter, rows: Rows, changes: Changes, counts: ChangeCounts) -> None:
    with writer.writing(TABLE) as file:
        write_table(file, [column.name for column in rows.columns], rows)
    with writer.writing(PARQUET) as file:
        write_parquet(file, rows.columns, rows)
    with writer.writing(DICTIONARY) as file:
        write_dictionary(file, rows.columns)
    if counts.compared:
        with writer.writing(CHANGES) as file:
            write_table(file, changes.header, changes)
    else:
        writer.remove(CHANGES)
    if rows.cut_off:
        with writer.writing(REFERRALS) as file:
            write_table(file, REFERRAL_COLUMNS, rows.referrals())
    else:
        writer.remove(REFERRALS)


def _gather_segments(journal: Journal, writer: FolderWriter, rows: Rows, summary: Summary) -> list[str]:
    """Returns a warning if the file lacks some photographs' vessels."""
    if "segments_file" not in summary.filled:
        writer.remove(SEGMENTS)
        return []
    lacking = Examples()

    def files() -> Iterator[tuple[str, Path]]:
        for row in (row for row in rows if row.get("vessel_model")):
            if row.get("segments_file") and has_files(row, ["segments_file"], journal.out):
                yield row["path"], journal.out / row["segments_file"]
            else:
                lacking.add(repr(row["path"]))

    with writer.writing(SEGMENTS) as file:
        write_segments(file, files())
    return [f"Warning: {SEGMENTS} lacks {lacking}. Run them with --segments."] if lacking else []


def write_outputs(
    journal: Journal, writer: FolderWriter, settings: FolderSettings, offered: Models, warnings: list[str]
) -> tuple[Summary, list[str]]:
    """Returns the cohort's counts, and the `warnings` about the cohort as a whole together with those found here."""
    rows, cases = Rows(journal), defaultdict[str, Examples](Examples)
    journal.put_visits(visit for group in rows.by_subject() for visit in summarise_visits(group, rows.cut_off, cases))
    changes = Changes(journal, (column for column in rows.columns if column.is_measure))
    summary, counts = summarise_cohort(rows), changes.count()
    _write_tables(writer, rows, changes, counts)

    pairing = (WARNINGS[code].format(examples) for code, examples in cases.items())
    warnings = [*mixtures(journal), *older_releases(rows), *pairing, *warnings]
    warnings += _gather_segments(journal, writer, rows, summary)
    for message, count in ((MIXED_UP, counts.mixed_up), (NOT_JUDGED, summary.eye_marks["not judged"])):
        warnings += [message.format(count)] if count else []

    entries = checkpoints_used(summary, offered)
    methods = methods_text(summary, entries, counts, changes.thresholds, rows.cut_off)
    with writer.writing(METHODS) as file, drafted(file) as draft:
        draft.write_text(f"{methods}\n", encoding="utf-8")
    record = describe_run(summary, entries, settings.for_the_record())
    with writer.writing(RUN) as file:
        write_record(
            file, record | {"thresholds": journal.setting("thresholds"), "doubts": warnings, "methods": methods}, rows
        )
    with writer.writing(REPORT) as file:
        write_report(file, rows, summary, changes, counts, warnings)
    return summary, warnings
