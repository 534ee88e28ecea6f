"""A worker process's life: warm up, say so, then answer batches until the server goes."""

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
from service.workers.messages import GraphsFailed, Orders


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _give_way() -> None:
    """The HTTP process shares these cores, and must answer its health checks.

    By the process group, which holds only this worker: on Linux, `nice` acts on the calling thread alone.
    """
    os.setpriority(os.PRIO_PGRP, 0, os.getpriority(os.PRIO_PROCESS, 0) + 5)


def spare_idle_cores(spins: int = 10000) -> None:
    """Before torch loads. Idle OpenMP threads otherwise spin on the cores that NNPACK and the HTTP process need."""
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


def work(connection: Connection, orders: Orders) -> None:
    detach()
    spare_idle_cores()
    from model_store.engines.runtime import CaptureFailed
    from service.workers.networks import Networks

    networks = Networks(orders)
    with suppress(EOFError, ConnectionError):
        try:
            ready = networks.start()
            if orders.device == "cpu":
                _give_way()
            pipe.send(connection, ready)
            while True:
                pipe.send(connection, networks.run(pipe.receive(connection)))
        except CaptureFailed as error:
            pipe.send(connection, GraphsFailed(str(error)))
