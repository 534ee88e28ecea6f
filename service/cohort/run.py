"""The run itself: a few photographs at a time, so that decoding overlaps inference and memory stays flat."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from model_store.errors import Refusal
from model_store.manifest import Task
from service.cohort.backends import Backend, backend, pinned, refusal
from service.cohort.files import Source, find_photographs
from service.cohort.journal import Journal, Row
from service.cohort.manifest import Entry, match, read_manifest
from service.cohort.pictures import has_pictures, write_pictures
from service.cohort.report import write_report
from service.cohort.rows import failed, flatten
from service.cohort.table import columns, with_differences, write_table
from service.errors import FileTooLarge, UsageError
from service.schemas import Options, VesselOptions
from service.settings import MAX_FILE_BYTES, Settings

PASSING = {"overloaded", "worker_failed", "timeout", "bad_reply", "unreadable_file", "internal_error"}


def _options(models: dict[Task, str], entry: Entry, force: bool) -> dict[Task, Options]:
    shared = {"force": force, "eye": entry.eye, "pixel_size_um": entry.pixel_size_um}
    return {
        task: VesselOptions.model_validate(shared | {"model": model, "measure": True, "artery_vein": True})
        if task == "vessel"
        else Options.model_validate(shared | {"model": model})
        for task, model in models.items()
    }


def _stamp(source: Source, asked: dict[Task, Options]) -> str:
    """A changed file, model or manifest entry is segmented again."""
    try:
        file = source.file.stat()
    except OSError:
        return ""
    return json.dumps([file.st_size, file.st_mtime_ns, [o.model_dump(exclude_defaults=True) for o in asked.values()]])


def _segment(worker: Backend, source: Source, asked: dict[Task, Options], out: Path) -> Row:
    """Whatever is wrong with one photograph ends up in its row. A failure to write ends the run."""
    try:
        if source.file.stat().st_size > MAX_FILE_BYTES:
            raise FileTooLarge
        answers, pixels = worker.segment(source.file.read_bytes(), asked)
    except Refusal as error:
        return failed([error])
    except OSError as error:
        return failed([refusal("unreadable_file", f"The file can't be read: {error.strerror}.")])
    except UsageError:
        raise
    except Exception as error:
        return failed([refusal("internal_error", f"{type(error).__name__}: {error}")])
    return flatten(answers) | write_pictures(source, answers, pixels, out)


def _segment_all(
    worker: Backend, sources: list[Source], ask: Callable[[Source], dict[Task, Options]], journal: Journal, out: Path
) -> None:
    def is_done(source: Source) -> bool:
        return journal.has(source.name, _stamp(source, ask(source))) and has_pictures(journal.row(source.name), out)

    waiting = [source for source in reversed(sources) if not is_done(source)]
    running: dict[Future[Row], tuple[str, str]] = {}
    progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
    with progress, ThreadPoolExecutor(worker.parallel) as threads:
        bar = progress.add_task("Segmenting", total=len(sources), completed=len(sources) - len(waiting))
        while waiting or running:
            while waiting and len(running) < worker.parallel:
                asked = ask(source := waiting.pop())
                stamp = _stamp(source, asked)
                running[threads.submit(_segment, worker, source, asked, out)] = source.name, stamp
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (name, stamp), row = running.pop(future), future.result()
                journal.put(name, None if PASSING & set(row["error"].split()) else stamp, row)
                progress.advance(bar)


def run_cohort(
    paths: Sequence[Path],
    out: Path,
    models: dict[Task, str | None],
    settings: Settings,
    url: str | None = None,
    manifest: Path | None = None,
    force: bool = False,
) -> str:
    """`models` holds the tasks to run, each with its model or None for the default. Returns a summary."""
    if not (sources := find_photographs(paths, out)):
        raise UsageError(f"No photographs were found in {', '.join(map(str, paths))}.")
    listed = read_manifest(manifest) if manifest else []
    entries, missing = match(listed, sources, manifest) if manifest else ({}, [])
    out.mkdir(parents=True, exist_ok=True)
    header = columns(list(models))
    passed = {name: f"manifest_{name}" if name in header else name for entry in listed[:1] for name in entry.others}

    def described(row: Row, entry: Entry) -> Row:
        eye = {"eye": entry.eye, "eye_source": "caller"} if entry.eye else {}
        others = {passed[name]: value for name, value in entry.others.items()}
        return row | eye | others | {"subject": entry.subject, "visit": entry.visit}

    with closing(Journal(out)) as journal:
        with backend(settings, url) as worker:
            offered = worker.models()
            chosen = {task: pinned(offered, task, reference) for task, reference in models.items()}
            _segment_all(worker, sources, lambda s: _options(chosen, entries.get(s.name, Entry()), force), journal, out)

        def rows() -> Iterator[Row]:
            for source in sources:
                row = journal.row(source.name) | {"path": source.name}
                if manifest and source.name not in entries:
                    row["warnings"] = f"{row.get('warnings', '')} not_in_manifest".strip()
                yield described(row, entries.get(source.name, Entry()))
            for entry in missing:
                absent = refusal("missing_file", f"Line {entry.line} of the manifest names no photograph of this run.")
                yield described(failed([absent]) | {"path": entry.path}, entry)

        write_table(out / "results.csv", [*header, *passed.values()], with_differences(rows))
        summary = write_report(out / "report.html", with_differences(rows))
    return f"{summary} Wrote {out / 'results.csv'} and {out / 'report.html'}"
