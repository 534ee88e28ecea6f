"""A worker process: it warms up, reports that it is ready, then runs batches until the server ends."""

import logging
import multiprocessing
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

import cv2
from threadpoolctl import threadpool_limits

from model_store.engines.allocator import keep_freed_memory, share_one_heap
from service.logs import log_as_json
from service.settings import MIB
from service.workers.messages import GraphsFailed, WarmUp, WorkerConfig
from service.workers.pipe import Pipe
from service.workers.shared_memory import SharedMemory

if TYPE_CHECKING:  # the server imports this module, and never loads PyTorch
    from service.workers.networks import Networks, Started

log = logging.getLogger(__name__)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os._exit(1)


def _lower_priority() -> None:
    """The HTTP process shares these cores, and must answer its health checks.

    It sets the priority of the worker's process group, because on Linux `nice` acts on the calling thread alone.
    """
    os.setpriority(os.PRIO_PGRP, 0, os.getpriority(os.PRIO_PROCESS, 0) + 5)


def spare_idle_cores(spins: int = 10000) -> None:
    """Before torch loads. Idle OpenMP threads otherwise spin on the cores that the HTTP process needs."""
    os.environ.setdefault("GOMP_SPINCOUNT", str(spins))


def prepare_for_pixel_work() -> None:
    """For a process that works on many photographs at once. It gives each of them one thread.

    NumPy's and OpenCV's idle threads would spin on the others' cores, which adds a quarter to the processor time.
    """
    share_one_heap()
    keep_freed_memory(64 * MIB)
    threadpool_limits(1, "blas")
    cv2.setNumThreads(1)


def detach() -> None:
    """The first step of any worker."""
    os.setpgrp()  # Ctrl-C is for the server, which still needs its workers to finish the requests in flight
    threading.Thread(target=_die_with_parent, daemon=True).start()
    log_as_json()


def work(connection: socket.socket, config: WorkerConfig, memory: SharedMemory) -> None:
    """Loads the networks, reports that it is ready, and answers the server's messages until the pipe closes."""
    detach()
    spare_idle_cores()
    if config.device == "cpu" and config.standby:
        _lower_priority()
    from model_store.engines.engine import CaptureFailed
    from service.workers.networks import Networks

    pipe = Pipe(connection)
    networks = Networks(config, memory)
    with suppress(EOFError, ConnectionError):
        try:
            ready = networks.get_ready()
            if config.device == "cpu" and not config.standby:
                _lower_priority()
            pipe.send(ready)
            _answer_messages(pipe, networks)
        except CaptureFailed as error:
            pipe.send(GraphsFailed(str(error)))


def _answer_messages(pipe: Pipe, networks: "Networks") -> None:
    """A second thread waits for each batch's outputs, so that this one can hand a GPU the next batch meanwhile.

    The server asks for a warm-up only when every batch has been answered.
    """
    with ThreadPoolExecutor(1, "replies", initializer=networks.select_device) as replying:
        while True:
            message = pipe.receive()
            if isinstance(message, WarmUp):
                pipe.send(networks.load(message.checkpoint, warm_up=True))
            else:
                replying.submit(_reply, pipe, networks, networks.start(message))


def _reply(pipe: Pipe, networks: "Networks", started: "Started") -> None:
    try:
        pipe.send(networks.finish(started))
    except Exception:  # such as a lost device, after which the server must start a new worker
        log.exception("A batch could not be finished")
        os._exit(1)
