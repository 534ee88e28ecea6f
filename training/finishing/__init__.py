"""What is fitted once a network's weights are final: its quality grade, the kinds of picture, the healthy eyes.

Each is fitted where the recipe has a table for it. Otherwise the checkpoint keeps its start's, where that still holds.
"""

from pathlib import Path

import safetensors.torch
from torch import Tensor

from model_store.engines.runtime import Engine, Runtime, serialise
from model_store.manifest import Manifest
from model_store.networks import build
from model_store.store import Checkpoint, Store
from training.finishing import disc_grading, grading, kinds
from training.finishing.healthy_eyes import healthy_eyes
from training.recipe import Recipe

HEAD = "kinds."  # its weights' prefix


def finished(
    recipe: Recipe,
    manifest: Manifest,
    weights: bytes,
    start: Checkpoint | None,
    data: Path,
    store: Path,
    runtime: Runtime,
) -> tuple[Manifest, bytes]:
    """The manifest and the weights to publish."""
    known, state, scores = Store(store), safetensors.torch.load(weights), dict(manifest.scores)
    network, draft = build(manifest.network), Checkpoint(Path(), manifest.model_copy(update={"outputs": ()}))
    network.load_state_dict(state)
    runtime.engines[draft] = Engine(network, runtime.device)
    same_task = start.manifest if start and start.manifest.task == manifest.task else None
    update: dict[str, object] = {}
    checks: dict[str, dict[str, float]] = {}

    if recipe.quality:
        rows = grading.rated(recipe.quality, data, draft, known, runtime, store / ".runs")
        update["grading"] = grading.fit_grading(rows)
        checks[" and ".join(recipe.quality.graded)] = grading.cross_validated(rows)
    elif recipe.disc_quality:
        copies = disc_grading.degraded_discs(recipe.disc_quality, data, draft, known.paired(draft).locator, runtime)
        update["grading"] = disc_grading.fit_grading(copies)
    elif same_task and (manifest.task == "disc-cup" or manifest.network.flaws):
        update["grading"] = same_task.grading
    if recipe.healthy_eyes:
        update["healthy_eyes"] = healthy_eyes(recipe, data, draft, known.paired(draft).locator, runtime)

    head: dict[str, Tensor] = {}
    if recipe.kinds:
        examples = kinds.described(recipe.kinds, data, draft, runtime)
        checks |= kinds.cross_validated(examples)
        head = {HEAD + name: value for name, value in kinds.fit_head(examples).state_dict().items()}
    elif start and same_task and same_task.network.kinds:
        head = {name: value for name, value in safetensors.torch.load(start.weights()).items() if name.startswith(HEAD)}
    if head:
        update["network"], weights = manifest.network.model_copy(update={"kinds": True}), serialise(state | head)
    if checks := {name: found for name, found in checks.items() if found}:
        scores["cross-validation"] = scores.get("cross-validation", {}) | checks
    return manifest.model_copy(update=update | {"scores": scores, "outputs": ()}), weights
