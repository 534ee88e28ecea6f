"""What a request's pixel work needs from the service: room in memory, a core, and the networks.

Each request has a thread, but only as many do pixel work at once as there are cores. One that waits for a worker
gives its core up.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from model_store.imaging.decoding import open_file
from model_store.imaging.photograph import Photograph
from model_store.store import Checkpoint
from service.workers.capacity import Budget, SizeClassSemaphore
from service.workers.messages import Outputs
from service.workers.pool import Pool, cores
from service.workers.ticket import Ticket

MEGAPIXEL = 1_000_000


class Segmenter(ABC):
    """One request's. It is the analysis's `Runner` too, within `room`."""

    def __init__(self, ticket: Ticket) -> None:
        self.ticket = ticket

    @abstractmethod
    def room(self, pixels: int) -> AbstractContextManager[object]:
        """Memory for so many pixels, and a core, held to the block's end."""

    @abstractmethod
    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> Outputs: ...

    @property
    def device(self) -> str:
        return self.ticket.device

    @property
    def precision(self) -> str:
        return self.ticket.precision

    @contextmanager
    def opened(self, content: bytes) -> Iterator[Photograph]:
        file = open_file(content)
        with self.room(file.width * file.height):
            yield file.decode()


class Resources:
    """What all requests share."""

    def __init__(self, pool: Pool) -> None:
        self.pool, settings = pool, pool.settings
        self.cores = threading.Semaphore(settings.threads or cores())
        self.in_flight = Budget(settings.max_megapixels_in_flight * MEGAPIXEL, "pixels")
        self.decoded = SizeClassSemaphore(settings.max_megapixels_decoded * MEGAPIXEL)


class LocalSegmenter(Segmenter):
    """For a thread of the process that holds the `Resources`. `cores` replaces the shared ones."""

    def __init__(self, resources: Resources, ticket: Ticket, cores: threading.Semaphore | None = None) -> None:
        super().__init__(ticket)
        self._resources, self._cores = resources, cores or resources.cores

    @contextmanager
    def room(self, pixels: int) -> Iterator[None]:
        self.ticket.lap("decode")
        with self._resources.in_flight.claim(pixels), self._resources.decoded.claim(pixels), self._cores:
            self.ticket.lap("queue")
            self.ticket.check()
            yield

    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> Outputs:
        ticket, pool = self.ticket, self._resources.pool
        ticket.lap("decode")
        self._cores.release()
        try:
            outputs, seconds, device = pool.infer(checkpoint, picture, ticket)
        finally:
            self._cores.acquire()
        ticket.inferred(seconds, device, pool.precisions[device])
        ticket.by_task[checkpoint.manifest.task] += seconds
        ticket.check()
        return outputs
