"""A few photographs at a time, so that decoding overlaps inference and memory stays flat. Only the caller writes."""

from collections.abc import Callable, Iterable, Sized
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from model_store.imaging.decoding.dicom import is_dicom
from model_store.manifest import Task
from retinaseg.cohort.archive import lacks_objects
from retinaseg.cohort.backend import Backend, Maker
from retinaseg.cohort.folder import upgrades
from retinaseg.cohort.folder.journal import Journal, Place, Record
from retinaseg.cohort.folder.stamps import Order, Stamp, digest
from retinaseg.cohort.jobs import Made, Request, failure, make
from retinaseg.cohort.pictures import MAP_COLUMNS, OBJECT_COLUMNS, Pictures, has_maps, has_pictures, replace_pictures
from retinaseg.cohort.threads import as_finished
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, refusal
from retinaseg.files.photographs import Source
from retinaseg.result.row import Row, failed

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


@dataclass(frozen=True)
class Kept:
    """What the result folder has of a photograph."""

    whole: bool = False  # a row that another try would not better, with its pictures
    lacks_objects: bool = False
    lacks_maps: bool = False
    objects: bool = False
    maps: bool = False


def _kept(record: Record | None, journal: Journal, out: Path) -> Kept:
    if not record:
        return Kept()
    row = journal.row(record.name)
    if not (maps := has_maps(row, out)) and any(map(row.get, MAP_COLUMNS)):  # deleting them costs no new analysis
        stamp = record.stamp.model_dump_json() if record.stamp else None
        journal.put(record.name, stamp, row | dict.fromkeys(MAP_COLUMNS))
    whole = record.errors <= LASTING and has_pictures(row, out)
    return Kept(whole, lacks_objects(row), record.pictured and not maps, any(map(row.get, OBJECT_COLUMNS)), maps)


def _holds(record: Record, now: Stamp, content: bytes) -> bool:
    same = record.stamp and (record.stamp.sha256, record.stamp.orders) == (now.sha256, now.orders)
    return bool(same or upgrades.still_holds(record, now, content))


def _segment(maker: Callable[[Request, bytes], Made], job: Job, kept: Kept, dicom: bool, maps: bool) -> Outcome:
    """Whatever is wrong with one photograph ends up in its row."""
    stamp = None
    try:
        if (status := job.source.file.stat()).st_size > MAX_FILE_BYTES:
            raise FileTooLarge
        content = job.source.file.read_bytes()
        sha256 = digest(content)
        stamp = Stamp(size=len(content), sha256=sha256, mtime_ns=status.st_mtime_ns, orders=job.orders)
        if kept.whole and job.record and _holds(job.record, stamp, content):
            if not ((dicom and kept.lacks_objects and is_dicom(content)) or (maps and kept.lacks_maps)):
                return Outcome(job, stamp, None)
            dicom, maps = dicom or kept.objects, maps or kept.maps  # adding the one doesn't take the other away
        request = Request(name=job.source.name, sha256=sha256, orders=job.orders, dicom=dicom, probabilities=maps)
        made = maker(request, content)
        return Outcome(job, stamp, made.row, made.pictures)
    except Exception as error:
        return Outcome(job, stamp, failure(error))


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


def segment_all(
    worker: Backend | Maker,
    jobs: Iterable[Job],
    journal: Journal,
    out: Path,
    dicom: bool = False,
    probabilities: bool = False,
    total: int | None = None,
) -> None:
    """`total` is the number of jobs that come one by one."""
    maker = worker.make if isinstance(worker, Maker) else partial(make, worker.analyse)
    looked_at = ((job, _kept(job.record, journal, out)) for job in jobs)
    outcomes = as_finished(lambda one: _segment(maker, *one, dicom, probabilities), looked_at, lambda: worker.parallel)
    progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
    with progress, closing(outcomes):
        bar = progress.add_task("Segmenting", total=len(jobs) if isinstance(jobs, Sized) else total)
        for outcome in outcomes:
            _keep(outcome, journal, out)
            progress.advance(bar)
