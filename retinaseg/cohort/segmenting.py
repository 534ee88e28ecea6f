"""Segments the run's photographs a few at a time, so that decoding overlaps inference and memory stays flat.

Threads read the photographs and wait for the backend. Only the calling thread writes to the result folder.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from model_store.imaging.decoding.dicom import is_dicom
from model_store.manifest import Task
from retinaseg.catalogue.row import Row, failed
from retinaseg.cohort.backend import Backend
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.files import EXTRAS, FILES, PICTURES, FolderWriter, file_name, has_files
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import DicomPatient, State
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.folder.stamps import Stamp, TaskOptions, digest, measuring_options
from retinaseg.cohort.identity.patients import pseudonym_key, read_patient, share_patient_ids
from retinaseg.cohort.jobs import Job, Output, failure
from retinaseg.cohort.models import Choices
from retinaseg.cohort.own_outputs import OwnOutput, refuse_own_file
from retinaseg.cohort.threads import run_in_threads
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, MissingDicomTag, refusal

# The errors whose cause lies in the photograph itself. After any other error, the next run tries it again.
PERMANENT = {"corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large"}
PERMANENT |= {"not_a_fundus", "disc_not_found", "missing_dicom_tag", OwnOutput.code}
INTERRUPTED = refusal("interrupted", "The run stopped while this photograph's pictures were written. Run it again.")
DICOM_MARKER_END = 132  # bytes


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
    patient: DicomPatient | None = None


@dataclass
class Tally:
    """What a run did, apart from adding rows."""

    attempted: int = 0
    failed: Counter[str] = field(default_factory=Counter)  # photographs, by the code of their temporary error
    kept: Examples = field(default_factory=Examples)  # those of them that keep their earlier row
    replaced: Counter[str] = field(default_factory=Counter)  # rows that had results, by the reason
    skipped: Examples = field(default_factory=Examples)  # our own masks and overlays


def _candidate(state: State, choices: Choices, journal: Journal, writer: FolderWriter) -> Candidate:
    row = journal.row(state.name)
    output_name = state.place.output_name or state.name
    if state.overlay and state.overlay != file_name(output_name, "overlay"):  # the photograph was renamed
        with journal.transaction():
            row |= writer.move_files(output_name, row)
            journal.put_row(state.name, state.stamp, row)
    extras = set()
    for extra, columns in EXTRAS.items():
        if not has_files(row, columns, journal.out):  # deleting optional files only empties their cells
            row |= dict.fromkeys(columns)
            journal.put_row(state.name, state.stamp, row)
        elif any(map(row.get, columns)):
            extras.add(extra)
    is_complete = state.has_row and state.errors <= PERMANENT and has_files(row, PICTURES, journal.out)
    return Candidate(state, choices.tasks_of(state), is_complete, extras)


def _row_holds(candidate: Candidate, asked: FolderSettings, file_is_dicom: bool) -> bool:
    """Whether the row has all that is asked for. Only a flag of this run asks a finished row for optional files."""
    state = candidate.state
    wanted = {extra for extra in EXTRAS if getattr(asked, extra)}
    if not file_is_dicom or MissingDicomTag.code in state.errors:
        wanted.discard("dicom")
    if "vessel" not in candidate.tasks:
        wanted.discard("segments")
    if not candidate.is_complete or (state.has_masks and wanted - candidate.extras):
        return False
    return bool(state.stamp and state.stamp.has_options(candidate.tasks))


def _is_dicom_file(file: Path) -> bool:
    with file.open("rb") as stream:
        return is_dicom(stream.read(DICOM_MARKER_END))


def _read(state: State, file: Path, tasks: dict[Task, TaskOptions]) -> tuple[bytes, Stamp]:
    status = file.stat()
    if status.st_size > MAX_FILE_BYTES:
        raise FileTooLarge
    content = file.read_bytes()
    stamp = Stamp(size=len(content), sha256=digest(content), mtime_ns=status.st_mtime_ns, tasks=tasks)
    if state.stamp and state.stamp.sha256 != stamp.sha256:
        raise refusal("unreadable_file", "The file changed during the run.")
    return content, stamp


def _job(candidate: Candidate, stamp: Stamp, choices: Choices) -> Job:
    """A photograph gets the folder's optional files, and keeps those that it has unless the run drops them."""
    assert stamp.sha256
    extras = {extra for extra in EXTRAS if getattr(choices.settings, extra)}
    extras |= candidate.extras - set(choices.asked.given(*EXTRAS))
    return Job(name=candidate.state.name, sha256=stamp.sha256, tasks=stamp.tasks, extras=extras)


def _segment(backend: Backend, choices: Choices, key: bytes, candidate: Candidate) -> Outcome:
    """Whatever is wrong with one photograph ends up in its row. `key` is the folder's key for pseudonyms."""
    state = candidate.state
    file = state.place.file
    assert file
    stamp = None
    patient = None
    try:
        file_is_dicom = state.is_verified and _is_dicom_file(file)
        row_holds = state.is_verified and _row_holds(candidate, choices.asked, file_is_dicom)
        if row_holds and not file_is_dicom:
            return Outcome(state, state.stamp, None)
        content, stamp = _read(state, file, candidate.tasks)
        patient = read_patient(content, key, choices.settings.patient_ids)
        if row_holds:
            return Outcome(state, state.stamp, None, patient)
        refuse_own_file(state.name, content)
        stamp = stamp.model_copy(update={"tasks": choices.runnable(candidate.tasks)})
        return Outcome(state, stamp, backend.segment(_job(candidate, stamp, choices), content), patient)
    except Exception as error:
        return Outcome(state, stamp, Output(failure(error)), patient)


def _why_replaced(old: Stamp | None, new: Stamp) -> str:
    if not old or old.is_outdated:
        return "an earlier release's result may not hold"
    if old.has_options(new.tasks):
        return "a file was missing"
    old_options, new_options = (next(iter(stamp.tasks.values())) for stamp in (old, new))
    if measuring_options(old_options) != measuring_options(new_options):
        return "the manifest gives another eye, pixel size or axial length"
    return "a model, its weights or an option has changed"


def _keeps_earlier_row(outcome: Outcome, is_temporary: bool) -> bool:
    """A result is never given up for an error that may pass, or for a file that could not be read."""
    state = outcome.state
    if outcome.output and outcome.output.files:
        return False
    if state.has_masks:
        return is_temporary or outcome.stamp is None
    return is_temporary and state.has_row and state.errors <= PERMANENT


def _store_result(journal: Journal, writer: FolderWriter, outcome: Outcome, output: Output) -> None:
    state = outcome.state
    old_row = journal.row(state.name)
    old_files: Row = old_row.get("old_files") or {column: old_row.get(column) for column in FILES}
    if state.has_masks:  # without this, a kill in between would leave the old numbers with the new pictures
        journal.put_row(state.name, outcome.stamp, failed([INTERRUPTED]) | {"old_files": old_files})
    with journal.transaction():
        row = output.row | writer.replace_files(state.place.output_name or state.name, old_files, output.files)
        if outcome.stamp:
            row["input_sha256"] = outcome.stamp.sha256
        journal.put_row(state.name, outcome.stamp, row)


def _store(journal: Journal, writer: FolderWriter, tally: Tally, outcome: Outcome) -> None:
    state = outcome.state
    output = outcome.output
    if outcome.patient:  # the tags say whose photograph this is, even if its file held another before
        successor_of = state.place.successor_of if state.place.has_line else None
        journal.update_place(state.name, patient=outcome.patient, successor_of=successor_of)
    errors = set(output.row.get("error", "").split()) if output else state.errors
    if OwnOutput.code in errors and not state.place.has_line:
        journal.update_place(state.name, listed=False)
        tally.skipped.add(repr(state.name))
    if output is None:
        return
    tally.attempted += 1
    temporary = errors - PERMANENT
    if temporary:
        tally.failed[min(temporary)] += 1
    if _keeps_earlier_row(outcome, bool(temporary)):
        tally.kept.add(repr(state.name))
        return
    if state.has_masks and outcome.stamp:
        tally.replaced[_why_replaced(state.stamp, outcome.stamp)] += 1
    _store_result(journal, writer, outcome, output)


def segment_all(backend: Backend, journal: Journal, writer: FolderWriter, choices: Choices) -> Tally:
    tally = Tally()
    candidates = (_candidate(state, choices, journal, writer) for state in journal.states() if state.in_run)
    work = partial(_segment, backend, choices, pseudonym_key(journal))
    store = partial(_store, journal, writer, tally)
    run_in_threads("Segmenting", candidates, journal.run_size(), work, store, lambda: backend.parallel)
    share_patient_ids(journal, choices.settings.patient_ids)
    return tally
