"""A thread for each worker that starts its process, feeds it batches, and replaces it when it dies or hangs.

A new checkpoint is rolled out by starting a second process, the standby, beside the one that serves. The standby takes
over between two batches once it is warm. So no request waits for the loading, and a checkpoint that crashes or hangs
its process fails no request.
"""

import logging
import multiprocessing
import socket
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from model_store.store import Checkpoint
from service.errors import WORKER_STOPPED, WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers.messages import Batch, Done, GraphsFailed, Ready, WarmUp, WorkerConfig, engine_key
from service.workers.pipe import Pipe
from service.workers.process import work
from service.workers.queue import Job, JobQueue
from service.workers.shared_memory import SharedMemory

LOAD_SECONDS = 300  # for a worker to start, or to load and warm up one checkpoint
LONGEST_BACK_OFF = 30

log = logging.getLogger(__name__)


def batches_at_once(device: str) -> int:
    """While pictures wait, a GPU's worker is sent the next batch before it has answered the last."""
    return 1 if device == "cpu" else 2


class _CaptureFailed(Exception):
    pass


class Worker:
    """The server's end of one worker process. A call raises `EOFError` or `OSError` if the process dies or hangs."""

    def __init__(self, config: WorkerConfig, memory: SharedMemory) -> None:
        ours, theirs = socket.socketpair()
        self._pipe = Pipe(ours)
        context = multiprocessing.get_context("spawn")
        self.process = context.Process(target=work, args=(theirs, config, memory), daemon=True)
        self.warm = frozenset(map(engine_key, config.warm))
        self.graph_count = 0
        self.unanswered = 0  # batches
        with theirs:
            self.process.start()

    def wait_until_ready(self) -> Ready:
        ready: Ready = self._receive(LOAD_SECONDS)
        self.graph_count = ready.graph_count
        return ready

    def warm_up(self, checkpoint: Checkpoint) -> str | None:
        """Returns the reason if the checkpoint can't run. Every batch must have been answered."""
        self._pipe.send(WarmUp(checkpoint))
        reason = self._receive(LOAD_SECONDS)
        if not reason:
            self.warm |= {engine_key(checkpoint)}
        return reason

    def send(self, batch: Batch) -> None:
        self._pipe.send(batch)
        self.unanswered += 1

    def next_answer(self, seconds: float) -> Done:
        done = self._receive(seconds)
        self.unanswered -= 1
        return done

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()

    def _receive(self, seconds: float) -> Any:
        self._pipe.set_timeout(seconds)
        reply = self._pipe.receive()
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
        memory: SharedMemory,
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
        self._memory = memory
        self._taken: deque[list[Job]] = deque()  # the batches that have no answer yet, oldest first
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
        standby = Worker(config, self._memory)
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
        can_retry = False
        try:
            self._feed(self._start(config))
        except _CaptureFailed as error:
            self.graphs = False
            can_retry = True
            return f"could not capture a CUDA graph, and will run without graphs ({error})"
        except (EOFError, OSError):
            pass
        finally:
            was_ready = self.ready
            self.ready = False
            if not was_ready and not can_retry:
                self.failures += 1
            exit_code = self._stop_worker()
            self._give_up_batches(can_retry)  # only now, when the worker can no longer write to their slots
        return f"{'died or hung' if was_ready else 'could not start'} (exit code {exit_code})"

    def _feed(self, worker: Worker) -> None:
        """Sends whatever is queued, and gives each job its result, until the worker fails or the server stops."""
        while worker.process.is_alive() and not self._stopping.is_set():
            jobs = self._queue.take(self._settings.max_batch, 0 if worker.unanswered else 0.1)
            if jobs:
                self._taken.append(jobs)
            while not self._warm_standbys.empty():
                self._wait_for_answers(worker)
                worker.stop()
                worker = self._warm_standbys.get()
                self._put_in_service(worker)
            if jobs:
                self._send(jobs, worker)
                self._wait_for_answers(worker, leaving=batches_at_once(self.device) - 1)
            else:
                self._wait_for_answers(worker)

    def _start(self, config: WorkerConfig) -> Worker:
        """Starts a worker and, unless the server is stopping, waits until it has loaded its checkpoints."""
        worker = Worker(config, self._memory)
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
        self._metrics.cuda_graphs.labels(self.device, self.index).set(worker.graph_count)
        fields = {"device": self.device, "pid": worker.process.pid, "cuda_graphs": worker.graph_count}
        log.info("Worker %d is ready", self.index, extra={"fields": fields})

    def _stop_worker(self) -> int | None:
        """Returns its exit code."""
        if self.worker is None:
            return None
        self.worker.stop()
        exit_code = self.worker.process.exitcode
        self.worker = None
        return exit_code

    def _send(self, jobs: list[Job], worker: Worker) -> None:
        """A checkpoint's first use warms it up, and that time doesn't count towards the batch's limit."""
        first = jobs[0]
        if engine_key(first.checkpoint) not in worker.warm:
            self._wait_for_answers(worker)
            reason = worker.warm_up(first.checkpoint)
            if reason:
                return self._answer_oldest(Done([reason] * len(jobs), 0, None))
        worker.send(Batch(first.checkpoint, [job.picture for job in jobs], first.channels))

    def _wait_for_answers(self, worker: Worker, leaving: int = 0) -> None:
        while worker.unanswered > leaving:
            self._answer_oldest(worker.next_answer(self._settings.worker_timeout))

    def _give_up_batches(self, can_retry: bool) -> None:
        """The oldest batch may have killed the worker, so it fails unless `can_retry`. Any other is queued again."""
        if self._taken and not can_retry:
            for job in self._taken.popleft():
                job.result.set_exception(WorkerFailed(WORKER_STOPPED))
        while self._taken:
            self._queue.put(self._taken.popleft())

    def _answer_oldest(self, done: Done) -> None:
        jobs = self._taken.popleft()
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
