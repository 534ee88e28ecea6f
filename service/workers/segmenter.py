"""Takes a file through the pipeline in the calling thread, with the networks' passes sent to the workers.

Each request has a thread, but only as many do pixel work at once as there are cores. One that waits for a worker
gives its core up.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from model_store.imaging.decoding import open_file
from model_store.imaging.photograph import Photograph
from model_store.store import Checkpoint
from service.workers.capacity import Budget, Lanes
from service.workers.messages import Outputs
from service.workers.pool import Pool, cores
from service.workers.ticket import Ticket

MEGAPIXEL = 1_000_000


class Remotely:
    """The analysis's `Runner` for one request, in a thread that holds one of the `cores`."""

    def __init__(self, pool: Pool, cores: threading.Semaphore, ticket: Ticket) -> None:
        self._pool, self._cores, self._ticket = pool, cores, ticket

    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> Outputs:
        ticket = self._ticket
        ticket.lap("decode")
        self._cores.release()
        try:
            outputs, seconds, device = self._pool.infer(checkpoint, picture, ticket)
        finally:
            self._cores.acquire()
        ticket.inferred(seconds, device)
        ticket.by_task[checkpoint.manifest.task] += seconds
        ticket.check()
        return outputs

    @property
    def device(self) -> str:
        return self._ticket.device

    @property
    def precision(self) -> str:
        return self._pool.precisions[self.device]


class Segmenter:
    def __init__(self, pool: Pool) -> None:
        self._pool, settings = pool, pool.settings
        self._cores = threading.Semaphore(settings.threads or cores())
        self._in_flight = Budget(settings.max_megapixels_in_flight * MEGAPIXEL, "pixels")
        self._decoded = Lanes(settings.max_megapixels_decoded * MEGAPIXEL)

    @contextmanager
    def room(self, pixels: int, ticket: Ticket) -> Iterator[None]:
        """Memory for so many pixels, and a core, held to the block's end."""
        ticket.lap("decode")
        with self._in_flight.claim(pixels), self._decoded.claim(pixels), self._cores:
            ticket.lap("queue")
            ticket.check()
            yield

    @contextmanager
    def opened(self, content: bytes, ticket: Ticket) -> Iterator[tuple[Photograph, Remotely]]:
        """The photograph, and what runs its networks."""
        file = open_file(content)
        with self.room(file.width * file.height, ticket):
            yield file.decode(), self.runner(ticket)

    def runner(self, ticket: Ticket) -> Remotely:
        """For use within `room`."""
        return Remotely(self._pool, self._cores, ticket)
