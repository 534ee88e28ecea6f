"""Writes every file that describes the whole cohort, from the journal, whichever runs its rows came from."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from retinaseg.catalogue.records import Models
from retinaseg.cohort.examples import CohortWarning, Examples, counted, warnings_of
from retinaseg.cohort.folder.files import CHANGES, TABLE, FolderWriter, has_files
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.models import mixtures, older_releases
from retinaseg.cohort.outputs import doubts
from retinaseg.cohort.outputs.changes import Changes
from retinaseg.cohort.outputs.followed_eyes import ChangeCounts
from retinaseg.cohort.outputs.methods import METHODS, methods_text
from retinaseg.cohort.outputs.parquet import PARQUET, SEGMENTS, write_parquet, write_segments
from retinaseg.cohort.outputs.record import RUN, checkpoints_used, describe_run, write_record
from retinaseg.cohort.outputs.report import REPORT, write_report
from retinaseg.cohort.outputs.summary import NOT_JUDGED, Summary, summarise_cohort
from retinaseg.cohort.tabulating import eyes
from retinaseg.cohort.tabulating.dictionary import DICTIONARY, write_dictionary
from retinaseg.cohort.tabulating.rows import Rows
from retinaseg.cohort.tabulating.table import REFERRAL_COLUMNS, REFERRALS
from retinaseg.files.writing import write_table
from retinaseg.screening.marks import MEANINGS


def _count_changes(changes: Changes) -> tuple[ChangeCounts, list[str]]:
    """Also returns the photographs that are suspected of showing another eye."""
    counts = ChangeCounts()
    suspects: list[str] = []
    for eye in changes.by_eye():
        counts.add(eye)
        suspects += eye.suspects
    return counts, suspects


def _store_findings(journal: Journal, rows: Rows, suspects: list[str]) -> list[CohortWarning]:
    """Marks each eye, in the light of every doubt about whose it is. Returns the warnings about those doubts."""
    cases = defaultdict[str, Examples](Examples)
    doubts_by_name = doubts.find_doubts(journal, suspects, cases)

    def findings() -> Iterator[tuple[str, eyes.Findings]]:
        for subject_rows in rows.by_subject():
            yield from eyes.subject_findings(subject_rows, doubts_by_name, rows.cut_off, cases)
        for row in rows.without_subject():
            yield from eyes.visit_findings([row], doubts_by_name, [], rows.cut_off).items()

    journal.put_findings(findings())
    return warnings_of(doubts.WARNINGS | eyes.WARNINGS, cases)


def _count_warnings(summary: Summary, counts: ChangeCounts, rows: Rows) -> Iterator[str]:
    if counts.mix_ups:
        yield (
            f"Warning: suspected mix-ups, where the vessels don't match another visit's: {counts.mix_ups}. "
            "The report names them."
        )
    if counts.unchecked_eyes:
        remedy = "Run them with --task both." if len(rows.tasks) == 1 else "The report names them."
        yield f"Warning: {counted(counts.unchecked_eyes, 'eye')} could not be checked for a mix-up. {remedy}"
    if summary.eye_marks[NOT_JUDGED]:
        yield (
            "Warning: eyes left unmarked, since their model gives no CDR percentile or their disc was not segmented: "
            f"{summary.eye_marks[NOT_JUDGED]}. referrals.csv has each reason. "
            "Use --refer-cdr, or run them with --task both."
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


def _gather_segments(journal: Journal, writer: FolderWriter, rows: Rows, summary: Summary) -> list[CohortWarning]:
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
    return [CohortWarning(f"Warning: {SEGMENTS} lacks {{}}. Run them with --segments.", lacking)] if lacking else []


def write_outputs(
    journal: Journal,
    writer: FolderWriter,
    settings: FolderSettings,
    offered: Models,
    comparing_warnings: list[CohortWarning],
) -> tuple[Summary, list[CohortWarning]]:
    """Returns the cohort's counts, and all of the warnings about the cohort as a whole."""
    rows = Rows(journal)
    changes = Changes(journal, (column for column in rows.columns if column.is_measure))
    counts, suspects = _count_changes(changes)
    identity_warnings = _store_findings(journal, rows, suspects)
    summary = summarise_cohort(rows)
    _write_tables(writer, rows, changes, counts)

    warnings = [CohortWarning(text) for text in (*mixtures(journal), *older_releases(rows))]
    warnings += identity_warnings + comparing_warnings
    warnings += _gather_segments(journal, writer, rows, summary)
    warnings += map(CohortWarning, _count_warnings(summary, counts, rows))

    checkpoints = checkpoints_used(summary, offered)
    methods = methods_text(summary, checkpoints, counts, changes.thresholds, rows.cut_off)
    with writer.writing(METHODS) as file:
        file.write_text(f"{methods}\n", encoding="utf-8")
    record = describe_run(summary, checkpoints, settings.for_the_record())
    record["thresholds"] = journal.setting("thresholds")
    record["marks"] = MEANINGS if rows.cut_off else None
    record["doubts"] = [warning.without_names() for warning in warnings]
    record["methods"] = methods
    with writer.writing(RUN) as file:
        write_record(file, record, rows)
    with writer.writing(REPORT) as file:
        write_report(file, rows, summary, changes, counts, warnings)
    return summary, warnings
