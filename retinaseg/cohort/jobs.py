"""One photograph's bytes to its row and its files' contents. This touches no file, so it can run on any machine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from model_store.errors import Refusal, UnknownModel
from model_store.manifest import Task
from retinaseg.cohort.archive import make_objects
from retinaseg.cohort.folder.stamps import Order, options_of
from retinaseg.cohort.pictures import Pictures, draw_maps, draw_pictures
from retinaseg.errors import UsageError, refusal
from retinaseg.files.photographs import Source
from retinaseg.options import Options
from retinaseg.result.result import Result
from retinaseg.result.row import Row, failed

Analyse = Callable[[bytes, Mapping[Task, str | None], Options], Result]


class Request(BaseModel):
    name: str  # in the table
    sha256: str
    orders: dict[Task, Order]
    dicom: bool = False
    probabilities: bool = False


@dataclass(frozen=True)
class Made:
    row: Row
    pictures: Pictures = field(default_factory=dict)


def make(analyse: Analyse, request: Request, content: bytes) -> Made:
    source, options = Source(Path(request.name), request.name), options_of(request.orders.values())
    result = analyse(content, {task: order.model for task, order in request.orders.items()}, options)
    refused, objects = make_objects(source, content, result, options.eye) if request.dicom else ({}, {})
    maps = draw_maps(source, result) if request.probabilities else {}
    return Made(result.row() | refused, draw_pictures(source, result) | maps | objects)


def failure(error: Exception) -> Row:
    """The row of a photograph that raised this. Raises a `UsageError` for what ends the run."""
    if isinstance(error, UsageError):
        raise error
    if isinstance(error, UnknownModel):
        raise UsageError(f"The run's model is no longer served. {error} The same command resumes the run.") from None
    if isinstance(error, Refusal):
        return failed([error])
    if isinstance(error, OSError):
        return failed([refusal("unreadable_file", f"The file can't be read: {error.strerror}.")])
    return failed([refusal("internal_error", f"{type(error).__name__}: {error}")])
