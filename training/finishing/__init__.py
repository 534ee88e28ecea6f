"""What is fitted once a network's weights are final: its quality grade, the locator's head, and the healthy eyes.

Each is fitted where the recipe has a table for it. Otherwise the checkpoint keeps its start's, where that still holds.
"""

from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
from torch import Tensor

from model_store.engines.engine import Engine
from model_store.engines.runtime import Runtime
from model_store.engines.weights import serialise
from model_store.manifest import Familiarity, Manifest
from model_store.networks import build
from model_store.store import Checkpoint, Store
from training.finishing import disc_grading, grading, kinds
from training.finishing.backbone import pretrained_head
from training.finishing.disc_examples import DiscReader, make_disc_examples
from training.finishing.findings import cataracts, fit_findings, make_finding_examples
from training.finishing.healthy_eyes import healthy_eyes
from training.finishing.kind_examples import make_kind_examples
from training.recipe import Recipe

HEAD = "kinds."  # the prefix of the head's weights in a locator
Checks = dict[str, dict[str, float]]  # cross-validated figures, by what they check


@dataclass(frozen=True)
class Head:
    """A locator's `KindHead`, with what its manifest needs."""

    weights: dict[str, Tensor]
    familiarity: Familiarity | None
    has_findings: bool
    checks: Checks = field(default_factory=dict)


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
    checkpoints = Store(store)
    state = safetensors.torch.load(weights)
    network = build(manifest.network)
    network.load_state_dict(state)
    draft = Checkpoint(Path(), manifest.model_copy(update={"outputs": ()}))
    runtime.engines[draft] = Engine.of(draft, runtime.device, network=network)
    if start and start.manifest.task != manifest.task:
        start = None
    update: dict[str, object] = {"outputs": ()}
    checks: Checks = {}

    if recipe.quality:
        rows = grading.rated(recipe.quality, data, draft, checkpoints, runtime, store / ".runs")
        update["grading"] = grading.fit_grading(rows)
        checks[" and ".join(recipe.quality.graded)] = grading.cross_validated(rows)
    elif recipe.disc_quality:
        reader = DiscReader(draft, checkpoints.paired(draft).locator, runtime)
        update["grading"] = disc_grading.fit_grading(make_disc_examples(recipe.disc_quality, data, reader))
    elif start and (manifest.task == "disc-cup" or manifest.network.flaws):
        update["grading"] = start.manifest.grading
    if recipe.healthy_eyes:
        update["healthy_eyes"] = healthy_eyes(recipe, data, draft, checkpoints.paired(draft).locator, runtime)

    head = _fitted_head(recipe, data, draft, runtime) or _inherited_head(start)
    if head:
        update["network"] = manifest.network.model_copy(update={"kinds": True, "findings": head.has_findings})
        update["familiarity"] = head.familiarity
        weights = serialise({name: value for name, value in state.items() if not name.startswith(HEAD)} | head.weights)
        checks |= head.checks

    checks = manifest.scores.get("cross-validation", {}) | {name: found for name, found in checks.items() if found}
    if checks:
        update["scores"] = manifest.scores | {"cross-validation": checks}
    return manifest.model_copy(update=update), weights


def _fitted_head(recipe: Recipe, data: Path, locator: Checkpoint, runtime: Runtime) -> Head | None:
    if recipe.kinds is None:
        return None
    head = pretrained_head(recipe.kinds.backbone, findings=recipe.findings is not None)
    examples = make_kind_examples(recipe.kinds, data, head, locator, runtime)
    eyes = make_finding_examples(recipe.findings, data, head, recipe.input.size) if recipe.findings else []
    held_out = kinds.fit_kinds(head, examples + cataracts(eyes))
    checks: Checks = {}
    if eyes:
        checks = fit_findings(head, eyes)
        held_out = kinds.with_findings(head, held_out)
    familiarity = kinds.fit_familiarity(held_out)
    checks |= kinds.cross_validated(held_out, familiarity)
    weights = {HEAD + name: value for name, value in head.state_dict().items()}
    return Head(weights, familiarity, recipe.findings is not None, checks)


def _inherited_head(start: Checkpoint | None) -> Head | None:
    if start is None or not start.manifest.network.kinds:
        return None
    weights = {name: value for name, value in safetensors.torch.load(start.weights()).items() if name.startswith(HEAD)}
    return Head(weights, start.manifest.familiarity, start.manifest.network.findings)
