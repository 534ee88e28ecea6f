"""What a run needs from whatever does its work: this machine's workers, a server or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Protocol

from model_store.manifest import Task
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.records import Models
from retinaseg.cohort.changes.stored import Compared, StoredVisit, compare_stored
from retinaseg.cohort.jobs import Job, Output, segment_photograph
from retinaseg.result.result import Result


class Backend(Protocol):
    """A `Refusal` that it raises ends up in the photograph's row, and a `UsageError` ends the run."""

    @property
    def parallel(self) -> int:
        """How many jobs to have in flight now."""

    def models(self) -> Models: ...

    def segment(self, job: Job, content: bytes) -> Output: ...

    def compare(self, earlier: StoredVisit, later: StoredVisit) -> Compared: ...


class AnalysingBackend(ABC):
    """A backend that only analyses. Drawing and comparing need no network, and are done in the command's threads."""

    @abstractmethod
    def analyse(self, content: bytes, models: Mapping[Task, str | None], options: Options) -> Result: ...

    def segment(self, job: Job, content: bytes) -> Output:
        return segment_photograph(self.analyse, job, content)

    def compare(self, earlier: StoredVisit, later: StoredVisit) -> Compared:
        return compare_stored(earlier, later)
