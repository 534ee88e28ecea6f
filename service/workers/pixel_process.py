"""A pixel worker process: it does the pixel work of each request that it is handed.

Each of its threads has a pipe to the server, and takes one request at a time from it. The server keeps every limit and
every metric, so the pixel worker asks it for room and for each network's pass.
Each message carries the request's times.
"""

import gc
import importlib
import socket
import threading
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from model_store.errors import Refusal
from service.workers.messages import Batch, Inferred
from service.workers.pipe import Pipe
from service.workers.process import detach, prepare_for_pixel_work
from service.workers.progress import RequestProgress
from service.workers.segmenter import Segmenter
from service.workers.shared_memory import SharedMemory, Slot


@dataclass(frozen=True)
class NeedsRoom:
    pixels: int


@dataclass(frozen=True)
class Finished:
    outcome: Any  # what the work returned, or the exception that it raised


@dataclass(frozen=True)
class RemoteHost:
    """The server holds the room until the work has finished."""

    pipe: Pipe
    progress: RequestProgress

    def room(self, pixels: int) -> AbstractContextManager[object]:
        return nullcontext(self._ask(NeedsRoom(pixels)))

    def infer(self, batch: Batch) -> Inferred:
        return self._ask(batch)

    def _ask(self, question: NeedsRoom | Batch) -> Any:
        self.pipe.send((question, self.progress))
        answer = self.pipe.receive()
        if isinstance(answer, Refusal):
            raise answer
        return answer


def _outcome(work: Callable[[Segmenter], Any], segmenter: Segmenter) -> Any:
    try:
        return work(segmenter)
    except MemoryError as error:
        return error.with_traceback(None)
    except Exception:  # a bug: the server logs it, and the exception itself may not pickle
        return RuntimeError(traceback.format_exc())


def _serve_one(pipe: Pipe, memory: SharedMemory) -> None:
    work, slot_offset, progress = pipe.receive()
    segmenter = Segmenter(RemoteHost(pipe, progress), Slot(memory, slot_offset), progress)
    pipe.send((Finished(_outcome(work, segmenter)), progress))


def _serve(pipe: Pipe, memory: SharedMemory) -> None:
    with closing(pipe), suppress(EOFError, OSError):
        while True:
            _serve_one(pipe, memory)


def do_pixel_work(control: socket.socket, memory: SharedMemory, module: str) -> None:
    """`module` holds the work, and is imported ahead so that the first request need not wait for it."""
    detach()
    prepare_for_pixel_work()
    importlib.import_module(module)
    gc.freeze()
    while True:
        _, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if not descriptors:  # the server has gone
            return
        pipe = Pipe(socket.socket(fileno=descriptors[0]))
        threading.Thread(target=_serve, args=(pipe, memory), daemon=True).start()
