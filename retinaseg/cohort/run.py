"""The run itself, from the paths to the table."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path

from model_store.manifest import Task
from retinaseg.cohort.backend import Backend, Maker
from retinaseg.cohort.folder import upgrades
from retinaseg.cohort.folder.faults import explained
from retinaseg.cohort.folder.journal import JOURNAL, Journal, Record
from retinaseg.cohort.folder.stamps import Manner
from retinaseg.cohort.models import choose, weights_of
from retinaseg.cohort.outputs.report import REPORT
from retinaseg.cohort.outputs.rows import write_listing
from retinaseg.cohort.outputs.table import TABLE, set_aside
from retinaseg.cohort.plan import jobs_of, shelved_plan
from retinaseg.cohort.segmenting import LASTING, segment_all
from retinaseg.cohort.shelves import Spool
from retinaseg.dicom import require_extra
from retinaseg.errors import UsageError
from retinaseg.files.manifest import manifest_lines
from retinaseg.files.matching import match
from retinaseg.files.photographs import find_photographs


def _check_for_passing_errors(run: Iterable[Record], table: Path, say: Callable[[str], object]) -> None:
    ends = Counter((record.errors - LASTING, record.pictured) for record in run)
    codes = {code for errors, _ in ends for code in errors}
    again = f"({', '.join(sorted(codes))}; {table} has the details). The same command tries them again."
    if codes - {"unreadable_file"} and not any(pictured for _, pictured in ends):
        raise UsageError(f"None of the photographs was segmented {again}")
    if codes:
        say(f"Warning: {sum(rows for (errors, _), rows in ends.items() if errors)} failed for a passing reason {again}")


def run_on(
    backend: AbstractContextManager[Backend | Maker],
    paths: Sequence[Path],
    out: Path,
    models: dict[Task, str | None],
    manifest: Path | None,
    manner: Manner,
    say: Callable[[str], object],
    dicom: bool = False,
    probabilities: bool = False,
) -> str:
    """`models` holds the tasks to run, each with its model or None. `say` gets the warnings. Returns a summary."""
    if dicom:
        require_extra()
    if not (given := find_photographs(paths, out)):
        raise UsageError(f"No photographs were found in {', '.join(map(str, paths))}.")
    lines = Spool(manifest_lines(manifest, say) if manifest else ())
    with explained(out / JOURNAL):
        if manifest and not out.exists():
            match(lines, given, manifest)  # one that doesn't fit leaves no folder behind
        out.mkdir(parents=True, exist_ok=True)

    with closing(Journal(out)) as journal:
        with explained(out / JOURNAL):
            upgrades.migrate(journal, out, say)
            records = journal.shelved_records()
            plan = shelved_plan(paths, given, manifest, lines, records, journal.spooled_absent(), say)

        with backend as worker:
            offered, folder = worker.models(), (records | plan.others).values()
            chosen = {task: choose(offered, task, model, folder, plan.names, say) for task, model in models.items()}
            with explained(out / JOURNAL):
                if not records and (out / TABLE).exists():
                    say(f"Warning: no journal accounts for {out / TABLE}. It is kept as {set_aside(out / TABLE).name}.")
                jobs = jobs_of(plan.run, records, chosen, weights_of(offered), manner)
                segment_all(worker, jobs, journal, out, dicom, probabilities, len(plan.run))

        with explained(out / JOURNAL):
            with journal.transaction():
                for name, record in plan.others.items():
                    journal.put_place(name, record.place)
                journal.put_absent(plan.absent)
            settings = {"models": chosen, "manifest": manifest and manifest.name} | manner.model_dump()
            settings |= {"dicom": dicom, "probabilities": probabilities}
            records = journal.shelved_records()
            summary, doubts = write_listing(journal, out, list(models), offered, settings, records, say)
    for doubt in doubts:
        say(doubt)
    _check_for_passing_errors((records[name] for name in plan.names), out / TABLE, say)
    return f"{summary} Wrote {out / TABLE} and {out / REPORT}"
