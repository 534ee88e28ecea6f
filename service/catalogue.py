"""The store's checkpoints, as `GET /models` and `retinaseg models` list them."""

from contextlib import suppress

from model_store.errors import UnknownModel
from model_store.store import Checkpoint, Store
from retinaseg.result.options import TASKS
from retinaseg.result.records import ModelEntry, Models
from service.settings import Settings


def open_store(settings: Settings) -> Store:
    """With the settings' defaults, which must exist."""
    store = Store(settings.store, {"vessel": settings.vessel_model, "disc-cup": settings.disc_cup_model})
    for task in TASKS:
        store.model(task)
    return store


def catalogue(store: Store) -> Models:
    defaults: dict[Checkpoint, Checkpoint | None] = {}  # each with its locator
    for task in TASKS:
        with suppress(UnknownModel):
            model = store.model(task)
            defaults[model.segmenter] = model.locator
    with suppress(UnknownModel):
        defaults[store.default("locator")] = None
    entries = [
        checkpoint.manifest.model_dump(include={"name", "version", "task", "locator", "scores", "sha256", "terms"})
        | {
            "architecture": checkpoint.manifest.network.architecture,
            "default": checkpoint in defaults,
            "default_locator": (locator := defaults.get(checkpoint)) and locator.manifest.reference.model_dump(),
            "description": checkpoint.manifest.provenance.description,
        }
        for checkpoint in store.checkpoints
    ]
    return Models(models=[ModelEntry.model_validate(entry) for entry in entries])
