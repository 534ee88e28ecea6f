"""What a run has achieved so far, and the file that lets it resume after an interruption."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from training.console import console
from training.fitting.trainer import Trainer

WEIGHTS = "weights", "start_weights"  # the fields that are saved as tensors, since `weights_only` refuses bytes


@dataclass
class History:
    """The chosen weights so far, as they would be published, and the time spent in training steps."""

    weights: bytes = b""
    step: int = 0
    score: float = -1.0
    scores: dict[str, float] = field(default_factory=dict)
    # Step 0's, where the starting checkpoint fills the whole network:
    start_weights: bytes = b""
    start_scores: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0


def resume(trainer: Trainer, file: Path) -> History:
    """Restores the trainer from the file, if there is one, and returns the history so far."""
    if not file.exists():
        return History()
    state = torch.load(file, map_location="cpu", weights_only=True)
    trainer.restore(state)
    console.print(f"Resuming at step {trainer.step}")
    fields = {name: value.numpy().tobytes() if name in WEIGHTS else value for name, value in state["history"].items()}
    return History(**fields)


def _as_tensor(content: bytes) -> torch.Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8) if content else torch.empty(0)


def save(trainer: Trainer, history: History, file: Path) -> None:
    fields = {name: _as_tensor(value) if name in WEIGHTS else value for name, value in asdict(history).items()}
    draft = file.with_suffix(".part")
    torch.save(trainer.state() | {"history": fields}, draft)
    draft.replace(file)
