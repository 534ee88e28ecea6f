"""All that a run needs to know of whatever analyses for it."""

from collections.abc import Mapping
from typing import Protocol

from model_store.manifest import Task
from retinaseg.options import Wishes
from retinaseg.records import Models
from retinaseg.results import Result


class Backend(Protocol):
    parallel: int

    def models(self) -> Models: ...

    def analyse(self, content: bytes, models: Mapping[Task, str | None], wishes: Wishes) -> Result:
        """A `Refusal` ends up in the photograph's row, and a `UsageError` ends the run."""
