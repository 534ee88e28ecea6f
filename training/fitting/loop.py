"""The training loop: take steps, log the curves, validate, and save the state."""

import math
import os
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from model_store.engines.weights import serialise
from training.console import console
from training.errors import TrainingError
from training.examples import Examples
from training.fitting.history import History, save
from training.fitting.trainer import Trainer
from training.fitting.validation import Validation


def batches(examples: Examples, trainer: Trainer) -> DataLoader[tuple[Tensor, Tensor]]:
    """On a CPU the cores are the network's. A GPU needs worker processes to keep it fed.

    The workers are forked, so that they share the prepared photographs. Python 3.14 would otherwise start them afresh.
    """
    workers = min(8, (os.cpu_count() or 1) // torch.cuda.device_count()) if trainer.device.type == "cuda" else 0
    steps = range(trainer.step, trainer.recipe.train.steps)
    context = "fork" if workers else None
    return DataLoader(examples, batch_size=None, sampler=steps, num_workers=workers, multiprocessing_context=context)


def train(
    trainer: Trainer, examples: Examples, validation: Validation, history: History, curves: SummaryWriter, file: Path
) -> None:
    """Trains to the last step, validating and saving the run's state to `file` as often as the recipe asks."""
    schedule = trainer.recipe.train
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
        bar = progress.add_task(trainer.recipe.name, total=schedule.steps, completed=trainer.step)
        clock = _clock(trainer.device)
        for pictures, targets in batches(examples, trainer):
            terms, logits = trainer.train(pictures, targets)
            history.seconds += _clock(trainer.device) - clock
            step = trainer.step
            loss = sum(terms.values())
            if not math.isfinite(loss):
                raise TrainingError(f"The loss is {loss} at step {step}. Lower train.rate.")
            for name, value in terms.items():
                curves.add_scalar(f"loss/{name}", value, step)
            if step % schedule.validate_every == 0 or step == schedule.steps:
                curves.add_images("label (blue) and prediction (green)", _overlays(pictures, targets, logits), step)
                validate(trainer, validation, history, curves)
            if step % schedule.save_every == 0 or step == schedule.steps:
                save(trainer, history, file)
            progress.update(bar, completed=step, description=f"{trainer.recipe.name}  loss {loss:.3f}")
            clock = _clock(trainer.device)


def _clock(device: torch.device) -> float:
    """On a CPU, processor time: it doesn't count what else the machine does."""
    return time.process_time() if device.type == "cpu" else time.perf_counter()


def _overlays(pictures: Tensor, targets: Tensor, logits: Tensor) -> Tensor:
    """The batch's first four pictures for TensorBoard, with the label in blue and the prediction in green."""
    images = pictures[:4].permute(0, 3, 1, 2) / 255 * 0.6
    channels = 1 if targets.shape[-1] > 2 else 2
    found = F.interpolate(logits[:4, :channels].float().cpu().sigmoid(), images.shape[2:])
    images[:, 1] += 0.4 * found.mean(1)
    images[:, 2] += 0.4 * (targets[:4, ..., :channels] / 255).mean(-1)
    return images


def _is_chosen(trainer: Trainer, score: float, history: History) -> bool:
    """Whether this step's weights replace those chosen so far. Step 0 has the starting weights."""
    schedule = trainer.recipe.train
    if schedule.choose == "last-or-start":
        return trainer.step in (0, schedule.steps) and score >= history.score
    return schedule.choose == "last" or score > history.score


def validate(trainer: Trainer, validation: Validation, history: History, curves: SummaryWriter) -> None:
    """Scores this step's weights, and keeps them in the history if they are chosen."""
    candidate = trainer.candidate()
    validation.use(candidate)
    scores = validation.scores()
    score = validation.overall(scores)
    for name, value in (scores | {"overall": score}).items():
        curves.add_scalar(f"validation/{name}", value, trainer.step)
    line = f"Step {trainer.step}: validation {score:.4f}"
    if len(scores) > 1:
        by_set = ", ".join(f"{name} {value:.4f}" for name, value in scores.items())
        line += f" ({by_set})"
    console.print(line)
    if _is_chosen(trainer, score, history):
        history.weights = serialise(candidate.state_dict())
        history.step = trainer.step
        history.score = score
        history.scores = scores
    if trainer.step == 0:
        history.start_weights = history.weights
        history.start_scores = scores
