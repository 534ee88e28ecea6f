"""A few photographs at a time, so that decoding overlaps inference and memory stays flat. Only the caller writes."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from model_store.errors import Refusal, UnknownModel
from model_store.manifest import Task
from service.cohort import format1
from service.cohort.answers import Backend, refusal
from service.cohort.files import Source
from service.cohort.journal import Journal, Place, Record, Row
from service.cohort.pictures import Pictures, draw_pictures, has_pictures, replace_pictures
from service.cohort.rows import failed, flatten
from service.cohort.stamps import Order, Stamp, digest
from service.cohort.threads import as_finished
from service.errors import FileTooLarge, UsageError
from service.settings import MAX_FILE_BYTES

# What lies in the photograph itself. After any other error, the next run tries it again.
LASTING = {"corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large"}
LASTING |= {"not_a_fundus", "disc_not_found"}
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


def _segment(worker: Backend, job: Job, reusable: bool) -> Outcome:
    """Whatever is wrong with one photograph ends up in its row."""
    stamp = None
    try:
        if (status := job.source.file.stat()).st_size > MAX_FILE_BYTES:
            raise FileTooLarge
        content = job.source.file.read_bytes()
        stamp = Stamp(size=len(content), sha256=digest(content), mtime_ns=status.st_mtime_ns, orders=job.orders)
        if reusable and job.record and _holds(job.record, stamp, content):
            return Outcome(job, stamp, None)
        answers, pixels = worker.segment(content, {task: order.options(task) for task, order in job.orders.items()})
        for answer in answers.values():
            if isinstance(answer, Refusal) and answer.code == UnknownModel.code:
                raise UsageError(f"The run's model is no longer served. {answer} The same command resumes the run.")
        return Outcome(job, stamp, flatten(answers), draw_pictures(job.source, answers, pixels))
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
    with journal.transaction():
        journal.put(name, stamp, row)
        journal.put_place(name, job.place)


def segment_all(worker: Backend, jobs: Sequence[Job], journal: Journal, out: Path) -> None:
    def looked_at() -> Iterator[tuple[Job, bool]]:
        for job in jobs:
            record = job.record
            yield job, bool(record and record.errors <= LASTING and has_pictures(journal.row(record.name), out))

    outcomes = as_finished(lambda pair: _segment(worker, *pair), looked_at(), worker.parallel)
    progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
    with progress, closing(outcomes):
        bar = progress.add_task("Segmenting", total=len(jobs))
        for outcome in outcomes:
            _keep(outcome, journal, out)
            progress.advance(bar)
