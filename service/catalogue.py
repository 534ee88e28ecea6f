"""The store's checkpoints, as `GET /models` and `retinaseg models` list them."""

from contextlib import suppress

from model_store.errors import UnknownModel
from model_store.store import Checkpoint, Store
from retinaseg.catalogue.options import TASKS
from retinaseg.catalogue.records import ModelEntry, Models
from service.settings import Settings


def open_store(settings: Settings) -> Store:
    """With the settings' defaults, which must exist."""
    store = Store(settings.store, {"vessel": settings.vessel_model, "disc-cup": settings.disc_cup_model})
    for task in TASKS:
        store.model(task)
    return store


def catalogue(store: Store) -> Models:
    """The current checkpoints come first. A default is current, even if it is pinned to an older version."""
    defaults: dict[Checkpoint, Checkpoint | None] = {}  # each with its locator
    for task in TASKS:
        with suppress(UnknownModel):
            model = store.model(task)
            defaults[model.segmenter] = model.locator
    with suppress(UnknownModel):
        defaults[store.default("locator")] = None
    entries = []
    for checkpoint in store.checkpoints:
        manifest = checkpoint.manifest
        locator = defaults.get(checkpoint)
        fields = manifest.model_dump(include={"name", "version", "task", "locator", "scores", "sha256", "terms"})
        fields |= {
            "architecture": manifest.network.architecture,
            "default": checkpoint in defaults,
            "current": checkpoint in defaults or store.is_current(checkpoint),
            "default_locator": locator.manifest.reference.model_dump() if locator else None,
            "description": manifest.provenance.description,
        }
        entries.append(ModelEntry.model_validate(fields))
    return Models(models=sorted(entries, key=lambda entry: not entry.current))
