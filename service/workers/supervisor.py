"""A thread for each worker that starts its process, feeds it batches, and replaces it when it dies or hangs.

A new checkpoint is rolled out by starting a second process, the standby, beside the one that serves. The standby takes
over between two batches once it is warm. So no request waits for the loading, and a checkpoint that crashes or hangs
its process fails no request.
"""

import logging
import multiprocessing
import threading
from collections.abc import Callable
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from model_store.store import Checkpoint
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers import pipe
from service.workers.messages import Batch, Done, GraphsFailed, Ready, WarmUp, WorkerConfig, engine_key
from service.workers.process import work
from service.workers.queue import Job, JobQueue

LOAD_SECONDS = 300  # for a worker to start, or to load and warm up one checkpoint
LONGEST_BACK_OFF = 30

log = logging.getLogger(__name__)


class _CaptureFailed(Exception):
    pass


class Worker:
    """The server's end of one worker process. A call raises `EOFError` or `OSError` if the process dies or hangs."""

    def __init__(self, config: WorkerConfig) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(theirs, config), daemon=True)
        self.warm = frozenset(map(engine_key, config.warm))
        with theirs:
            self.process.start()

    def wait_until_ready(self) -> Ready:
        return self._ask(None, LOAD_SECONDS)

    def run(self, batch: Batch, seconds: float) -> Done:
        """A checkpoint's first use warms it up, and that time doesn't count towards the batch's `seconds`."""
        key = engine_key(batch.checkpoint)
        if key not in self.warm:
            reason = self._ask(WarmUp(batch.checkpoint), LOAD_SECONDS)
            if reason:
                return Done([reason] * len(batch.pictures), 0, None)
            self.warm |= {key}
        return self._ask(batch, seconds)

    def stop(self) -> None:
        self._connection.close()
        self.process.kill()
        self.process.join()

    def _ask(self, message: Batch | WarmUp | None, seconds: float) -> Any:
        """A hung worker blocks sending as well as receiving, so a timer kills it, which ends both."""
        watchdog = threading.Timer(seconds, self.process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            if message:
                pipe.send(self._connection, message)
            reply = pipe.receive(self._connection)
        finally:
            watchdog.cancel()
        if isinstance(reply, GraphsFailed):
            raise _CaptureFailed(reply.reason)
        return reply


class Supervisor(threading.Thread):
    def __init__(
        self,
        index: int,
        device: str,
        settings: Settings,
        queue: JobQueue,
        metrics: Metrics,
        configure: Callable[["Supervisor"], WorkerConfig],
        on_start: Callable[[WorkerConfig, Ready], None],
    ) -> None:
        super().__init__(name=f"supervisor-{index}", daemon=True)
        self.index = index
        self.device = device
        self.worker: Worker | None = None
        self.ready = False
        self.has_served = False
        self.failures = 0  # starts in a row that failed
        self.graphs = True  # until a worker fails to capture a CUDA graph
        self._settings = settings
        self._queue = queue
        self._metrics = metrics
        self._configure = configure
        self._on_start = on_start
        self._standby: Worker | None = None
        self._warm_standbys: SimpleQueue[Worker] = SimpleQueue()
        self._stopping = threading.Event()
        metrics.restarts.labels(device)
        metrics.batch.labels(device)

    def stop(self) -> None:
        self._stopping.set()
        for worker in (self.worker, self._standby):
            if worker:
                worker.process.kill()
        self.join()

    def run(self) -> None:
        while not self._stopping.is_set():
            ending = self._serve_until_failure()
            if self._stopping.is_set():
                return
            pause = min(2 ** (self.failures - 1), LONGEST_BACK_OFF) if self.failures else 0
            log.error("Worker %d on %s %s. The next starts in %d s.", self.index, self.device, ending, pause)
            self._metrics.restarts.labels(self.device).inc()
            self._stopping.wait(pause)

    def roll_out(self, new: tuple[Checkpoint, ...]) -> None:
        """Blocks until a standby has warmed up the new checkpoints, and lets it take over. Raises `WorkerFailed`."""
        try:
            standby = self._start_standby(new)
        except (EOFError, OSError, _CaptureFailed):
            try:  # once more, since the first may have died of something else
                standby = self._start_standby(new)
            except (EOFError, OSError, _CaptureFailed):
                raise WorkerFailed("a worker died or hung while it loaded this checkpoint") from None
        self._warm_standbys.put(standby)

    def _start_standby(self, new: tuple[Checkpoint, ...]) -> Worker:
        """Starts a second worker that also has the `new` checkpoints. Raises `WorkerFailed` if one fails to load."""
        if self._stopping.is_set():
            raise WorkerFailed("the server is stopping")
        config = self._configure(self)
        checkpoints = tuple(dict.fromkeys((*config.checkpoints, *new)))
        config = replace(config, checkpoints=checkpoints, warm=(*config.warm, *new), compare=False, standby=True)
        standby = Worker(config)
        self._standby = standby
        try:
            unsound = standby.wait_until_ready().unsound
            for index, reason in unsound.items():
                if checkpoints[index] in new:
                    raise WorkerFailed(reason.removeprefix(f"{checkpoints[index].folder}: "))
        except Exception as error:
            if isinstance(error, _CaptureFailed):
                self.graphs = False
            standby.stop()
            raise
        standby.warm -= {engine_key(checkpoints[index]) for index in unsound}
        return standby

    def _serve_until_failure(self) -> str:
        """Starts a worker and feeds it. Returns what became of it, for the log."""
        config = self._configure(self)
        try:
            worker = self._start(config)
            while worker.process.is_alive() and not self._stopping.is_set():
                jobs = self._queue.take(self._settings.max_batch, 0.1)
                while not self._warm_standbys.empty():
                    worker.stop()
                    worker = self._warm_standbys.get()
                    self._put_in_service(worker)
                if jobs:
                    self._serve(jobs, worker)
        except _CaptureFailed as error:
            self.graphs = False
            return f"could not capture a CUDA graph, and will run without graphs ({error})"
        except (EOFError, OSError):
            pass
        finally:
            was_ready = self.ready
            self.ready = False
            if not was_ready and self.graphs == config.graphs:
                self.failures += 1
            exit_code = self._stop_worker()
        return f"{'died or hung' if was_ready else 'could not start'} (exit code {exit_code})"

    def _start(self, config: WorkerConfig) -> Worker:
        """Starts a worker and, unless the server is stopping, waits until it has loaded its checkpoints."""
        worker = Worker(config)
        self.worker = worker  # from now on, `stop` can kill it
        if self._stopping.is_set():
            return worker
        report = worker.wait_until_ready()
        failed_to_load = [config.checkpoints[index] for index in report.unsound]
        worker.warm -= {engine_key(checkpoint) for checkpoint in failed_to_load}
        self._on_start(config, report)
        self._note_memory(report.gpu_bytes)
        self.failures = 0
        self.has_served = True
        self.ready = True
        self._put_in_service(worker)
        return worker

    def _put_in_service(self, worker: Worker) -> None:
        self.worker = worker
        fields = {"device": self.device, "pid": worker.process.pid}
        log.info("Worker %d is ready", self.index, extra={"fields": fields})

    def _stop_worker(self) -> int | None:
        """Returns its exit code."""
        if self.worker is None:
            return None
        self.worker.stop()
        exit_code = self.worker.process.exitcode
        self.worker = None
        return exit_code

    def _serve(self, jobs: list[Job], worker: Worker) -> None:
        """Runs the jobs as one batch, and gives each its result. After a failed graph capture they are queued again."""
        batch = Batch(jobs[0].checkpoint, [job.picture for job in jobs])
        try:
            done = worker.run(batch, self._settings.worker_timeout)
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
