"""Pictures that wait for a worker. Admission bounds it: a request has at most one batch here."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field

from model_store.store import Checkpoint
from service.errors import ClientGone, WorkerFailed
from service.workers.messages import Outputs
from service.workers.progress import RequestProgress
from service.workers.shared_memory import Place


@dataclass(frozen=True, eq=False)
class Job:
    checkpoint: Checkpoint
    picture: Place
    channels: int | None
    progress: RequestProgress
    result: Future[tuple[Outputs, float, str]] = field(default_factory=Future)  # outputs, seconds, device

    def can_run_with(self, other: "Job") -> bool:
        return self.checkpoint is other.checkpoint and self.channels == other.channels


class JobQueue:
    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._jobs)

    def put(self, jobs: Iterable[Job]) -> None:
        with self._changed:
            self._jobs += jobs
            self._changed.notify_all()

    def take(self, limit: int, timeout: float) -> list[Job]:
        """The oldest request's picture, with the others that can run with it. It never waits for a batch to fill."""
        with self._changed:
            self._changed.wait_for(lambda: self._jobs, timeout)
            self.drop_abandoned()
            self._jobs.sort(key=lambda job: job.progress.started)
            batch = [job for job in self._jobs if job.can_run_with(self._jobs[0])][:limit]
            self._jobs = [job for job in self._jobs if job not in batch]
            return batch

    def drop_abandoned(self) -> None:
        with self._changed:
            for job in [job for job in self._jobs if job.progress.abandoned]:
                self._jobs.remove(job)
                job.result.set_exception(ClientGone("The client has gone."))

    def fail_all(self, reason: str) -> None:
        with self._changed:
            while self._jobs:
                self._jobs.pop().result.set_exception(WorkerFailed(reason))
