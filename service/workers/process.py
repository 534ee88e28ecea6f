"""A worker process: it warms up, reports that it is ready, then runs batches until the server ends."""

import multiprocessing
import os
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from threadpoolctl import threadpool_limits

from model_store.engines.allocator import keep_freed_memory, share_one_heap
from service.logs import log_as_json
from service.settings import MIB
from service.workers import pipe
from service.workers.messages import GraphsFailed, WarmUp, WorkerConfig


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
    """For a process that works on many photographs at once. NumPy's idle threads would spin on the others' cores."""
    share_one_heap()
    keep_freed_memory(64 * MIB)
    threadpool_limits(1, "blas")


def detach() -> None:
    """The first step of any worker."""
    os.setpgrp()  # Ctrl-C is for the server, which still needs its workers to finish the requests in flight
    threading.Thread(target=_die_with_parent, daemon=True).start()
    log_as_json()


def work(connection: Connection, config: WorkerConfig) -> None:
    """Loads the networks, reports that it is ready, and answers the server's messages until the pipe closes."""
    detach()
    spare_idle_cores()
    if config.device == "cpu" and config.standby:
        _lower_priority()
    from model_store.engines.runtime import CaptureFailed
    from service.workers.networks import Networks

    networks = Networks(config)
    with suppress(EOFError, ConnectionError):
        try:
            ready = networks.start()
            if config.device == "cpu" and not config.standby:
                _lower_priority()
            pipe.send(connection, ready)
            while True:
                message = pipe.receive(connection)
                if isinstance(message, WarmUp):
                    pipe.send(connection, networks.load(message.checkpoint, warm_up=True))
                else:
                    pipe.send(connection, networks.run(message))
                del message  # or its pictures would stay in memory while the worker is idle
        except CaptureFailed as error:
            pipe.send(connection, GraphsFailed(str(error)))
