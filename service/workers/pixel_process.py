"""A pixel worker process: it does the pixel work of each request that it is handed, in a thread for each.

A request has a connection of its own, to its thread in the server. The server keeps every limit and every metric, so
the pixel worker asks it for room and for each network's pass. The request's progress travels with each message.
"""

import gc
import importlib
import threading
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import Any

import cv2
import numpy as np

from model_store.errors import Refusal
from model_store.store import Checkpoint
from service.workers import pipe
from service.workers.messages import Outputs
from service.workers.process import detach, prepare_for_pixel_work
from service.workers.progress import RequestProgress
from service.workers.segmenter import Segmenter


@dataclass(frozen=True)
class NeedsRoom:
    pixels: int


@dataclass(frozen=True)
class NeedsPass:
    checkpoint: Checkpoint
    picture: np.ndarray


@dataclass(frozen=True)
class Finished:
    outcome: Any  # what the work returned, or the exception that it raised


class RemoteSegmenter(Segmenter):
    """The server holds the room until the work has finished."""

    def __init__(self, connection: Connection, progress: RequestProgress) -> None:
        super().__init__(progress)
        self._connection = connection

    def room(self, pixels: int) -> AbstractContextManager[object]:
        return nullcontext(self._ask(NeedsRoom(pixels)))

    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> Outputs:
        return self._ask(NeedsPass(checkpoint, picture))

    def _ask(self, question: NeedsRoom | NeedsPass) -> Any:
        pipe.send(self._connection, (question, self.progress))
        answer, progress = pipe.receive(self._connection)
        self.progress.follow(progress)
        if isinstance(answer, Refusal):
            raise answer
        return answer


def _outcome(work: Callable[[Segmenter], Any], segmenter: Segmenter) -> Any:
    try:
        return work(segmenter)
    except (Refusal, MemoryError) as error:
        return error.with_traceback(None)
    except Exception:  # a bug: the server logs it, and the exception itself may not pickle
        return RuntimeError(traceback.format_exc())


def _serve(connection: Connection) -> None:
    with connection, suppress(EOFError, OSError):
        work, progress = pipe.receive(connection)
        pipe.send(connection, (Finished(_outcome(work, RemoteSegmenter(connection, progress))), progress))


def do_pixel_work(control: Connection, module: str) -> None:
    """`module` holds the work, and is imported ahead so that the first request need not wait for it."""
    detach()
    prepare_for_pixel_work()
    cv2.setNumThreads(1)  # the other cores have pixel workers of their own
    importlib.import_module(module)
    gc.freeze()
    with suppress(EOFError, OSError):
        while True:
            threading.Thread(target=_serve, args=(Connection(recv_handle(control)),), daemon=True).start()
