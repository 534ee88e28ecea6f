"""The networks that one worker holds."""

import logging
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from model_store.engines.allocator import keep_freed_memory
from model_store.engines.runtime import Engine
from model_store.engines.timing import reference_seconds
from model_store.engines.tuning import precision
from model_store.errors import BadCheckpoint
from model_store.store import Checkpoint
from service.workers.messages import Batch, Done, Outputs, Ready, WorkerConfig, engine_key

RECORDINGS = 32

log = logging.getLogger(__name__)


def run_or_split(engine: Callable[[np.ndarray], Outputs], pictures: list[np.ndarray]) -> list[Outputs | str]:
    """A batch that fails, for want of memory or for one bad picture, is tried again in halves."""
    try:
        results = list(zip(*engine(np.stack(pictures)), strict=True))
        return [outputs if _has_no_nan(outputs) else "the network's output is not a number" for outputs in results]
    except (RuntimeError, ValueError, MemoryError) as error:
        reason = f"{type(error).__name__}: {error}"
    if torch.cuda.is_initialized():  # out here, since the exception holds on to the batch's tensors
        torch.cuda.synchronize()  # raises if the device is lost, which ends this worker and starts a new one
        torch.cuda.empty_cache()
    if len(pictures) == 1:
        return [reason]
    log.warning("A batch of %d failed, and is split: %s", len(pictures), reason)
    half = len(pictures) // 2
    return run_or_split(engine, pictures[:half]) + run_or_split(engine, pictures[half:])


def _has_no_nan(outputs: Outputs) -> bool:
    """Read from float16's bits, because NumPy's own test takes milliseconds."""
    return all((output.view(np.uint16) & 0x7FFF).max() <= 0x7C00 for output in outputs)


class Networks:
    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self.device = torch.device(config.device)
        self._engines: dict[tuple[Path, str], Engine] = {}
        self._tune = config.precision == "auto"
        self._recordings: deque[tuple[Engine, np.ndarray, Outputs | str]] = deque(maxlen=RECORDINGS)
        torch.set_num_threads(config.threads)
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
            torch.backends.cudnn.benchmark = True

    def start(self) -> Ready:
        compared = reference_seconds(self.device, self._config.graphs) if self._config.compare else {}
        keep_freed_memory()
        unsound = {}
        for index, checkpoint in enumerate(self._config.checkpoints):
            reason = self.load(checkpoint, warm_up=checkpoint in self._config.warm)
            if reason:
                unsound[index] = reason
        return Ready(unsound, compared, self._gpu_bytes(), precision(self.device) if self._tune else "float32")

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
        outputs = self._engines[key](np.zeros((1, *shape, 3), np.uint8))
        return None if _has_no_nan(outputs) else f"{checkpoint.folder}: the network's output is not a number"

    def run(self, batch: Batch) -> Done:
        """The batch's checkpoint must have been loaded."""
        engine = self._engines[engine_key(batch.checkpoint)]
        start = time.perf_counter()
        if self._config.instant:
            results = [self._recorded(engine, picture) for picture in batch.pictures]
        else:
            results = run_or_split(engine, batch.pictures)
        return Done(results, time.perf_counter() - start, self._gpu_bytes())

    def _recorded(self, engine: Engine, picture: np.ndarray) -> Outputs | str:
        for known, seen, outputs in self._recordings:
            if known is engine and np.array_equal(seen[::64], picture[::64]) and np.array_equal(seen, picture):
                return outputs
        [outputs] = run_or_split(engine, [picture])
        self._recordings.append((engine, picture, outputs))
        return outputs

    def _gpu_bytes(self) -> int | None:
        return torch.cuda.memory_reserved(self.device) if self.device.type == "cuda" else None
