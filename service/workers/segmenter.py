"""What a request's pixel work needs from the service: room in memory, a core, and the networks.

Each request has a thread, but only as many do pixel work at once as there are cores. A thread gives up its
core while it waits for a worker.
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
from service.workers.progress import RequestProgress

MEGAPIXEL = 1_000_000


class Segmenter(ABC):
    """Runs the networks for one request. It is the analysis's `Runner`, and may be called only inside `room`."""

    def __init__(self, progress: RequestProgress) -> None:
        self.progress = progress

    @abstractmethod
    def room(self, pixels: int) -> AbstractContextManager[object]:
        """Reserves memory for this many pixels, and a core, until the block ends."""

    @abstractmethod
    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> Outputs: ...

    @property
    def device(self) -> str:
        return self.progress.device

    @property
    def precision(self) -> str:
        return self.progress.precision

    @contextmanager
    def opened(self, content: bytes) -> Iterator[Photograph]:
        file = open_file(content)
        with self.room(file.width * file.height):
            yield file.decode()


class Resources:
    """What all requests share."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        settings = pool.settings
        self.cores = threading.Semaphore(settings.threads or cores())
        self.in_flight = Budget(settings.max_megapixels_in_flight * MEGAPIXEL, "pixels")
        self.decoded = SizeClassSemaphore(settings.max_megapixels_decoded * MEGAPIXEL)


class LocalSegmenter(Segmenter):
    """For a thread of the process that holds the `Resources`. `cores` replaces the shared ones."""

    def __init__(
        self, resources: Resources, progress: RequestProgress, cores: threading.Semaphore | None = None
    ) -> None:
        super().__init__(progress)
        self._resources = resources
        self._cores = cores or resources.cores

    @contextmanager
    def room(self, pixels: int) -> Iterator[None]:
        self.progress.lap("decode")
        with self._resources.in_flight.claim(pixels), self._resources.decoded.claim(pixels), self._cores:
            self.progress.lap("queue")
            self.progress.check()
            yield

    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> Outputs:
        progress = self.progress
        pool = self._resources.pool
        progress.lap("decode")
        self._cores.release()
        try:
            outputs, seconds, device = pool.infer(checkpoint, picture, progress)
        finally:
            self._cores.acquire()
        progress.inferred(seconds, device, pool.precisions[device])
        progress.by_task[checkpoint.manifest.task] += seconds
        progress.check()
        return outputs
