"""Takes a file through the pipeline in the calling thread, with the networks' passes sent to the workers.

Each request has a thread, but only as many do pixel work at once as there are cores. One that waits for a worker
gives its core up.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from model_store.decoding import open_file
from model_store.photograph import Photograph
from model_store.pipelines.network import Run
from model_store.store import Checkpoint
from service.capacity import Budget, Gate
from service.ticket import Ticket
from service.workers.messages import Outputs
from service.workers.pool import Pool, cores

MEGAPIXEL = 1_000_000


class Segmenter:
    def __init__(self, pool: Pool) -> None:
        self._pool, settings = pool, pool.settings
        self._cores = threading.Semaphore(settings.threads or cores())
        self._in_flight = Budget(settings.max_megapixels_in_flight * MEGAPIXEL, "pixels")
        self._decoded = Gate(settings.max_megapixels_decoded * MEGAPIXEL)

    @contextmanager
    def opened(self, content: bytes, ticket: Ticket) -> Iterator[tuple[Photograph, Run]]:
        """The photograph, and the `Run` for the pipelines. Its memory and a core are held to the block's end."""

        def run(checkpoint: Checkpoint, picture: np.ndarray) -> Outputs:
            ticket.lap("decode")
            self._cores.release()
            try:
                outputs, seconds, device = self._pool.infer(checkpoint, picture, ticket)
            finally:
                self._cores.acquire()
            ticket.inferred(seconds, device)
            ticket.check()
            return outputs

        file = open_file(content)
        ticket.lap("decode")
        pixels = file.width * file.height
        with self._in_flight.claim(pixels), self._decoded.claim(pixels), self._cores:
            ticket.lap("queue")
            ticket.check()
            yield file.decode(), run
