"""Pictures that wait for a worker. Admission bounds it: a request has at most one picture here."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from model_store.store import Checkpoint
from service.errors import ClientGone, WorkerFailed
from service.workers.messages import Outputs
from service.workers.progress import RequestProgress


@dataclass(frozen=True, eq=False)
class Job:
    checkpoint: Checkpoint
    picture: np.ndarray
    progress: RequestProgress
    result: Future[tuple[Outputs, float, str]] = field(default_factory=Future)  # outputs, seconds, device


class JobQueue:
    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._jobs)

    def put(self, job: Job) -> None:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()

    def take(self, limit: int, timeout: float) -> list[Job]:
        """The oldest request's picture, with the others for its checkpoint. It never waits for a batch to fill."""
        with self._changed:
            self._changed.wait_for(lambda: self._jobs, timeout)
            self.drop_abandoned()
            self._jobs.sort(key=lambda job: job.progress.started)
            batch = [job for job in self._jobs if job.checkpoint is self._jobs[0].checkpoint][:limit]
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
