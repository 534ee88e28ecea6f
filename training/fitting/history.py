"""What a run has achieved so far, and the file that lets it resume after an interruption."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from training.console import console
from training.fitting.trainer import Trainer


@dataclass
class History:
    """The chosen weights so far, as they would be published, and the time spent in training steps."""

    weights: bytes = b""
    step: int = 0
    score: float = -1.0
    scores: dict[str, float] = field(default_factory=dict)
    start_scores: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0


def resume(trainer: Trainer, file: Path) -> History:
    if not file.exists():
        return History()
    state = torch.load(file, map_location="cpu", weights_only=True)
    trainer.restore(state)
    console.print(f"Resuming at step {trainer.step}")
    return History(**state["history"] | {"weights": state["history"]["weights"].numpy().tobytes()})


def save(trainer: Trainer, history: History, file: Path) -> None:
    weights = torch.frombuffer(bytearray(history.weights), dtype=torch.uint8) if history.weights else torch.empty(0)
    torch.save(trainer.state() | {"history": asdict(history) | {"weights": weights}}, file.with_suffix(".part"))
    file.with_suffix(".part").replace(file)
