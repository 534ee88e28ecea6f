"""The store's checkpoints, as `GET /models` and `retinaseg models` list them."""

from model_store.store import DEFAULTS, Store
from service.schemas import ModelEntry, Models


def catalogue(store: Store) -> Models:
    manifests = [checkpoint.manifest for checkpoint in store.checkpoints]
    latest = {(manifest.task, manifest.name): manifest.version for manifest in manifests}
    entries = [
        manifest.model_dump(include={"name", "version", "task", "locator", "scores", "sha256", "terms"})
        | {
            "architecture": manifest.network.architecture,
            "default": manifest.name == DEFAULTS[manifest.task]
            and manifest.version == latest[manifest.task, manifest.name],
            "description": manifest.provenance.description,
        }
        for manifest in manifests
    ]
    return Models(models=[ModelEntry.model_validate(entry) for entry in entries])
