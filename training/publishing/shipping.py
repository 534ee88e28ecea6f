"""`ship`: a trained checkpoint made ready for others to use."""

from pathlib import Path
from tempfile import TemporaryDirectory

from model_store.engines.runtime import default_device, load_network
from model_store.store import Checkpoint, Store, publish, read_checkpoint
from training.comparison.figures import demixing
from training.datasets import read_set
from training.errors import NoSuchSplit, TrainingError
from training.evaluation import evaluate
from training.fitting.validation import Validation
from training.publishing.card import DEMIXING, model_card, shows_demixing
from training.recipe import Recipe
from training.trained_on import copied_record


def ship(folder: Path, data: Path, store: Path) -> Checkpoint:
    """The validation scores, the threshold and the CDR's interval depend on the locator, so they are made again."""
    checkpoint, known = read_checkpoint(folder), Store(store)
    manifest = checkpoint.manifest
    if manifest.provenance.recipe is None:
        raise TrainingError(f"{folder} was not made by `retinaseg-train fit`: its manifest has no recipe")
    if manifest.locator and manifest.provenance.recipe["data"]["sets"]:
        recipe, locator = Recipe.model_validate(manifest.provenance.recipe), known.find(manifest.locator.name)
        samples = {
            name: [
                sample
                for sample in read_set(data, name, recipe.task)
                if sample.split == "validation" and "disc" not in sample.lacks
            ]
            for name in recipe.data.sets
        }
        manifest = manifest.model_copy(update={"locator": locator.manifest.reference})
        validation = Validation(recipe, samples, manifest, locator, default_device())
        validation.use(load_network(checkpoint))
        manifest = validation.calibrated()
        again = {name: {"score": round(score, 4)} for name, score in validation.scores().items()}
        manifest = manifest.model_copy(update={"scores": manifest.scores | {"validation": again}})
    try:
        report = evaluate(Checkpoint(folder, manifest), known, data)
    except NoSuchSplit as error:
        advice = "A model card needs one: put images/ and masks/ under train/, and other patients' under test/."
        raise TrainingError(f"{error} {advice}") from None
    scores = {
        name: {measure: round(e.value, 4) for measure, e in result.summary.items() if measure != "network_seconds"}
        for name, result in report.sets.items()
    }
    manifest = manifest.model_copy(update={"scores": manifest.scores | {"test": scores}})
    pictures = {DEMIXING: _demixing(checkpoint)} if shows_demixing(manifest) else {}
    return publish(
        store, manifest, checkpoint.weights(), model_card(manifest, report), pictures | copied_record(checkpoint)
    )


def _demixing(checkpoint: Checkpoint) -> bytes:
    with TemporaryDirectory() as scratch:
        demixing({"Photograph": checkpoint}, file := Path(scratch, DEMIXING))
        return file.read_bytes()
