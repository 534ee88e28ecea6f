"""The networks that one worker holds."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from model_store.engines.allocator import keep_freed_memory
from model_store.engines.engine import Engine, Pending
from model_store.engines.timing import reference_seconds
from model_store.engines.tuning import precision
from model_store.errors import BadCheckpoint
from model_store.store import Checkpoint
from service.workers.messages import Batch, Done, Outputs, Ready, WorkerConfig, engine_key
from service.workers.shared_memory import Place, SharedMemory

log = logging.getLogger(__name__)


def start_or_split(
    start: Callable[[Sequence[np.ndarray]], list[Pending]], pictures: Sequence[np.ndarray]
) -> list[Pending | str]:
    """A batch that fails, for want of memory or for one bad picture, is tried again in halves."""
    try:
        return [*start(pictures)]
    except (RuntimeError, ValueError, MemoryError) as error:
        reason = f"{type(error).__name__}: {error}"
    if torch.cuda.is_initialized():  # out here, since the exception holds on to the batch's tensors
        torch.cuda.synchronize()  # raises if the device is lost, which ends this worker and starts a new one
        torch.cuda.empty_cache()
    if len(pictures) == 1:
        return [reason]
    log.warning("A batch of %d failed, and is split: %s", len(pictures), reason)
    half = len(pictures) // 2
    return start_or_split(start, pictures[:half]) + start_or_split(start, pictures[half:])


@dataclass(frozen=True)
class Started:
    """A batch that a GPU may still be computing."""

    pictures: list[Place]
    results: list[Pending | str]  # for each picture; a text says why it failed
    moment: float


class Networks:
    """One thread may start a batch while another finishes the one before."""

    def __init__(self, config: WorkerConfig, memory: SharedMemory) -> None:
        self._config = config
        self._memory = memory
        self.device = torch.device(config.device)
        self._engines: dict[tuple[Path, str], Engine] = {}
        self._tune = config.precision == "auto"
        self._last_finished = 0.0
        torch.set_num_threads(config.threads)
        self.select_device()

    def select_device(self) -> None:
        """Each thread must call this. Otherwise it would take memory on the first GPU."""
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)

    def get_ready(self) -> Ready:
        keep_freed_memory()
        compared = reference_seconds(self.device, self._config.graphs) if self._config.compare else {}
        unsound = {}
        for index, checkpoint in enumerate(self._config.checkpoints):
            reason = self.load(checkpoint, warm_up=checkpoint in self._config.warm)
            if reason:
                unsound[index] = reason
        return Ready(
            unsound=unsound,
            reference_seconds=compared,
            gpu_bytes=self._gpu_bytes(),
            precision=precision(self.device) if self._tune else "float32",
            graph_count=sum(engine.graph_count for engine in self._engines.values()),
        )

    def load(self, checkpoint: Checkpoint, warm_up: bool) -> str | None:
        """Returns the reason if the checkpoint can't run. Warming up runs a black picture through it."""
        key = engine_key(checkpoint)
        try:
            if key not in self._engines:
                self._engines[key] = Engine.of(checkpoint, self.device, self._tune)
        except BadCheckpoint as error:
            return str(error)
        if not warm_up:
            return None
        shape = checkpoint.manifest.input.shape
        if self._config.graphs:
            self._engines[key].capture_graphs(shape, self._config.max_batch)
        try:
            self._engines[key]([np.zeros((*shape, 3), np.uint8)])
        except BadCheckpoint as error:
            return f"{checkpoint.folder}: {error}"
        return None

    def start(self, batch: Batch) -> Started:
        """The batch's checkpoint must have been loaded."""
        moment = time.perf_counter()
        engine = self._engines[engine_key(batch.checkpoint)]
        pictures = [self._memory.array(place) for place in batch.pictures]
        return Started(batch.pictures, start_or_split(partial(engine.start, channels=batch.channels), pictures), moment)

    def finish(self, started: Started) -> Done:
        """Waits for the outputs, and puts them in the shared memory. The wait for the batch before is not timed."""
        results = list(map(self._stored, started.pictures, started.results))
        now = time.perf_counter()
        seconds = now - max(started.moment, self._last_finished)
        self._last_finished = now
        return Done(results, seconds, self._gpu_bytes())

    def _stored(self, picture: Place, pending: Pending | str) -> Outputs | str:
        if isinstance(pending, str):
            return pending
        try:
            return self._memory.write_outputs(picture, pending.result())
        except (BadCheckpoint, ValueError) as error:
            return str(error)

    def _gpu_bytes(self) -> int | None:
        return torch.cuda.memory_reserved(self.device) if self.device.type == "cuda" else None
