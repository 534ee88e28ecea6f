"""One worker's keeper: a thread that starts its process, feeds it, and replaces it when it dies or hangs."""

import logging
import multiprocessing
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers import pipe
from service.workers.messages import Batch, Done, GraphsFailed, Orders, Ready
from service.workers.process import work
from service.workers.queue import Job, JobQueue

START_SECONDS = 300
LONGEST_BACK_OFF = 30

log = logging.getLogger(__name__)


class _CaptureFailed(Exception):
    pass


class Supervisor(threading.Thread):
    """`failures` counts the starts in a row that failed. `graphs` holds until a worker fails to capture one."""

    def __init__(
        self,
        index: int,
        device: str,
        settings: Settings,
        queue: JobQueue,
        metrics: Metrics,
        orders: Callable[["Supervisor"], Orders],
        started: Callable[[Orders, Ready], None],
    ) -> None:
        super().__init__(name=f"supervisor-{index}", daemon=True)
        self.index, self.device, self.failures, self.has_served = index, device, 0, False
        self.graphs = True
        self._settings, self._queue, self._metrics = settings, queue, metrics
        self._orders, self._on_start = orders, started
        self._process: BaseProcess | None = None
        self._warm, self._stopping = False, threading.Event()
        metrics.restarts.labels(device)
        metrics.batch.labels(device)

    @property
    def ready(self) -> bool:
        return self._warm

    def stop(self) -> None:
        self._stopping.set()
        if self._process:
            self._process.kill()
        self.join()

    def run(self) -> None:
        while not self._stopping.is_set():
            ending = self._one_life()
            if self._stopping.is_set():
                return
            pause = min(2 ** (self.failures - 1), LONGEST_BACK_OFF) if self.failures else 0
            log.error("Worker %d on %s %s. The next starts in %d s.", self.index, self.device, ending, pause)
            self._metrics.restarts.labels(self.device).inc()
            self._stopping.wait(pause)

    def _one_life(self) -> str:
        context, orders = multiprocessing.get_context("spawn"), self._orders(self)
        ours, theirs = context.Pipe()
        process = context.Process(target=work, args=(theirs, orders), daemon=True)
        try:
            with theirs:
                process.start()
            self._process = process
            if not self._stopping.is_set():
                with _killed_after(START_SECONDS, process):
                    ready: Ready = _receive(ours)
                self._on_start(orders, ready)
                self._note_memory(ready.gpu_bytes)
                self._warm, self.has_served, self.failures = True, True, 0
                fields = {"device": self.device, "pid": process.pid}
                log.info("Worker %d is ready", self.index, extra={"fields": fields})
            while process.is_alive() and not self._stopping.is_set():
                if jobs := self._queue.take(self._settings.max_batch, 0.1):
                    self._serve(jobs, ours, process)
        except _CaptureFailed as error:
            self.graphs = False
            return f"could not capture a CUDA graph, and will run without graphs ({error})"
        except (EOFError, OSError):
            pass
        finally:
            was_warm, self._warm = self._warm, False
            self.failures += not was_warm and self.graphs == orders.graphs
            ours.close()
            if process.pid:
                process.kill()
                process.join()
        return f"{'died or hung' if was_warm else 'could not start'} (exit code {process.exitcode})"

    def _serve(self, jobs: list[Job], connection: Connection, process: BaseProcess) -> None:
        try:
            with _killed_after(self._settings.worker_timeout, process):
                pipe.send(connection, Batch(jobs[0].checkpoint, [job.picture for job in jobs]))
                done: Done = _receive(connection)
        except _CaptureFailed:
            for job in jobs:
                self._queue.put(job)
            raise
        except (EOFError, OSError):
            for job in jobs:
                job.result.set_exception(WorkerFailed("The worker stopped, and is being replaced. Try again."))
            raise
        self._metrics.batch.labels(self.device).observe(len(jobs))
        self._note_memory(done.gpu_bytes)
        for job, result in zip(jobs, done.results, strict=True):
            if isinstance(result, str):
                log.error("%s failed on a picture: %s", job.checkpoint.manifest.reference, result)
                job.result.set_exception(WorkerFailed("The network failed on this picture. The server's log says why."))
            else:
                job.result.set_result((result, done.seconds / len(jobs), self.device))

    def _note_memory(self, gpu_bytes: int | None) -> None:
        if gpu_bytes is not None:
            self._metrics.gpu_memory.labels(self.device, self.index).set(gpu_bytes)


def _receive(connection: Connection) -> Any:
    if isinstance(message := pipe.receive(connection), GraphsFailed):
        raise _CaptureFailed(message.reason)
    return message


@contextmanager
def _killed_after(seconds: float, process: BaseProcess) -> Iterator[None]:
    """A hung worker blocks sending as well as receiving. Its death ends both."""
    watchdog = threading.Timer(seconds, process.kill)
    watchdog.daemon = True
    watchdog.start()
    try:
        yield
    finally:
        watchdog.cancel()
