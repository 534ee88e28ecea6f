"""Writes every file that describes the whole cohort, from the journal, whichever runs its rows came from."""

from collections import defaultdict
from collections.abc import Callable

from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.files import TABLE, FolderWriter
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.models import mixtures, older_releases
from retinaseg.cohort.outputs.changes import WEIGHTS, write_changes
from retinaseg.cohort.outputs.dictionary import DICTIONARY, write_dictionary
from retinaseg.cohort.outputs.eyes import WARNINGS, summarise_visits
from retinaseg.cohort.outputs.parquet import PARQUET, write_parquet
from retinaseg.cohort.outputs.record import write_record
from retinaseg.cohort.outputs.report import REPORT, write_report
from retinaseg.cohort.outputs.rows import Rows
from retinaseg.files.writing import write_table
from retinaseg.result.records import Models
from retinaseg.result.row import Row


def write_outputs(
    journal: Journal, writer: FolderWriter, settings: FolderSettings, offered: Models, say: Callable[[str], object]
) -> str:
    """`say` gets the warnings about the cohort as a whole. Returns the summary line."""

    def with_weights(name: str) -> Row:
        asked = state.stamp.tasks if (state := journal.state(name)) and state.stamp else {}
        return journal.row(name) | {WEIGHTS: {task: options.weights for task, options in asked.items()}}

    rows, cases = Rows(journal, settings.tasks), defaultdict[str, Examples](Examples)
    journal.put_visits(visit for group in rows.by_subject() for visit in summarise_visits(group, cases))
    with writer.writing(TABLE) as file:
        write_table(file, [column.name for column in rows.columns], rows)
    with writer.writing(PARQUET) as file:
        write_parquet(file, rows.columns, rows)
    with writer.writing(DICTIONARY) as file:
        write_dictionary(file, rows.columns)
    measures = [column for column in rows.columns if column.is_measure]
    changes = write_changes(writer, rows.by_subject(), with_weights, measures)
    pairing = (WARNINGS[code].format(examples) for code, examples in cases.items())
    warnings = [*mixtures(journal), *older_releases(rows), *pairing, *changes.doubts]
    write_record(writer, rows, offered, settings.for_the_record(), warnings)
    reported = (row | {"cdr_difference": None} if rows.summary(row).has_rejected else row for row in rows)
    with writer.writing(REPORT) as file:
        summary = write_report(file, reported, warnings, changes)
    for warning in warnings:
        say(warning)
    return summary
