"""The manifest of a run: drafted before training, and completed and published with the chosen weights."""

from pathlib import Path

from model_store.manifest import CHANNELS, TERMS, Manifest, Provenance
from model_store.store import Checkpoint, publish
from training.datasets import fingerprint, read_set, read_unlabelled
from training.datasets.public import CREDITS
from training.examples import Examples
from training.finishing import finished
from training.fitting.guard import Candidate
from training.fitting.history import History
from training.fitting.starting import lineage
from training.fitting.validation import Validation
from training.recipe import Recipe


def sets_fingerprint(data: Path, recipe: Recipe) -> str:
    """A digest of the recipe's training and validation data."""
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
    uses_public_sets = {*recipe.data.sets, *recipe.data.model_labelled} & set(CREDITS)
    named = {"start": _without_path(recipe.start, start), "teacher": _without_path(recipe.teacher, teacher)}
    inherited = [checkpoint.manifest.terms for checkpoint in (start, teacher) if checkpoint]
    channels = CHANNELS[recipe.task][: network.outputs]
    # Without labelled sets the network learns only the teacher's labels, so it takes the teacher's settings.
    taught = teacher.manifest if teacher and not recipe.data.sets else None
    cup_style = taught.cup_style if taught else None
    own_terms = inherited[0] if inherited else "Not a medical device."
    return Manifest(
        name=recipe.name,
        task=recipe.task,
        network=network,
        input=recipe.input,
        thresholds={name: taught.thresholds.get(name, 0.5) if taught else 0.5 for name in channels},
        locator=locator.manifest.reference if locator else None,
        cup_style="narrow" if recipe.data.cup_styles else cup_style,
        faint_threshold=recipe.thresholds.faint or (start.manifest.faint_threshold if start else None),
        provenance=Provenance(
            description=recipe.description,
            recipe=recipe.model_dump(mode="json") | named,
            data={name: len(sources) for name, sources in examples.sources.items()},
            data_sha256=data_sha256,
            start=lineage(start),
            teacher=lineage(teacher)[-1] if recipe.teacher else None,
        ),
        terms=TERMS if uses_public_sets or TERMS in inherited else own_terms,
    )


def _without_path(given: str | None, found: Checkpoint | None) -> str | None:
    """How the manifest names a start or a teacher: as the recipe did, but never by a path on the user's machine."""
    return found.manifest.name if given and found and given != str(found.manifest.reference) else given


def publish_candidate(
    store: Path,
    data: Path,
    candidate: Candidate,
    validation: Validation,
    history: History,
    start: Checkpoint | None,
    files: dict[str, bytes],
) -> Checkpoint:
    """Completes the manifest, fits what comes after training, and publishes the weights with `files` beside them."""
    scores = {name: {"score": round(score, 4)} for name, score in candidate.scores.items()}
    for name, score in history.start_scores.items():
        scores[name]["starting_score"] = round(score, 4)
    run = {"chosen_step": candidate.step, "training_seconds": round(history.seconds, 1)}
    provenance = candidate.manifest.provenance.model_copy(update=run)
    draft = candidate.manifest.model_copy(update={"scores": {"validation": scores}, "provenance": provenance})
    manifest, weights = finished(validation.recipe, draft, candidate.weights, start, data, store, validation.runtime)
    return publish(store, manifest, weights, files=files)
