"""A few photographs at a time, so that decoding overlaps inference and memory stays flat. Only the caller writes."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from model_store.errors import Refusal, UnknownModel
from model_store.imaging.decoding.dicom import is_dicom
from model_store.manifest import Task
from retinaseg.cohort import format1
from retinaseg.cohort.archive import lacks_objects, make_objects
from retinaseg.cohort.backend import Backend
from retinaseg.cohort.files import Source
from retinaseg.cohort.journal import Journal, Place, Record, Row
from retinaseg.cohort.pictures import Pictures, draw_pictures, has_pictures, replace_pictures
from retinaseg.cohort.stamps import Order, Stamp, digest, wishes_of
from retinaseg.cohort.threads import as_finished
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, UsageError, refusal
from retinaseg.row import failed

# What lies in the photograph itself. After any other error, the next run tries it again.
LASTING = {"corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large"}
LASTING |= {"not_a_fundus", "disc_not_found", "missing_dicom_tag"}
INTERRUPTED = refusal("interrupted", "The run stopped while this photograph's pictures were written. Run it again.")


@dataclass(frozen=True)
class Job:
    source: Source
    place: Place
    orders: dict[Task, Order]
    record: Record | None  # what the journal has under its name


@dataclass(frozen=True)
class Outcome:
    job: Job
    stamp: Stamp | None
    row: Row | None  # None where the journal's still holds
    pictures: Pictures = field(default_factory=dict)


def _holds(record: Record, now: Stamp, content: bytes) -> bool:
    same = record.stamp and (record.stamp.sha256, record.stamp.orders) == (now.sha256, now.orders)
    return bool(same or format1.still_holds(record, now, content))


def _segment(worker: Backend, job: Job, reusable: bool, lacking: bool, dicom: bool) -> Outcome:
    """Whatever is wrong with one photograph ends up in its row."""
    stamp = None
    try:
        if (status := job.source.file.stat()).st_size > MAX_FILE_BYTES:
            raise FileTooLarge
        content = job.source.file.read_bytes()
        stamp = Stamp(size=len(content), sha256=digest(content), mtime_ns=status.st_mtime_ns, orders=job.orders)
        reusable = reusable and not (lacking and is_dicom(content))
        if reusable and job.record and _holds(job.record, stamp, content):
            return Outcome(job, stamp, None)
        models = {task: order.model for task, order in job.orders.items()}
        result = worker.analyse(content, models, wishes := wishes_of(job.orders.values()))
        refused, objects = make_objects(job.source, content, result, wishes.eye) if dicom else ({}, {})
        return Outcome(job, stamp, result.row() | refused, draw_pictures(job.source, result) | objects)
    except UnknownModel as error:
        raise UsageError(f"The run's model is no longer served. {error} The same command resumes the run.") from None
    except Refusal as error:
        return Outcome(job, stamp, failed([error]))
    except OSError as error:
        return Outcome(job, stamp, failed([refusal("unreadable_file", f"The file can't be read: {error.strerror}.")]))
    except UsageError:
        raise
    except Exception as error:
        return Outcome(job, stamp, failed([refusal("internal_error", f"{type(error).__name__}: {error}")]))


def _keep(outcome: Outcome, journal: Journal, out: Path) -> None:
    job, row, name = outcome.job, outcome.row, outcome.job.source.name
    stamp = outcome.stamp.model_dump_json() if outcome.stamp else None
    if row is None:
        if job.record and (job.record.stamp, job.record.place) == (outcome.stamp, job.place):
            return
        row = journal.row(name)
    else:
        if job.record:  # or a stop in between would leave the old row with the new pictures
            journal.put(name, stamp, failed([INTERRUPTED]))
        row = row | replace_pictures(job.source, outcome.pictures, out)
        row |= {"input_sha256": outcome.stamp.sha256} if outcome.stamp else {}
    with journal.transaction():
        journal.put(name, stamp, row)
        journal.put_place(name, job.place)


def segment_all(worker: Backend, jobs: Sequence[Job], journal: Journal, out: Path, dicom: bool = False) -> None:
    def looked_at() -> Iterator[tuple[Job, bool, bool]]:
        for job in jobs:
            record = job.record
            row = journal.row(record.name) if record else {}
            yield (
                job,
                bool(record and record.errors <= LASTING and has_pictures(row, out)),
                dicom and lacks_objects(row),
            )

    outcomes = as_finished(lambda looked: _segment(worker, *looked, dicom), looked_at(), worker.parallel)
    progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
    with progress, closing(outcomes):
        bar = progress.add_task("Segmenting", total=len(jobs))
        for outcome in outcomes:
            _keep(outcome, journal, out)
            progress.advance(bar)
