"""All the workers, behind one queue, with the store that they serve and the limits that their requests share."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from model_store.errors import UnknownModel
from model_store.store import Checkpoint, Store
from retinaseg.catalogue.options import TASKS
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers.capacity import Budget, SizeClassSemaphore, core_count, megapixels_decoded
from service.workers.messages import Batch, Inferred, Ready, WorkerConfig, engine_key
from service.workers.progress import RequestProgress
from service.workers.queue import Job, JobQueue
from service.workers.shared_memory import Slots
from service.workers.supervisor import Supervisor

MEGAPIXEL = 1_000_000
STORE_POLL_SECONDS = 1
NO_WORKER = "No worker can start. Try again later; the server's log says why."

log = logging.getLogger(__name__)


class Pool:
    """`threads` is for each worker. By default, the workers divide the cores among them."""

    def __init__(
        self, settings: Settings, devices: list[str], store: Store, metrics: Metrics, threads: int | None = None
    ) -> None:
        self.settings = settings
        self.store = store
        cores = core_count(settings)
        self.cores = threading.Semaphore(cores)  # for pixel work in this process
        self.pixels_in_flight = Budget(settings.max_megapixels_in_flight * MEGAPIXEL, "pixels")
        self.pixels_decoded = SizeClassSemaphore(megapixels_decoded(settings) * MEGAPIXEL)
        self.slots = Slots(settings.max_queue, kept=3 * cores)
        self._threads = threads or max(1, cores // len(devices))
        self._metrics = metrics
        self._queue = JobQueue()
        self._stopping = threading.Event()
        self._changing_store = threading.Lock()
        self.precisions: dict[str, str] = {}  # by device, once its worker has started
        self.supervisors = [
            Supervisor(
                index, device, settings, self._queue, self.slots.memory, metrics, self._configure, self._on_start
            )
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
        """Whether every worker's last start failed. A request waits for a starting worker, but not for these."""
        return self._stopping.is_set() or all(supervisor.failures for supervisor in self.supervisors)

    def infer(self, batch: Batch, progress: RequestProgress) -> Inferred:
        """Even if one picture fails, it waits for all, so that no worker writes to the request's slot afterwards."""
        jobs = [Job(batch.checkpoint, picture, batch.channels, progress) for picture in batch.pictures]
        self._queue.put(jobs)
        for job in jobs:
            self._wait_for(job)
        outputs, seconds, devices = zip(*(job.result.result() for job in jobs), strict=True)
        return Inferred(list(outputs), sum(seconds), devices[0], self.precisions[devices[0]])

    def _wait_for(self, job: Job) -> None:
        while not job.result.done():
            if self.hopeless:
                self._queue.fail_all(NO_WORKER)
            if job.progress.abandoned:
                self._queue.drop_abandoned()
            with suppress(TimeoutError):
                job.result.exception(0.25)

    def watch_store(self) -> None:
        """Removals have a thread of their own, so that a rollback never waits for a rollout."""
        self.store.record_versions()
        for step in (self._roll_out_new_versions, self._drop_removed_versions):
            threading.Thread(target=self._repeat, args=(step,), name="store", daemon=True).start()

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._stopping.wait(STORE_POLL_SECONDS):
            try:
                step()
            except OSError as error:
                log.warning("The store can't be read: %s", error)

    def _drop_removed_versions(self) -> None:
        with self._changing_store:
            removed = self.store.drop_removed()
        for checkpoint in removed:
            log.info("No longer serving %s", checkpoint.manifest.reference)

    def _roll_out_new_versions(self) -> None:
        """A new version is served only once every worker has run it, so that a bad one fails no request."""
        if not self.ready:
            return
        with self._changing_store:
            found = self.store.discover()
        for checkpoint in sorted(found, key=lambda checkpoint: checkpoint.manifest.task != "locator"):
            try:
                self._roll_out(checkpoint)
            except (WorkerFailed, UnknownModel) as error:
                log.warning("Skipped checkpoint %s: %s", checkpoint.folder, error)

    def _roll_out(self, checkpoint: Checkpoint) -> None:
        needed: tuple[Checkpoint, ...] = (checkpoint,)
        if checkpoint.manifest.locator:
            needed += (self.store.paired(checkpoint).locator,)
        # One worker at a time, which bounds the extra memory. One that isn't ready loads the checkpoint on first use.
        ready = [supervisor for supervisor in self.supervisors if supervisor.ready]
        for supervisor in ready or self.supervisors[:1]:
            supervisor.roll_out(needed)
        with self._changing_store:
            if not checkpoint.folder.exists():
                raise UnknownModel("it was removed while it was being loaded")
            if checkpoint.manifest.locator:
                self.store.paired(checkpoint)  # raises if the locator was removed meanwhile
            self._open_series(checkpoint)
            self.store.add([checkpoint])
            self.store.record_versions()
        log.info("Serving %s", checkpoint.manifest.reference)

    def _configure(self, supervisor: Supervisor) -> WorkerConfig:
        """A worker warms up the defaults, and whatever the worker that it takes over from has warm.

        It also loads the user's other checkpoints, to find those that can't run. Shipped ones load on first use.
        """
        serving = supervisor.worker
        already_warm = serving.warm if serving else frozenset()
        warm = [checkpoint for checkpoint in self.store.checkpoints if engine_key(checkpoint) in already_warm]
        for task in TASKS:
            with suppress(UnknownModel):
                model = self.store.model(task)
                warm += [model.locator, model.segmenter]
        own = [checkpoint for checkpoint in self.store.checkpoints if not checkpoint.is_shipped]
        first_on_device = next(other for other in self.supervisors if other.device == supervisor.device)
        return WorkerConfig(
            device=supervisor.device,
            threads=self._threads,
            max_batch=self.settings.max_batch,
            checkpoints=tuple(dict.fromkeys([*warm, *own])),
            warm=tuple(warm),
            compare=self.settings.compare and supervisor is first_on_device and not supervisor.has_served,
            graphs=supervisor.graphs,
            precision=self.settings.precision,
        )

    def _on_start(self, config: WorkerConfig, ready: Ready) -> None:
        self.precisions[config.device] = ready.precision
        for index, reason in ready.unsound.items():
            log.warning("Skipped checkpoint %s", reason)
            with self._changing_store:
                self.store.remove(config.checkpoints[index])
        for (architecture, size), seconds in ready.reference_seconds.items():
            self._metrics.reference.labels(architecture, size, config.device).set(seconds)
        for checkpoint in self.store.checkpoints:
            self._open_series(checkpoint)

    def _open_series(self, checkpoint: Checkpoint) -> None:
        """A series that begins at 1 hides its first request from `rate`, so each begins at 0."""
        manifest = checkpoint.manifest
        if manifest.task in TASKS:
            for supervisor in self.supervisors:
                self._metrics.inference_of(manifest, supervisor.device)
        if manifest.task == "disc-cup":
            self._metrics.cdr_of(manifest)
