"""Where a request's pixel work runs: in its own thread, or in one of the pixel workers.

Much of that work holds Python's interpreter lock, so one process can't keep a GPU busy, however many cores it has.
"""

import logging
import multiprocessing
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self, TypeVar

from model_store.errors import Refusal
from service.errors import WORKER_STOPPED, WorkerFailed
from service.metrics import Metrics
from service.workers.capacity import pixel_worker_count
from service.workers.pipe import Pipe
from service.workers.pixel_process import Finished, NeedsRoom, do_pixel_work
from service.workers.pool import Pool
from service.workers.progress import RequestProgress
from service.workers.segmenter import LocalHost, Segmenter, local_segmenter
from service.workers.shared_memory import SharedMemory

REQUESTS_AT_ONCE = 2  # requests that compute in one pixel worker, so that a small one can pass a large one
T = TypeVar("T")

log = logging.getLogger(__name__)


class PixelWorker:
    def __init__(self, memory: SharedMemory, module: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._control, theirs = socket.socketpair()
        self.process = context.Process(target=do_pixel_work, args=(theirs, memory, module), daemon=True)
        with theirs:
            self.process.start()
        self.requests = 0
        self.cores = threading.Semaphore(REQUESTS_AT_ONCE)
        self._idle_pipes: list[Pipe] = []
        self._lock = threading.Lock()

    @contextmanager
    def connected(self, timeout: float) -> Iterator[Pipe]:
        """A pipe to an idle thread of the worker, which may be silent for at most `timeout` seconds at a time.

        If the block fails, the worker is stopped before the error is passed on. Otherwise it could still write to the
        request's slot, and it would count as alive and get the next request.
        """
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            with self._lock:
                pipe = self._idle_pipes.pop() if self._idle_pipes else self._new_pipe()
            on_failure.callback(pipe.close)
            pipe.set_timeout(timeout)
            yield pipe
            on_failure.pop_all()
        self._idle_pipes.append(pipe)

    def _new_pipe(self) -> Pipe:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [b"."], [theirs.fileno()])
        return Pipe(ours)

    def stop(self) -> None:
        self.process.kill()
        with self._lock:
            self.process.join()
            self._control.close()
            while self._idle_pipes:
                self._idle_pipes.pop().close()


class PixelPool:
    """`module` is where the work is defined. A worker that has died is replaced when the next request comes."""

    def __init__(self, pool: Pool, metrics: Metrics, module: str) -> None:
        self._pool = pool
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
            with local_segmenter(self._pool, progress) as segmenter:
                return work(segmenter)
        with self._pool.slots.claim() as slot, self._least_busy() as worker:
            try:
                with worker.connected(self._pool.settings.request_timeout) as pipe:
                    pipe.send((work, slot.offset, progress))
                    outcome = _answer_questions(pipe, LocalHost(self._pool, progress, worker.cores))
            except (EOFError, OSError):
                raise WorkerFailed(WORKER_STOPPED) from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    @contextmanager
    def _least_busy(self) -> Iterator[PixelWorker]:
        with self._lock:
            for index, worker in enumerate(self._workers):
                if self._restarts and not worker.process.is_alive():
                    log.error("Pixel worker %d died or hung (exit code %s).", index, worker.process.exitcode)
                    self._restarts.inc()
                    worker.stop()
                    self._workers[index] = self._started(index)
            worker = min(self._workers, key=lambda worker: worker.requests)
            worker.requests += 1
        try:
            yield worker
        finally:
            with self._lock:
                worker.requests -= 1

    def _started(self, index: int) -> PixelWorker:
        worker = PixelWorker(self._pool.slots.memory, self._module)
        log.info("Pixel worker %d starts", index, extra={"fields": {"pixel_pid": worker.process.pid}})
        return worker


def _answer_questions(pipe: Pipe, host: LocalHost) -> Any:
    """Gives a pixel worker the room and the network passes that it asks for, and returns its work's outcome."""
    with ExitStack() as claims:
        while True:
            message, times = pipe.receive()
            host.progress.follow(times)
            if isinstance(message, Finished):
                return message.outcome
            answer: object
            try:
                if isinstance(message, NeedsRoom):
                    answer = claims.enter_context(host.room(message.pixels))
                else:
                    answer = host.infer(message)
            except Refusal as refusal:
                answer = refusal.with_traceback(None)
            pipe.send(answer)
