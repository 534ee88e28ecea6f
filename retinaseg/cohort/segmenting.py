"""Segments the run's photographs a few at a time, so that decoding overlaps inference and memory stays flat.

Threads read the photographs and wait for the backend. Only the calling thread writes to the result folder.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from model_store.imaging.decoding.dicom import is_dicom
from model_store.manifest import Task
from retinaseg.cohort.backend import Backend
from retinaseg.cohort.folder.files import EXTRAS, PICTURES, has_files, replace_files
from retinaseg.cohort.folder.journal import Journal, State
from retinaseg.cohort.folder.stamps import Stamp, TaskOptions, digest
from retinaseg.cohort.folder.upgrades import format_1_row_holds
from retinaseg.cohort.jobs import Job, Output, failure
from retinaseg.cohort.threads import run_in_threads
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, MissingDicomTag, refusal
from retinaseg.result.row import failed

# The errors whose cause lies in the photograph itself. After any other error, the next run tries it again.
PERMANENT = {"corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large"}
PERMANENT |= {"not_a_fundus", "disc_not_found", "missing_dicom_tag"}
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
    stamp: Stamp | None
    output: Output | None  # None where the journal's row still holds


def _candidate(state: State, tasks: dict[Task, TaskOptions], journal: Journal) -> Candidate:
    row, extras = journal.row(state.name), set()
    for extra, columns in EXTRAS.items():
        if not has_files(row, columns, journal.out):  # deleting optional files only empties their cells
            journal.put_row(state.name, state.stamp, row := row | dict.fromkeys(columns))
        elif any(map(row.get, columns)):
            extras.add(extra)
    is_complete = state.has_row and state.errors <= PERMANENT and has_files(row, PICTURES, journal.out)
    return Candidate(state, tasks, is_complete, extras)


def _row_holds(state: State, now: Stamp, content: bytes) -> bool:
    same = state.stamp and (state.stamp.sha256, state.stamp.tasks) == (now.sha256, now.tasks)
    return bool(same) or format_1_row_holds(state, now, content)


def _segment(backend: Backend, extras: Collection[str], candidate: Candidate) -> Outcome:
    """Whatever is wrong with one photograph ends up in its row."""
    state, stamp, wanted = candidate.state, None, set(extras)
    assert state.place.file
    try:
        if (status := state.place.file.stat()).st_size > MAX_FILE_BYTES:
            raise FileTooLarge
        sha256 = digest(content := state.place.file.read_bytes())
        stamp = Stamp(size=len(content), sha256=sha256, mtime_ns=status.st_mtime_ns, tasks=candidate.tasks)
        if candidate.is_complete and _row_holds(state, stamp, content):
            if not is_dicom(content) or MissingDicomTag.code in state.errors:
                wanted.discard("dicom")
            if not state.has_masks or wanted <= candidate.extras:
                return Outcome(state, stamp, None)
            wanted |= candidate.extras
        job = Job(name=state.name, sha256=sha256, tasks=candidate.tasks, extras=wanted)
        return Outcome(state, stamp, backend.segment(job, content))
    except Exception as error:
        return Outcome(state, stamp, Output(failure(error)))


def _store(journal: Journal, outcome: Outcome) -> None:
    state, stamp = outcome.state, outcome.stamp
    if outcome.output is None:
        if stamp != state.stamp:
            journal.put_row(state.name, stamp, journal.row(state.name))
        return
    if state.has_row:  # or a kill in between would leave the old row with the new pictures
        journal.put_row(state.name, stamp, failed([INTERRUPTED]))
    row = outcome.output.row | replace_files(state.name, outcome.output.files, journal.out)
    journal.put_row(state.name, stamp, row | ({"input_sha256": stamp.sha256} if stamp else {}))


def segment_all(
    backend: Backend, journal: Journal, tasks_of: Callable[[State], dict[Task, TaskOptions]], extras: Collection[str]
) -> None:
    candidates = (_candidate(state, tasks_of(state), journal) for state in journal.states() if state.in_run)
    work, store = partial(_segment, backend, extras), partial(_store, journal)
    run_in_threads("Segmenting", candidates, journal.run_size(), work, store, lambda: backend.parallel)
