"""A cohort's run, from the paths to the table."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial
from pathlib import Path

from model_store.manifest import Task
from retinaseg.cohort.backend import Backend
from retinaseg.cohort.folder.faults import explained
from retinaseg.cohort.folder.files import EXTRAS, TABLE, set_aside
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.stamps import RunOptions
from retinaseg.cohort.folder.upgrades import upgrade
from retinaseg.cohort.models import choose, tasks_of, weights_of
from retinaseg.cohort.outputs.report import REPORT
from retinaseg.cohort.outputs.writing import write_outputs
from retinaseg.cohort.plan import find_inputs, plan_run
from retinaseg.cohort.segmenting import PERMANENT, segment_all
from retinaseg.dicom import require_extra
from retinaseg.errors import UsageError
from retinaseg.result.records import Models


def _report_temporary_errors(journal: Journal, say: Callable[[str], object]) -> None:
    ends = Counter((state.errors - PERMANENT, state.has_masks) for state in journal.states() if state.in_run)
    codes = {code for errors, _ in ends for code in errors}
    again = f"({', '.join(sorted(codes))}; {journal.out / TABLE} has the details). The same command tries them again."
    if codes - {"unreadable_file"} and not any(has_masks for _, has_masks in ends):
        raise UsageError(f"None of the photographs was segmented {again}")
    if codes:
        say(f"Warning: {sum(rows for (errors, _), rows in ends.items() if errors)} failed for a passing reason {again}")


def _connect(connection: AbstractContextManager[Backend], stack: ExitStack) -> tuple[Backend, Models]:
    try:
        return (backend := stack.enter_context(connection)), backend.models()
    except OSError as error:  # or it would be explained as a fault of the result folder
        raise UsageError(str(error)) from error


def run_on(
    connection: AbstractContextManager[Backend],
    paths: Sequence[Path],
    out: Path,
    models: dict[Task, str | None],
    manifest: Path | None,
    options: RunOptions,
    say: Callable[[str], object],
    extras: Collection[str] = (),
) -> str:
    """`models` holds the tasks to run, each with its model or None. `say` gets the warnings. Returns a summary."""
    if "dicom" in extras:
        require_extra()
    given, lines = find_inputs(paths, out, manifest, say)
    with explained(out), ExitStack() as stack:
        out.mkdir(parents=True, exist_ok=True)
        journal = stack.enter_context(closing(Journal(out)))
        upgrade(journal, say)
        with ExitStack() as working:
            with journal.transaction():  # a run that can't start changes nothing
                plan_run(journal, paths, given, manifest, lines, say)
                del given, lines
                backend, offered = _connect(connection, working)
                chosen = {task: choose(offered, task, model, journal, say) for task, model in models.items()}
            if not journal.has_rows() and (out / TABLE).exists():
                say(f"Warning: no journal accounts for {out / TABLE}. It is kept as {set_aside(out / TABLE).name}.")
            tasks = partial(tasks_of, chosen=chosen, weights=weights_of(offered), run=options)
            segment_all(backend, journal, tasks, extras)
        settings = {"models": chosen, "manifest": manifest and manifest.name} | options.model_dump()
        summary = write_outputs(journal, models, offered, settings | {name: name in extras for name in EXTRAS}, say)
        _report_temporary_errors(journal, say)
    return f"{summary} Wrote {out / TABLE} and {out / REPORT}"
