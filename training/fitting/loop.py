"""`fit`: from a recipe to a published checkpoint.

A run keeps its state and curves in `<store>/.runs/<name>-<digest>/`. The same command finds that folder and goes on.
"""

import hashlib
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import torch.nn.functional as F
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor, distributed
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from model_store.engines.runtime import Runtime, default_device, serialise
from model_store.manifest import CHANNELS, TERMS, Manifest, Provenance
from model_store.networks import build
from model_store.networks.guided_filter import SIDE
from model_store.networks.mnet import LEVELS
from model_store.store import RESERVED, Checkpoint, Store, publish
from training.console import console
from training.datasets import fingerprint, read_set, read_unlabelled
from training.datasets.public import CREDITS
from training.errors import TrainingError
from training.evaluation.paired import lost_interval, score_difference
from training.examples import Examples
from training.fitting.grading import cross_validated, fit_grading, rated
from training.fitting.starting import find_checkpoint, lineage, take_weights, warn_of_other_levelling
from training.fitting.trainer import Trainer
from training.fitting.validation import Validation
from training.recipe import Recipe, shipped_recipe

FIRST_STAGE = "first-stage-"  # shipped recipes whose weights are not shipped
FEWEST_TO_CHOOSE = 10  # validation photographs


@dataclass
class History:
    """The chosen weights so far, as they would be published, and the time spent in training steps."""

    weights: bytes = b""
    step: int = 0
    score: float = -1.0
    scores: dict[str, float] = field(default_factory=dict)
    start_scores: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0


@contextmanager
def _process_group() -> Iterator[tuple[int, torch.device]]:
    """This process's rank and device, alone or under torchrun."""
    device = default_device(int(os.environ.get("LOCAL_RANK", 0)))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if not distributed.is_torchelastic_launched():
        yield 0, device
        return
    # The others wait while rank 0 validates.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=2))
    try:
        yield distributed.get_rank(), device
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


def fit(recipe: Recipe, data: Path, store: Path) -> Checkpoint | None:
    """Returns the published checkpoint; under torchrun, only in the first process."""
    if recipe.name.lower().startswith(RESERVED) and recipe != shipped_recipe(recipe.name):
        raise TrainingError(f"Names that begin with {RESERVED} are kept for shipped checkpoints. Set another `name`.")
    with _process_group() as (rank, device):
        console.quiet = rank > 0
        return _fit(recipe, data, store, rank, device)


def _fit(recipe: Recipe, data: Path, store: Path, rank: int, device: torch.device) -> Checkpoint | None:
    known = Store(store)
    stage = shipped_recipe(recipe.start) if recipe.start and recipe.start.startswith(FIRST_STAGE) else None
    if stage and all(checkpoint.manifest.name != stage.name for checkpoint in known.checkpoints):
        console.print(f"Training {stage.name} first, which {recipe.name} starts from")
        _fit(stage, data, store, rank, device)
        if distributed.is_initialized():
            distributed.barrier()
        known.refresh()
    start = find_checkpoint(recipe.start, known) if recipe.start else None
    locator = None if recipe.task == "locator" else known.find(recipe.locator, "locator")
    teacher = find_checkpoint(recipe.teacher, known) if recipe.teacher else start
    teaches = recipe.teacher or recipe.data.model_labelled or recipe.data.blend
    if teacher and teaches and teacher.manifest.task != recipe.task:
        raise TrainingError(f"{recipe.teacher or recipe.start} is no {recipe.task} checkpoint, so it can't teach one")
    _warn_of_small_crops(recipe)
    if start and not recipe.name.startswith((RESERVED, FIRST_STAGE)):
        warn_of_other_levelling(recipe.network, start)
    with console.status("Reading and checking the data"):
        examples = Examples(recipe, data, teacher, Runtime(device), rank, known, store / ".runs" / "labels")
        manifest = _draft(recipe, examples, start, teacher, locator, sets_fingerprint(data, recipe))
    recipe = _choosing(examples)
    torch.manual_seed(recipe.train.seed)
    network = build(recipe.network)
    new_layers = take_weights(network, start) if start else set(network.state_dict())
    trainer = Trainer(recipe, network, new_layers, device)
    validation = Validation(recipe, examples.validation, manifest, locator, device)

    identity = manifest.model_dump_json() + os.environ.get("WORLD_SIZE", "1")
    folder = store / ".runs" / f"{recipe.name}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"
    history = _resume(trainer, folder / "state.pt")
    if rank > 0:
        for batch in _batches(examples, trainer):
            trainer.train(*batch)
        return None
    with SummaryWriter(str(folder), purge_step=trainer.step + 1) as curves:
        if start and not new_layers and trainer.step == 0:  # so that fine-tuning never gets worse unnoticed
            history.start_scores = _validate(trainer, validation, history, curves)
        _train(trainer, examples, validation, history, curves, folder / "state.pt")
    if history.start_scores and history.score < (before := validation.overall(history.start_scores)):
        console.print(f"Warning: validation fell from {before:.4f} at the start to {history.score:.4f}.")
    checkpoint = _publish(store, data, trainer, validation, history)
    (folder / "state.pt").unlink()
    if start and start.manifest.task == recipe.task:
        _compare_with_start(checkpoint, start, validation)
    return checkpoint


def _compare_with_start(checkpoint: Checkpoint, start: Checkpoint, validation: Validation) -> None:
    before, after = (validation.cases_of(each) for each in (start, checkpoint))
    console.print(f"Against {start.manifest.reference}: {score_difference(before, after)}")
    if lost := lost_interval(checkpoint.manifest, start.manifest):
        console.print(f"Warning: {lost}")


def sets_fingerprint(data: Path, recipe: Recipe) -> str:
    sets = [read_set(data, name, recipe.task) for name in recipe.data.sets]
    sets += [read_unlabelled(data, name, recipe.task) for name in recipe.data.model_labelled]
    return fingerprint(sample for samples in sets for sample in samples if sample.split != "test")


def _choosing(examples: Examples) -> Recipe:
    """The best of several steps on a few photographs is mostly luck."""
    recipe, count = examples.recipe, sum(map(len, examples.validation.values()))
    if recipe.train.choose == "last" or count >= FEWEST_TO_CHOOSE:
        return recipe
    console.print(
        f"Validation has {count} of the {FEWEST_TO_CHOOSE} photographs needed to choose a step: the last is taken."
    )
    return recipe.model_copy(update={"train": recipe.train.model_copy(update={"choose": "last"})})


def _warn_of_small_crops(recipe: Recipe) -> None:
    """A filter whose window has only ever spanned the whole crop marks the field's rim in a whole photograph.

    The window is applied twice: to the sums, and then to the coefficients.
    """
    least, crop = (2 * SIDE - 1) * 2**LEVELS * recipe.network.patch, recipe.data.crop or recipe.input.size
    if recipe.network.architecture in ("gf-net", "ag-net") and crop < min(least, recipe.input.size):
        console.print(f"Warning: data.crop = {crop} is less than the guided filter's widest window, {least} pixels.")


def _draft(
    recipe: Recipe,
    examples: Examples,
    start: Checkpoint | None,
    teacher: Checkpoint | None,
    locator: Checkpoint | None,
    data_sha256: str,
) -> Manifest:
    network, public = examples.recipe.network, {*recipe.data.sets, *recipe.data.model_labelled} & set(CREDITS)
    named = {"start": _without_path(recipe.start, start), "teacher": _without_path(recipe.teacher, teacher)}
    inherited = [checkpoint.manifest.terms for checkpoint in (start, teacher) if checkpoint]
    channels = CHANNELS[recipe.task][: network.outputs]
    taught = teacher.manifest if teacher and not recipe.data.sets else None  # whose labels are all that is learnt
    return Manifest(
        name=recipe.name,
        task=recipe.task,
        network=network,
        input=recipe.input,
        thresholds={name: taught.thresholds.get(name, 0.5) if taught else 0.5 for name in channels},
        locator=locator.manifest.reference if locator else None,
        cup_style="narrow" if recipe.data.cup_styles else taught.cup_style if taught else None,
        provenance=Provenance(
            description=recipe.description,
            recipe=recipe.model_dump(mode="json") | named,
            data={name: len(sources) for name, sources in examples.sources.items()},
            data_sha256=data_sha256,
            start=lineage(start),
            teacher=lineage(teacher)[-1] if recipe.teacher else None,
        ),
        terms=TERMS if public or TERMS in inherited else next(iter(inherited), "Not a medical device."),
    )


def _without_path(given: str | None, found: Checkpoint | None) -> str | None:
    """As the recipe gave it, unless that is a path on the user's machine."""
    return found.manifest.name if given and found and given != str(found.manifest.reference) else given


def _resume(trainer: Trainer, file: Path) -> History:
    if not file.exists():
        return History()
    state = torch.load(file, map_location="cpu", weights_only=True)
    trainer.restore(state)
    console.print(f"Resuming at step {trainer.step}")
    return History(**state["history"] | {"weights": state["history"]["weights"].numpy().tobytes()})


def _save(trainer: Trainer, history: History, file: Path) -> None:
    weights = torch.frombuffer(bytearray(history.weights), dtype=torch.uint8) if history.weights else torch.empty(0)
    torch.save(trainer.state() | {"history": asdict(history) | {"weights": weights}}, file.with_suffix(".part"))
    file.with_suffix(".part").replace(file)


def _batches(examples: Examples, trainer: Trainer) -> DataLoader[tuple[Tensor, Tensor]]:
    """On a CPU the cores are the network's. A GPU needs helpers to keep it fed."""
    helpers = min(8, (os.cpu_count() or 1) // torch.cuda.device_count()) if trainer.device.type == "cuda" else 0
    steps = range(trainer.step, trainer.recipe.train.steps)
    return DataLoader(examples, batch_size=None, sampler=steps, num_workers=helpers)


def _train(
    trainer: Trainer, examples: Examples, validation: Validation, history: History, curves: SummaryWriter, file: Path
) -> None:
    schedule = trainer.recipe.train
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
        bar = progress.add_task(trainer.recipe.name, total=schedule.steps, completed=trainer.step)
        clock = _clock(trainer.device)
        for pictures, targets in _batches(examples, trainer):
            terms, logits = trainer.train(pictures, targets)
            history.seconds += _clock(trainer.device) - clock
            step, loss = trainer.step, sum(terms.values())
            if not math.isfinite(loss):
                raise TrainingError(f"The loss is {loss} at step {step}. Lower train.rate.")
            for name, value in terms.items():
                curves.add_scalar(f"loss/{name}", value, step)
            if step % schedule.validate_every == 0 or step == schedule.steps:
                curves.add_images("label (blue) and prediction (green)", _overlays(pictures, targets, logits), step)
                _validate(trainer, validation, history, curves)
            if step % schedule.save_every == 0 or step == schedule.steps:
                _save(trainer, history, file)
            progress.update(bar, completed=step, description=f"{trainer.recipe.name}  loss {loss:.3f}")
            clock = _clock(trainer.device)


def _clock(device: torch.device) -> float:
    """On a CPU, processor time: it doesn't count what else the machine does."""
    return time.process_time() if device.type == "cpu" else time.perf_counter()


def _overlays(pictures: Tensor, targets: Tensor, logits: Tensor) -> Tensor:
    images = pictures[:4].permute(0, 3, 1, 2) / 255 * 0.6
    channels = 1 if targets.shape[-1] > 2 else 2
    found = F.interpolate(logits[:4, :channels].float().cpu().sigmoid(), images.shape[2:])
    images[:, 1] += 0.4 * found.mean(1)
    images[:, 2] += 0.4 * (targets[:4, ..., :channels] / 255).mean(-1)
    return images


def _validate(trainer: Trainer, validation: Validation, history: History, curves: SummaryWriter) -> dict[str, float]:
    candidate = trainer.candidate()
    validation.use(candidate)
    scores = validation.scores()
    score = validation.overall(scores)
    for name, value in (scores | {"overall": score}).items():
        curves.add_scalar(f"validation/{name}", value, trainer.step)
    by_set = ", ".join(f"{name} {value:.4f}" for name, value in scores.items())
    console.print(f"Step {trainer.step}: validation {score:.4f} ({by_set})")
    if score > history.score or trainer.recipe.train.choose == "last":
        history.weights = serialise(candidate.state_dict())
        history.step, history.score, history.scores = trainer.step, score, scores
    return scores


def _publish(store: Path, data: Path, trainer: Trainer, validation: Validation, history: History) -> Checkpoint:
    network = build(trainer.recipe.network)
    network.load_state_dict(safetensors.torch.load(history.weights))
    validation.use(network)
    manifest = validation.calibrated()
    scores = {name: {"score": round(score, 4)} for name, score in history.scores.items()}
    for name, score in history.start_scores.items():
        scores[name]["starting_score"] = round(score, 4)
    run = {"chosen_step": history.step, "training_seconds": round(history.seconds, 1)}
    update: dict[str, Any] = {
        "scores": {"validation": scores},
        "provenance": manifest.provenance.model_copy(update=run),
    }
    if wanted := trainer.recipe.quality:
        rows = rated(wanted, data, validation.draft, Store(store), validation.runtime, store / ".runs")
        update["grading"] = fit_grading(rows)
        if found := cross_validated(rows):
            update["scores"]["cross-validation"] = {" and ".join(wanted.graded): found}
    return publish(store, manifest.model_copy(update=update), history.weights)
