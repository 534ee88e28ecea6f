"""What crosses a worker's pipe."""

from dataclasses import dataclass
from pathlib import Path

from model_store.manifest import Precision
from model_store.store import Checkpoint
from service.workers.shared_memory import Place

Outputs = tuple[Place, ...]  # one picture's


def engine_key(checkpoint: Checkpoint) -> tuple[Path, str]:
    """Identifies a checkpoint across processes, each of which has its own copy of the object."""
    return checkpoint.folder, checkpoint.manifest.sha256


@dataclass(frozen=True)
class WorkerConfig:
    """What a worker starts with. It loads all of `checkpoints`, and warms up those in `warm`."""

    device: str
    threads: int
    max_batch: int
    checkpoints: tuple[Checkpoint, ...]
    warm: tuple[Checkpoint, ...]
    compare: bool
    graphs: bool = True
    precision: Precision = "auto"
    standby: bool = False  # it starts beside a worker that is serving, and must not slow that one down


@dataclass(frozen=True)
class GraphsFailed:
    """Sent in place of any other reply. The worker then ends, because its CUDA context may be unusable."""

    reason: str


@dataclass(frozen=True)
class Ready:
    unsound: dict[int, str]  # why a checkpoint can't run, by its index in the configuration's `checkpoints`
    reference_seconds: dict[tuple[str, str], float]  # by architecture and size
    gpu_bytes: int | None
    precision: str
    graph_count: int  # of CUDA graphs


@dataclass(frozen=True)
class WarmUp:
    """Asks a worker to load and warm up a checkpoint. The reply is None, or the reason why it can't run."""

    checkpoint: Checkpoint


@dataclass(frozen=True)
class Batch:
    checkpoint: Checkpoint
    pictures: list[Place]
    channels: int | None = None  # how many of a vessel network's maps are wanted; None means all


@dataclass(frozen=True)
class Done:
    results: list[Outputs | str]  # each picture's outputs, or why it failed
    seconds: float
    gpu_bytes: int | None


@dataclass(frozen=True)
class Inferred:
    """The answer to one request's batch, whose pictures may have run with those of other requests."""

    outputs: list[Outputs]
    seconds: float  # these pictures' share of the workers' time
    device: str
    precision: str
