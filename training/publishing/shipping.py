"""`ship`: a trained checkpoint made ready for others to use."""

from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from model_store.engines.runtime import Runtime, default_device
from model_store.engines.weights import load_network
from model_store.manifest import Manifest
from model_store.store import Checkpoint, Store, publish, read_checkpoint
from training.comparison.figures import demixing
from training.datasets import read_set
from training.errors import NoSuchSplit, TrainingError
from training.evaluation import evaluate
from training.finishing import finished
from training.fitting.validation import Validation, training_samples_for_threshold
from training.publishing.card import DEMIXING, model_card, shows_demixing
from training.recipe import Recipe
from training.trained_on import copied_record

AFTER_TRAINING = "quality", "kinds", "findings", "disc_quality", "healthy_eyes", "thresholds"  # a recipe's tables


def ship(folder: Path, data: Path, store: Path, recipe: Recipe | None = None) -> Checkpoint:
    """Publishes the checkpoint again, with the latest locator, its test scores and its model card.

    With a `recipe`, whatever is fitted after training is fitted again, by that recipe's tables.
    """
    checkpoint = read_checkpoint(folder)
    checkpoints = Store(store)
    runtime = Runtime()
    manifest = checkpoint.manifest
    weights = checkpoint.weights()
    if manifest.provenance.recipe is None:
        raise TrainingError(f"{folder} was not made by `retinaseg-train fit`: its manifest has no recipe")
    trained = Recipe.model_validate(manifest.provenance.recipe)
    if recipe:
        trained = trained.model_copy(update={name: getattr(recipe, name) for name in AFTER_TRAINING})
        provenance = manifest.provenance.model_copy(update={"recipe": trained.model_dump(mode="json")})
        faint = trained.thresholds.faint or manifest.faint_threshold
        manifest = manifest.model_copy(update={"provenance": provenance, "faint_threshold": faint})
    if manifest.locator and trained.data.sets:
        manifest = _with_latest_locator(checkpoint, manifest, trained, data, checkpoints)
    if recipe:
        manifest, weights = finished(trained, manifest, weights, checkpoint, data, store, runtime)
    try:
        with TemporaryDirectory() as scratch:
            report = evaluate(publish(Path(scratch), manifest, weights), checkpoints, data)
    except NoSuchSplit as error:
        advice = "A model card needs one: put images/ and masks/ under train/, and other patients' under test/."
        raise TrainingError(f"{error} {advice}") from None
    scores = {
        name: {measure: round(e.value, 4) for measure, e in result.summary.items() if measure != "network_seconds"}
        for name, result in report.sets.items()
    }
    manifest = manifest.model_copy(update={"scores": manifest.scores | {"test": scores}})
    pictures = {DEMIXING: _demixing(checkpoint)} if shows_demixing(manifest) else {}
    return publish(store, manifest, weights, model_card(manifest, report), pictures | copied_record(checkpoint))


def _with_latest_locator(
    checkpoint: Checkpoint, manifest: Manifest, recipe: Recipe, data: Path, checkpoints: Store
) -> Manifest:
    """Pairs the manifest with its locator's latest version, and validates and calibrates it again with that."""
    assert manifest.locator is not None
    locator = checkpoints.find(manifest.locator.name)
    samples = {
        name: [s for s in read_set(data, name, recipe.task) if s.split == "validation" and "disc" not in s.lacks]
        for name in recipe.data.sets
    }
    manifest = manifest.model_copy(update={"locator": locator.manifest.reference})
    for_threshold = training_samples_for_threshold(recipe, data)
    validation = Validation(recipe, samples, manifest, locator, default_device(), for_threshold=for_threshold)
    validation.use(load_network(checkpoint))
    calibrated = validation.calibrated()
    again = {name: {"score": round(fmean(cases), 4)} for name, cases in validation.cases_with(calibrated).items()}
    return calibrated.model_copy(update={"scores": manifest.scores | {"validation": again}})


def _demixing(checkpoint: Checkpoint) -> bytes:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, DEMIXING)
        demixing({"Photograph": checkpoint}, file)
        return file.read_bytes()
