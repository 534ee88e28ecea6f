"""Turns one photograph's bytes into its row and its files' contents. No file is touched, so any machine can do it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from model_store.errors import Refusal, UnknownModel
from model_store.imaging.decoding.dicom import is_dicom
from model_store.manifest import Task
from retinaseg import dicom
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.row import Row, failed
from retinaseg.cohort.folder.files import EXTRAS
from retinaseg.cohort.folder.stamps import TaskOptions
from retinaseg.cohort.outputs.parquet import segments_file
from retinaseg.cohort.own_outputs import refuse_own_pixels
from retinaseg.cohort.pictures import draw_pictures, draw_probabilities
from retinaseg.errors import MissingExtra, UsageError, refusal
from retinaseg.result.result import Result
from retinaseg.screening.marks import pixels_digest

Analyse = Callable[[bytes, Mapping[Task, str | None], Options], Result]


class Job(BaseModel):
    name: str  # in the table
    sha256: str
    tasks: dict[Task, TaskOptions]
    extras: set[str] = set()  # keys of `EXTRAS`

    def options(self) -> Options:
        """One request serves all of a photograph's tasks, so an option holds if any of them has it."""
        asked = (
            task.model_dump(include=set(Options.model_fields), exclude_defaults=True) for task in self.tasks.values()
        )
        return Options(**{name: value for fields in asked for name, value in fields.items()})


@dataclass(frozen=True)
class Output:
    row: Row
    files: dict[str, bytes] = field(default_factory=dict)  # by column


def _extra_files(extra: str, result: Result, content: bytes, options: Options) -> dict[str, bytes]:
    if extra == "probabilities":
        return draw_probabilities(result)
    if extra == "segments":
        return {"segments_file": segments_file(result.segments())} if result.vessel else {}
    if not is_dicom(content):
        return {}
    objects = (dicom.encoded(form, result, content, options.eye) for form in dicom.FORMATS)
    return dict(zip(EXTRAS["dicom"], objects, strict=True))


def segment_photograph(analyse: Analyse, job: Job, content: bytes) -> Output:
    options = job.options()
    result = analyse(content, {task: asked.model for task, asked in job.tasks.items()}, options)
    refuse_own_pixels(job.name, result.pixels)
    files = draw_pictures(result)
    errors = list(result.errors.values())
    for extra in sorted(job.extras):
        try:
            files |= _extra_files(extra, result, content, options)
        except MissingExtra:
            raise
        except Exception as error:  # an optional file's fault must not cost the row its measurements
            errors.append(error if isinstance(error, Refusal) else refusal(f"{extra}_failed", str(error)))
    return Output(result.row() | failed(errors) | {"pixels_digest": pixels_digest(result.pixels)}, files)


def failure(error: Exception) -> Row:
    """The row of a photograph that raised this error. An error that must end the run is raised as a `UsageError`."""
    if isinstance(error, UsageError):
        raise error
    if isinstance(error, UnknownModel):
        raise UsageError(f"The run's model is no longer served. {error} The same command resumes the run.") from None
    if isinstance(error, Refusal):
        return failed([error])
    if isinstance(error, OSError):
        return failed([refusal("unreadable_file", f"The file can't be read: {error.strerror}.")])
    return failed([refusal("internal_error", f"{type(error).__name__}: {error}")])
