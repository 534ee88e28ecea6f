"""Segments the run's photographs a few at a time, so that decoding overlaps inference and memory stays flat.

Threads read the photographs and wait for the backend. Only the calling thread writes to the result folder.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

from model_store.imaging.decoding.dicom import is_dicom
from model_store.manifest import Task
from retinaseg.catalogue.row import failed
from retinaseg.cohort.backend import Backend
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.files import EXTRAS, FILES, PICTURES, FolderWriter, has_files
from retinaseg.cohort.folder.journal import Journal, State
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.folder.stamps import Stamp, TaskOptions, digest
from retinaseg.cohort.folder.upgrades import format_1_row_holds
from retinaseg.cohort.jobs import Job, Output, failure
from retinaseg.cohort.models import Choices
from retinaseg.cohort.own_outputs import OwnOutput, refuse_own_file
from retinaseg.cohort.threads import run_in_threads
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, MissingDicomTag, refusal

# The errors whose cause lies in the photograph itself. After any other error, the next run tries it again.
PERMANENT = {"corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large"}
PERMANENT |= {"not_a_fundus", "disc_not_found", "missing_dicom_tag", OwnOutput.code}
INTERRUPTED = refusal("interrupted", "The run stopped while this photograph's pictures were written. Run it again.")


@dataclass(frozen=True)
class Candidate:
    """A photograph of the run, with what is asked of it and what the result folder has of it."""

    state: State
    tasks: dict[Task, TaskOptions]
    is_complete: bool  # it has a row that another try would not improve, and that row's pictures
    extras: set[str]  # the optional files that it has


@dataclass(frozen=True)
class Outcome:
    state: State
    stamp: Stamp | None  # None where the file could not be read
    output: Output | None  # None where the journal's row still holds


@dataclass
class Tally:
    """What a run did, apart from adding rows."""

    attempted: int = 0
    failed: Counter[str] = field(default_factory=Counter)  # photographs, by the code of their temporary error
    kept: Examples = field(default_factory=Examples)  # those of them that keep their earlier row
    replaced: Counter[str] = field(default_factory=Counter)  # rows that had results, by the reason
    skipped: Examples = field(default_factory=Examples)  # our own masks and overlays


def _candidate(state: State, choices: Choices, journal: Journal) -> Candidate:
    row, extras = journal.row(state.name), set()
    for extra, columns in EXTRAS.items():
        if not has_files(row, columns, journal.out):  # deleting optional files only empties their cells
            journal.put_row(state.name, state.stamp, row := row | dict.fromkeys(columns))
        elif any(map(row.get, columns)):
            extras.add(extra)
    is_complete = state.has_row and state.errors <= PERMANENT and has_files(row, PICTURES, journal.out)
    return Candidate(state, choices.tasks_of(state), is_complete, extras)


def _row_holds(candidate: Candidate, now: Stamp, content: bytes, asked: FolderSettings) -> bool:
    """Only a flag of this run has a finished row segmented again for the sake of optional files."""
    state, wanted = candidate.state, {extra for extra in EXTRAS if getattr(asked, extra)}
    if not is_dicom(content) or MissingDicomTag.code in state.errors:
        wanted.discard("dicom")
    if "vessel" not in candidate.tasks:
        wanted.discard("segments")
    if not candidate.is_complete or (state.has_masks and wanted - candidate.extras):
        return False
    same = state.stamp and (state.stamp.sha256, state.stamp.tasks) == (now.sha256, now.tasks)
    return bool(same) or format_1_row_holds(state, now, content)


def _segment(backend: Backend, choices: Choices, candidate: Candidate) -> Outcome:
    """Whatever is wrong with one photograph ends up in its row."""
    state, stamp = candidate.state, None
    assert state.place.file
    try:
        if (status := state.place.file.stat()).st_size > MAX_FILE_BYTES:
            raise FileTooLarge
        sha256 = digest(content := state.place.file.read_bytes())
        stamp = Stamp(size=len(content), sha256=sha256, mtime_ns=status.st_mtime_ns, tasks=candidate.tasks)
        refuse_own_file(state.name, content)
        if _row_holds(candidate, stamp, content, choices.asked):
            return Outcome(state, stamp, None)
        stamp = stamp.model_copy(update={"tasks": choices.runnable(candidate.tasks)})
        extras = {extra for extra in EXTRAS if getattr(choices.settings, extra)}
        extras |= candidate.extras - set(choices.asked.given(*EXTRAS))
        job = Job(name=state.name, sha256=sha256, tasks=stamp.tasks, extras=extras)
        return Outcome(state, stamp, backend.segment(job, content))
    except Exception as error:
        return Outcome(state, stamp, Output(failure(error)))


def _is_same_file(then: Stamp | None, now: Stamp) -> bool:
    if then and not then.sha256:  # format 1
        return (then.size, then.mtime_ns) == (now.size, now.mtime_ns)
    return bool(then and then.sha256 == now.sha256)


def _reason(then: Stamp | None, now: Stamp | None) -> str:
    if not then or not now or not _is_same_file(then, now):
        return "the photograph has changed"
    return "a file was missing" if then.tasks == now.tasks else "a model, its weights or an option has changed"


def _store(journal: Journal, writer: FolderWriter, tally: Tally, outcome: Outcome) -> None:
    state, stamp, output, old_row = outcome.state, outcome.stamp, outcome.output, journal.row(outcome.state.name)
    errors = set(output.row.get("error", "").split()) if output else state.errors
    if OwnOutput.code in errors and not (state.place.entry and state.place.entry.line):
        journal.put_place(state.name, replace(state.place, listed=False))
        tally.skipped.add(repr(state.name))
    if output is None:
        if stamp != state.stamp:
            journal.put_row(state.name, stamp, old_row)
        return
    tally.attempted += 1
    if temporary := errors - PERMANENT:
        tally.failed[min(temporary)] += 1
        has_result = state.has_masks or (state.has_row and state.errors <= PERMANENT)
        if has_result and not output.files and (stamp is None or _is_same_file(state.stamp, stamp)):
            tally.kept.add(repr(state.name))
            return
    if state.has_masks:
        tally.replaced[_reason(state.stamp, stamp)] += 1
        # Without this, a kill in between would leave the old numbers with the new pictures.
        files = {column: old_row.get(column) for column in FILES}
        journal.put_row(state.name, stamp, failed([INTERRUPTED]) | {"old_files": files})
    with journal.transaction():
        old_files = old_row.get("old_files", old_row)
        row = output.row | writer.replace_files(state.place.output_name or state.name, old_files, output.files)
        journal.put_row(state.name, stamp, row | ({"input_sha256": stamp.sha256} if stamp else {}))


def segment_all(backend: Backend, journal: Journal, writer: FolderWriter, choices: Choices) -> Tally:
    candidates = (_candidate(state, choices, journal) for state in journal.states() if state.in_run)
    work, store = partial(_segment, backend, choices), partial(_store, journal, writer, tally := Tally())
    run_in_threads("Segmenting", candidates, journal.run_size(), work, store, lambda: backend.parallel)
    return tally
