"""What a request's pixel work needs from the service: room in memory, a core, and the networks.

Each request has a thread, but only as many do pixel work at once as there are cores. A thread gives up its
core while it waits for a worker.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from model_store.imaging.decoding import open_file
from model_store.imaging.photograph import Photograph
from model_store.store import Checkpoint
from service.workers.messages import Batch, Inferred
from service.workers.pool import Pool
from service.workers.progress import RequestProgress
from service.workers.shared_memory import Slot


class Host(Protocol):
    """The process that keeps the limits and queues the pictures, as one request sees it."""

    def room(self, pixels: int) -> AbstractContextManager[object]:
        """Reserves memory for this many pixels, and a core, until the block ends."""

    def infer(self, batch: Batch) -> Inferred:
        """May be called only inside `room`."""


@dataclass(frozen=True)
class LocalHost:
    """For a thread of the process that has the pool. `cores` limits how many such requests compute at once."""

    pool: Pool
    progress: RequestProgress
    cores: threading.Semaphore

    @contextmanager
    def room(self, pixels: int) -> Iterator[None]:
        with self.pool.pixels_in_flight.claim(pixels), self.pool.pixels_decoded.claim(pixels), self.cores:
            self.progress.check()
            yield

    def infer(self, batch: Batch) -> Inferred:
        self.cores.release()
        try:
            inferred = self.pool.infer(batch, self.progress)
        finally:
            self.cores.acquire()
        self.progress.check()
        return inferred


class Segmenter:
    """Runs the networks for one request, and times its stages. It is the analysis's `Runner`."""

    def __init__(self, host: Host, slot: Slot, progress: RequestProgress) -> None:
        self._host = host
        self._slot = slot
        self.progress = progress

    @property
    def device(self) -> str:
        return self.progress.device

    @property
    def precision(self) -> str:
        return self.progress.precision

    @contextmanager
    def room(self, pixels: int) -> Iterator[None]:
        """Reserves memory for this many pixels, and a core. The networks may be run only inside this block."""
        self.progress.lap("decode")
        with self._host.room(pixels):
            self.progress.lap("queue")
            yield

    @contextmanager
    def opened(self, content: bytes) -> Iterator[Photograph]:
        file = open_file(content)
        with self.room(file.width * file.height):
            yield file.decode()

    def __call__(
        self, checkpoint: Checkpoint, pictures: Sequence[np.ndarray], channels: int | None = None
    ) -> list[tuple[np.ndarray, ...]]:
        memory = self._slot.memory
        results = []
        for places in self._slot.write_in_turns(pictures):
            self.progress.lap("decode")
            inferred = self._host.infer(Batch(checkpoint, places, channels))
            self.progress.inferred(checkpoint.manifest.task, inferred.seconds, inferred.device, inferred.precision)
            results += [tuple(memory.array(place).copy() for place in outputs) for outputs in inferred.outputs]
        return results


@contextmanager
def local_segmenter(pool: Pool, progress: RequestProgress) -> Iterator[Segmenter]:
    """For pixel work in the calling thread."""
    with pool.slots.claim() as slot:
        yield Segmenter(LocalHost(pool, progress, pool.cores), slot, progress)
