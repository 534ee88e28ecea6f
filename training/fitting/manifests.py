"""The manifest of a run: drafted before training, and completed and published with the chosen weights."""

from pathlib import Path
from typing import Any

import safetensors.torch

from model_store.manifest import CHANNELS, TERMS, Manifest, Provenance
from model_store.networks import build
from model_store.store import Checkpoint, publish
from training.datasets import fingerprint, read_set, read_unlabelled
from training.datasets.public import CREDITS
from training.examples import Examples
from training.finishing import finished
from training.fitting.history import History
from training.fitting.starting import lineage
from training.fitting.trainer import Trainer
from training.fitting.validation import Validation
from training.recipe import Recipe


def sets_fingerprint(data: Path, recipe: Recipe) -> str:
    sets = [read_set(data, name, recipe.task) for name in recipe.data.sets]
    sets += [read_unlabelled(data, name, recipe.task) for name in recipe.data.model_labelled]
    return fingerprint(sample for samples in sets for sample in samples if sample.split != "test")


def draft_manifest(
    recipe: Recipe,
    examples: Examples,
    start: Checkpoint | None,
    teacher: Checkpoint | None,
    locator: Checkpoint | None,
    data_sha256: str,
) -> Manifest:
    network = examples.recipe.network
    public = {*recipe.data.sets, *recipe.data.model_labelled} & set(CREDITS)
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
        faint_threshold=recipe.thresholds.faint or (start.manifest.faint_threshold if start else None),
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


def publish_chosen(
    store: Path,
    data: Path,
    trainer: Trainer,
    validation: Validation,
    history: History,
    start: Checkpoint | None,
    files: dict[str, bytes],
) -> Checkpoint:
    """Calibrates and finishes the chosen weights, and publishes them with `files` beside them."""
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
    draft = manifest.model_copy(update=update)
    manifest, weights = finished(trainer.recipe, draft, history.weights, start, data, store, validation.runtime)
    return publish(store, manifest, weights, files=files)
