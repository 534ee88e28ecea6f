"""Writes every file that describes the whole cohort, from the journal, whichever runs its rows came from."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from model_store.manifest import Task
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.files import TABLE
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.models import mixtures, older_releases
from retinaseg.cohort.outputs.changes import CHANGES, WEIGHTS, write_changes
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
    journal: Journal, tasks: Iterable[Task], offered: Models, settings: dict[str, Any], say: Callable[[str], object]
) -> str:
    """`say` gets the warnings about the cohort as a whole. Returns the summary line."""

    def with_weights(name: str) -> Row:
        asked = state.stamp.tasks if (state := journal.state(name)) and state.stamp else {}
        return journal.row(name) | {WEIGHTS: {task: options.weights for task, options in asked.items()}}

    out, rows, cases = journal.out, Rows(journal, tasks), defaultdict[str, Examples](Examples)
    journal.put_visits(visit for group in rows.by_subject() for visit in summarise_visits(group, cases))
    write_table(out / TABLE, [column.name for column in rows.columns], rows)
    write_parquet(out / PARQUET, rows.columns, rows, say)
    write_dictionary(out / DICTIONARY, rows.columns, say)
    measures = [column for column in rows.columns if column.is_measure]
    changes = write_changes(out / CHANGES, rows.by_subject(), with_weights, measures, say)
    pairing = (WARNINGS[code].format(examples) for code, examples in cases.items())
    warnings = [*mixtures(journal), *older_releases(rows), *pairing, *changes.doubts]
    write_record(out, rows, offered, settings, warnings)
    reported = (row | {"cdr_difference": None} if rows.summary(row).has_rejected else row for row in rows)
    summary = write_report(out / REPORT, reported, warnings, changes)
    for warning in warnings:
        say(warning)
    return summary
