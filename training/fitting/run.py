"""`fit`: from a recipe to a published checkpoint.

A run keeps its state and curves in `<store>/.runs/<name>-<digest>/`. The same command finds that folder and goes on.
"""

import hashlib
import os
from pathlib import Path

import torch
from torch import distributed
from torch.utils.tensorboard import SummaryWriter

from model_store.engines.runtime import Runtime
from model_store.networks import build
from model_store.networks.guided_filter import SIDE
from model_store.networks.mnet import LEVELS
from model_store.store import RESERVED, Checkpoint, Store
from training.console import console
from training.errors import TrainingError
from training.evaluation.paired import lost_interval, score_difference
from training.examples import Examples
from training.fitting.history import resume
from training.fitting.loop import batches, train, validate
from training.fitting.manifests import draft_manifest, publish_chosen, sets_fingerprint
from training.fitting.processes import process_group
from training.fitting.starting import find_checkpoint, take_weights, warn_of_other_levelling
from training.fitting.trainer import Trainer
from training.fitting.validation import Validation
from training.recipe import Recipe, is_shipped, shipped_recipe
from training.trained_on import record_of

FIRST_STAGE = "first-stage-"  # shipped recipes whose weights are not shipped
FEWEST_TO_CHOOSE = 10  # validation photographs


def fit(recipe: Recipe, data: Path, store: Path) -> Checkpoint | None:
    """Returns the published checkpoint; under torchrun, only in the first process."""
    if recipe.name.lower().startswith(RESERVED) and not is_shipped(recipe):
        raise TrainingError(f"Names that begin with {RESERVED} are kept for shipped checkpoints. Set another `name`.")
    with process_group() as (rank, device):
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
        manifest = draft_manifest(recipe, examples, start, teacher, locator, sets_fingerprint(data, recipe))
    recipe = _choosing(examples)
    torch.manual_seed(recipe.train.seed)
    network = build(recipe.network)
    new_layers = take_weights(network, start) if start else set(network.state_dict())
    trainer = Trainer(recipe, network, new_layers, device)
    validation = Validation(recipe, examples.validation, manifest, locator, device)

    identity = manifest.model_dump_json() + os.environ.get("WORLD_SIZE", "1")
    folder = store / ".runs" / f"{recipe.name}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"
    history = resume(trainer, folder / "state.pt")
    if rank > 0:
        for batch in batches(examples, trainer):
            trainer.train(*batch)
        return None
    with SummaryWriter(str(folder), purge_step=trainer.step + 1) as curves:
        if start and not new_layers and trainer.step == 0:  # so that fine-tuning never gets worse unnoticed
            history.start_scores = validate(trainer, validation, history, curves)
        train(trainer, examples, validation, history, curves, folder / "state.pt")
    if history.start_scores and history.score < (before := validation.overall(history.start_scores)):
        console.print(f"Warning: validation fell from {before:.4f} at the start to {history.score:.4f}.")
    if history.step == 0:
        console.print("Training did not improve on the start, so the starting weights are published unchanged.")
    checkpoint = publish_chosen(
        store, data, trainer, validation, history, start, record_of(recipe, data, [start, teacher])
    )
    (folder / "state.pt").unlink()
    if start and start.manifest.task == recipe.task:
        _compare_with_start(checkpoint, start, validation)
    return checkpoint


def _compare_with_start(checkpoint: Checkpoint, start: Checkpoint, validation: Validation) -> None:
    before, after = (validation.cases_of(each) for each in (start, checkpoint))
    console.print(f"Against {start.manifest.reference}: {score_difference(before, after)}")
    if lost := lost_interval(checkpoint.manifest, start.manifest):
        console.print(f"Warning: {lost}")


def _choosing(examples: Examples) -> Recipe:
    """The best of several steps on a few photographs is mostly luck."""
    recipe = examples.recipe
    count = sum(map(len, examples.validation.values()))
    if recipe.train.choose != "best" or count >= FEWEST_TO_CHOOSE:
        return recipe
    console.print(
        f"Validation has {count} of the {FEWEST_TO_CHOOSE} photographs needed to choose a step, so the last step "
        "is taken unless it is worse than the start."
    )
    return recipe.model_copy(update={"train": recipe.train.model_copy(update={"choose": "last-or-start"})})


def _warn_of_small_crops(recipe: Recipe) -> None:
    """A filter whose window has only ever spanned the whole crop marks the field's rim in a whole photograph.

    The window is applied twice: to the sums, and then to the coefficients.
    """
    least = (2 * SIDE - 1) * 2**LEVELS * recipe.network.patch
    crop = recipe.data.crop or recipe.input.size
    if recipe.network.architecture in ("gf-net", "ag-net") and crop < min(least, recipe.input.size):
        console.print(f"Warning: data.crop = {crop} is less than the guided filter's widest window, {least} pixels.")
