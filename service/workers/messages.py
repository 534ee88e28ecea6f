"""What crosses a worker's pipe."""

from dataclasses import dataclass

import numpy as np

from model_store.manifest import Precision
from model_store.store import Checkpoint

Outputs = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Orders:
    """What a worker starts with. It loads all of `checkpoints`, and warms up those in `warm`."""

    device: str
    threads: int
    max_batch: int
    checkpoints: tuple[Checkpoint, ...]
    warm: tuple[Checkpoint, ...]
    compare: bool
    graphs: bool = True
    precision: Precision = "auto"
    instant: bool = False  # a picture that comes again gets its recorded outputs, so a benchmark sees the other work


@dataclass(frozen=True)
class GraphsFailed:
    """A worker's last word, in place of `Ready` or `Done`: its CUDA context can't be trusted any more."""

    reason: str


@dataclass(frozen=True)
class Ready:
    unsound: dict[int, str]  # by place in the orders' checkpoints
    reference_seconds: dict[tuple[str, str], float]  # by architecture and size
    gpu_bytes: int | None
    precision: str = ""


@dataclass(frozen=True)
class Batch:
    checkpoint: Checkpoint
    pictures: list[np.ndarray]


@dataclass(frozen=True)
class Done:
    results: list[Outputs | str]  # each picture's outputs, or why it failed
    seconds: float
    gpu_bytes: int | None
