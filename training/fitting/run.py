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
from model_store.manifest import Manifest
from model_store.networks import build
from model_store.networks.guided_filter import SIDE
from model_store.store import RESERVED, Checkpoint, Store
from training.console import console
from training.errors import TrainingError
from training.evaluation.paired import lost_interval
from training.examples import Examples
from training.fitting.guard import no_worse_than_start, trained_candidate
from training.fitting.history import resume
from training.fitting.loop import batches, train, validate
from training.fitting.manifests import draft_manifest, publish_candidate, sets_fingerprint
from training.fitting.processes import process_group
from training.fitting.starting import find_checkpoint, sized_like, take_weights, warn_of_other_levelling
from training.fitting.trainer import Trainer
from training.fitting.validation import Validation, training_samples_for_threshold
from training.recipe import Recipe, is_shipped, shipped_recipe
from training.trained_on import record_of

FIRST_STAGE = "first-stage-"  # shipped recipes whose weights are not shipped
FEWEST_TO_CHOOSE = 10  # validation photographs


def fit(
    recipe: Recipe, data: Path, store: Path, device_name: str = "auto", allow_worse: bool = False
) -> Checkpoint | None:
    """Returns the published checkpoint; under torchrun, only in the first process.

    A checkpoint that is worse than its start is published only with `allow_worse`.
    """
    if recipe.name.lower().startswith(RESERVED) and not is_shipped(recipe):
        raise TrainingError(f"Names that begin with {RESERVED} are kept for shipped checkpoints. Set another `name`.")
    with process_group(device_name) as (rank, device):
        console.quiet = rank > 0
        return _fit(recipe, data, store, rank, device, allow_worse)


def _train_first_stage(recipe: Recipe, data: Path, store: Path, rank: int, device: torch.device) -> None:
    """Trains the shipped recipe that this one starts from, unless the store has its checkpoint."""
    if not (recipe.start and recipe.start.startswith(FIRST_STAGE)):
        return
    stage = shipped_recipe(recipe.start)
    if stage is None or any(checkpoint.manifest.name == stage.name for checkpoint in Store(store).checkpoints):
        return
    console.print(f"Training {stage.name} first, which {recipe.name} starts from")
    _fit(stage, data, store, rank, device, allow_worse=True)
    if distributed.is_initialized():
        distributed.barrier()


def _teacher(recipe: Recipe, start: Checkpoint | None, checkpoints: Store) -> Checkpoint | None:
    teacher = find_checkpoint(recipe.teacher, checkpoints) if recipe.teacher else start
    teaches = recipe.teacher or recipe.data.model_labelled or recipe.data.blend
    if teacher and teaches and teacher.manifest.task != recipe.task:
        raise TrainingError(f"{recipe.teacher or recipe.start} is no {recipe.task} checkpoint, so it can't teach one")
    return teacher


def _run_folder(store: Path, manifest: Manifest) -> Path:
    """The draft manifest holds the recipe, the start and the data's digest, so a change in any starts a new run."""
    identity = manifest.model_dump_json() + os.environ.get("WORLD_SIZE", "1")
    return store / ".runs" / f"{manifest.name}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"


def _fit(
    recipe: Recipe, data: Path, store: Path, rank: int, device: torch.device, allow_worse: bool
) -> Checkpoint | None:
    """Trains in this process. Only the first process, of `rank` 0, also validates and publishes the checkpoint."""
    _train_first_stage(recipe, data, store, rank, device)
    checkpoints = Store(store)
    start = find_checkpoint(recipe.start, checkpoints) if recipe.start else None
    locator = None if recipe.task == "locator" else checkpoints.find(recipe.locator, "locator")
    teacher = _teacher(recipe, start, checkpoints)
    # A shipped recipe may change its start on purpose, and give up a little Dice for speed or for steadiness.
    is_shipped_recipe = recipe.name.startswith((RESERVED, FIRST_STAGE)) and is_shipped(recipe)
    if start:
        recipe = sized_like(start, recipe)
    if recipe.input.size % recipe.coarsest_pixel:
        patch = recipe.network.patch
        raise TrainingError(f"With network.patch = {patch}, input.size must be a multiple of {recipe.coarsest_pixel}.")
    _warn_of_small_crops(recipe)
    if start and not is_shipped_recipe:
        warn_of_other_levelling(recipe.network, start)

    with console.status("Reading and checking the data"):
        examples = Examples(recipe, data, teacher, Runtime(device), rank, checkpoints, store / ".runs" / "labels")
        manifest = draft_manifest(recipe, examples, start, teacher, locator, sets_fingerprint(data, recipe))
    recipe = _recipe_for_validation_size(examples)
    torch.manual_seed(recipe.train.seed)
    network = build(recipe.network)
    new_layers = take_weights(network, start) if start else set(network.state_dict())
    trainer = Trainer(recipe, network, new_layers, device)
    scores_arteries = _scores_arteries(recipe, start)
    for_threshold = training_samples_for_threshold(recipe, data)
    validation = Validation(recipe, examples.validation, manifest, locator, device, scores_arteries, for_threshold)

    folder = _run_folder(store, manifest)
    history = resume(trainer, folder / "state.pt")
    if rank > 0:
        for batch in batches(examples, trainer):
            trainer.train(*batch)
        return None
    with SummaryWriter(str(folder), purge_step=trainer.step + 1) as curves:
        if start and not new_layers and trainer.step == 0:  # so that the starting weights can be chosen too
            validate(trainer, validation, history, curves)
        train(trainer, examples, validation, history, curves, folder / "state.pt")

    if start and start.manifest.task == recipe.task:
        candidate = no_worse_than_start(validation, history, start, checkpoints, allow_worse or is_shipped_recipe)
    else:
        candidate = trained_candidate(validation, history)
    record = record_of(recipe, data, [start, teacher])
    checkpoint = publish_candidate(store, data, candidate, validation, history, start, record)
    (folder / "state.pt").unlink()
    if start and start.manifest.task == recipe.task:
        _warn_of_lost_interval(checkpoint, start)
    return checkpoint


def _scores_arteries(recipe: Recipe, start: Checkpoint | None) -> bool:
    """Whether validation can score arteries and veins, which a vessel network's second output tells apart.

    The start must have that output too, because its score is compared with the trained network's.
    """
    return recipe.network.outputs == 2 and (start is None or start.manifest.network.outputs == 2)


def _warn_of_lost_interval(checkpoint: Checkpoint, start: Checkpoint) -> None:
    if lost := lost_interval(checkpoint.manifest, start.manifest):
        console.print(f"Warning: {lost}")


def _recipe_for_validation_size(examples: Examples) -> Recipe:
    """The recipe, but choosing the last step where validation is small: the best step there is mostly luck."""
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
    least = (2 * SIDE - 1) * recipe.coarsest_pixel
    crop = recipe.crop
    if recipe.network.architecture in ("gf-net", "ag-net") and crop < min(least, recipe.input.size):
        console.print(f"Warning: data.crop = {crop} is less than the guided filter's widest window, {least} pixels.")
