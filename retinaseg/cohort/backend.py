"""All that a run needs to know of whatever analyses for it."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from model_store.manifest import Task
from retinaseg.cohort.jobs import Made, Request
from retinaseg.options import Options
from retinaseg.result.records import Models
from retinaseg.result.result import Result


class Backend(Protocol):
    """It gives results, and the run draws their pictures."""

    parallel: int

    def models(self) -> Models: ...

    def analyse(self, content: bytes, models: Mapping[Task, str | None], options: Options) -> Result:
        """A `Refusal` ends up in the photograph's row, and a `UsageError` ends the run."""


@runtime_checkable
class Maker(Protocol):
    """It gives rows and pictures, so that all of the pixel work can be done elsewhere."""

    @property
    def parallel(self) -> int:
        """How many photographs to have in flight now."""

    def models(self) -> Models: ...

    def make(self, request: Request, content: bytes) -> Made:
        """Raises as `Backend.analyse` does."""
