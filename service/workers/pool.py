"""All the workers, behind one queue, and the store that they serve."""

import logging
import os
import threading
from contextlib import suppress
from typing import Self

import numpy as np
import psutil

from model_store.errors import UnknownModel
from model_store.store import Checkpoint, Store
from retinaseg.result.options import TASKS
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers.messages import Orders, Outputs, Ready
from service.workers.queue import Job, JobQueue
from service.workers.supervisor import Supervisor
from service.workers.ticket import Ticket

STORE_POLL_SECONDS = 1
NO_WORKER = "No worker can start. Try again later; the server's log says why."

log = logging.getLogger(__name__)


def cores() -> int:
    """Those that this process may use, not counting hyperthreads."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


class Pool:
    def __init__(self, settings: Settings, devices: list[str], store: Store, metrics: Metrics) -> None:
        self.settings, self.store, self._metrics = settings, store, metrics
        self._queue, self._stopping = JobQueue(), threading.Event()
        self.precisions: dict[str, str] = {}  # by device, once its worker has started
        self.supervisors = [
            Supervisor(index, device, settings, self._queue, metrics, self._orders, self._started)
            for index, device in enumerate(devices)
        ]
        metrics.queue.set_function(lambda: len(self._queue))
        metrics.ready.set_function(lambda: self.ready)

    def __enter__(self) -> Self:
        for supervisor in self.supervisors:
            supervisor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for supervisor in self.supervisors:
            supervisor.stop()

    @property
    def ready(self) -> int:
        return sum(supervisor.ready for supervisor in self.supervisors)

    @property
    def hopeless(self) -> bool:
        """A request may wait for a worker that is starting, but not for one whose last start failed."""
        return self._stopping.is_set() or all(supervisor.failures for supervisor in self.supervisors)

    def infer(self, checkpoint: Checkpoint, picture: np.ndarray, ticket: Ticket) -> tuple[Outputs, float, str]:
        """The network's outputs, the picture's share of the batch's seconds, and the device."""
        job = Job(checkpoint, picture, ticket)
        self._queue.put(job)
        while True:
            if self.hopeless:
                self._queue.fail_all(NO_WORKER)
            if ticket.abandoned:
                self._queue.drop_abandoned()
            with suppress(TimeoutError):
                return job.result.result(0.25)

    def watch_store(self) -> None:
        threading.Thread(target=self._take_in_new_versions, name="store", daemon=True).start()

    def _take_in_new_versions(self) -> None:
        """A new version is served only once a worker has run it, so that a bad one fails no request."""
        while not self._stopping.wait(STORE_POLL_SECONDS):
            found = self.store.discover() if self.ready else []
            for checkpoint in sorted(found, key=lambda checkpoint: checkpoint.manifest.task != "locator"):
                try:
                    if checkpoint.manifest.locator:
                        self.store.paired(checkpoint)
                    self._try_out(checkpoint)
                except (WorkerFailed, UnknownModel) as error:
                    log.warning("Skipped checkpoint %s: %s", checkpoint.folder, error)
                else:
                    self.store.add([checkpoint])
                    self._open_series()
                    log.info("Serving %s", checkpoint.manifest.reference)

    def _try_out(self, checkpoint: Checkpoint) -> None:
        """Twice, since the first worker may die of something else."""
        blank = np.zeros((*checkpoint.manifest.input.shape, 3), np.uint8)
        try:
            self.infer(checkpoint, blank, Ticket())
        except WorkerFailed:
            self.infer(checkpoint, blank, Ticket())

    def _orders(self, supervisor: Supervisor) -> Orders:
        warm: list[Checkpoint] = []
        for task in TASKS:
            with suppress(UnknownModel):
                model = self.store.model(task)
                warm += model.locator, model.segmenter
        first_on_device = next(other for other in self.supervisors if other.device == supervisor.device)
        return Orders(
            device=supervisor.device,
            threads=max(1, (self.settings.threads or cores()) // len(self.supervisors)),
            max_batch=self.settings.max_batch,
            checkpoints=self.store.checkpoints,
            warm=tuple(warm),
            compare=self.settings.compare and supervisor is first_on_device and not supervisor.has_served,
            graphs=supervisor.graphs,
            precision=self.settings.precision,
            instant=self.settings.instant_networks,
        )

    def _started(self, orders: Orders, ready: Ready) -> None:
        self.precisions[orders.device] = ready.precision
        for index, reason in ready.unsound.items():
            log.warning("Skipped checkpoint %s", reason)
            self.store.remove(orders.checkpoints[index])
        for (architecture, size), seconds in ready.reference_seconds.items():
            self._metrics.reference.labels(architecture, size, orders.device).set(seconds)
        self._open_series()

    def _open_series(self) -> None:
        """A series that begins at 1 hides its first request from `rate`, so each begins at 0."""
        for checkpoint in self.store.checkpoints:
            for supervisor in self.supervisors:
                if checkpoint.manifest.task in TASKS:
                    self._metrics.inference_of(checkpoint.manifest, supervisor.device)
            if checkpoint.manifest.task == "disc-cup":
                self._metrics.model_cdr.labels(checkpoint.manifest.name)
