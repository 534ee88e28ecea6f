"""Where a request's pixel work runs: in its own thread, or in one of the pixel workers.

Much of that work holds Python's interpreter lock, so one process can't keep a GPU busy, however many cores it has.
"""

import logging
import math
import multiprocessing
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from typing import Any, Self, TypeVar

from model_store.errors import Refusal
from model_store.store import Checkpoint
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers import pipe
from service.workers.pixel_process import Finished, NeedsRoom, do_pixel_work
from service.workers.pool import Pool, cores
from service.workers.progress import RequestProgress
from service.workers.segmenter import LocalSegmenter, Resources, Segmenter

MOST_FOR_EACH_GPU = 8  # at most, by default: a container sees all of its host's cores, and each worker takes memory
REQUESTS_AT_ONCE = 2  # requests that compute in one pixel worker, so that a small one can pass a large one
EXIT_SECONDS = 2  # seconds at most between a killed worker's last connection closing and its end
T = TypeVar("T")

log = logging.getLogger(__name__)


def pixel_worker_count(settings: Settings, devices: list[str]) -> int:
    """On a CPU the networks take most of the time, so pixel workers would only cost memory."""
    if settings.pixel_workers is not None:
        return settings.pixel_workers
    return min(settings.threads or cores(), MOST_FOR_EACH_GPU * len(set(devices) - {"cpu"}))


class PixelWorker:
    def __init__(self, module: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._control, theirs = context.Pipe()
        self.process = context.Process(target=do_pixel_work, args=(theirs, module), daemon=True)
        with theirs:
            self.process.start()
        self.requests = 0
        self.cores = threading.Semaphore(REQUESTS_AT_ONCE)
        self._handing_over = threading.Lock()

    @contextmanager
    def connected(self, timeout: float) -> Iterator[Connection]:
        """A new connection, to a new thread of the worker. A worker that is silent for so many seconds is killed."""
        ours, theirs = socket.socketpair()
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", math.ceil(timeout), 0))
        with Connection(ours.detach()) as connection:
            with theirs, self._handing_over:
                send_handle(self._control, theirs.fileno(), self.process.pid)
            try:
                yield connection
            except BlockingIOError:
                self.process.kill()
                raise

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


class PixelPool:
    """`module` is where the work is defined. A worker that has died is replaced when the next request comes."""

    def __init__(self, pool: Pool, metrics: Metrics, module: str) -> None:
        self._pool = pool
        self._resources = Resources(pool)
        self._module = module
        self._count = pixel_worker_count(pool.settings, [supervisor.device for supervisor in pool.supervisors])
        self._restarts = metrics.restarts.labels("pixels") if self._count else None
        self._workers: list[PixelWorker] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._workers = [self._started(index) for index in range(self._count)]
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            while self._workers:
                self._workers.pop().stop()

    def run(self, work: Callable[[Segmenter], T], progress: RequestProgress) -> T:
        """Blocks until `work` is done. Both it and what it returns must pickle."""
        if not self._workers:
            return work(LocalSegmenter(self._resources, progress))
        with self._least_busy() as worker:
            try:
                with worker.connected(self._pool.settings.request_timeout) as connection:
                    pipe.send(connection, (work, progress))
                    outcome = self._answer_requests(worker, connection, progress)
            except (EOFError, OSError):
                worker.process.join(
                    EXIT_SECONDS
                )  # until it has ended, it would count as alive and get the next request
                raise WorkerFailed("The worker stopped, and is being replaced. Try again.") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _answer_requests(self, worker: PixelWorker, connection: Connection, progress: RequestProgress) -> Any:
        """Gives the pixel worker the memory and the network passes that it asks for, and returns its outcome."""
        segmenter = LocalSegmenter(self._resources, progress, worker.cores)
        with ExitStack() as claims:
            while True:
                message, theirs = pipe.receive(connection)
                progress.follow(theirs)
                if isinstance(message, Finished):
                    return message.outcome
                answer: object
                try:
                    if isinstance(message, NeedsRoom):
                        answer = claims.enter_context(segmenter.room(message.pixels))
                    else:
                        answer = segmenter(self._in_store(message.checkpoint), message.picture)
                except Refusal as refusal:
                    answer = refusal.with_traceback(None)
                pipe.send(connection, (answer, progress))
                del message, answer

    def _in_store(self, copy: Checkpoint) -> Checkpoint:
        """The store's own object for a checkpoint that was pickled, because pictures are batched by that object."""
        same = (c for c in self._pool.store.checkpoints if c.manifest.sha256 == copy.manifest.sha256)
        return next((checkpoint for checkpoint in same if checkpoint.folder == copy.folder), copy)

    @contextmanager
    def _least_busy(self) -> Iterator[PixelWorker]:
        with self._lock:
            for index, worker in enumerate(self._workers):
                if self._restarts and not worker.process.is_alive():
                    log.error("Pixel worker %d died or hung (exit code %s).", index, worker.process.exitcode)
                    self._restarts.inc()
                    self._workers[index] = self._started(index)
            worker = min(self._workers, key=lambda worker: worker.requests)
            worker.requests += 1
        try:
            yield worker
        finally:
            with self._lock:
                worker.requests -= 1

    def _started(self, index: int) -> PixelWorker:
        worker = PixelWorker(self._module)
        log.info("Pixel worker %d starts", index, extra={"fields": {"pixel_pid": worker.process.pid}})
        return worker
