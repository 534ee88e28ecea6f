"""Starting weights: whichever layers of a checkpoint fit the network in training."""

from pathlib import Path

import safetensors.torch
from torch import nn

from model_store.store import Checkpoint, Store, read_checkpoint


def find_checkpoint(reference: str, store: Store) -> Checkpoint:
    """By its folder, its `name:version` or its name."""
    return read_checkpoint(Path(reference)) if Path(reference, "manifest.json").is_file() else store.find(reference)


def take_weights(network: nn.Module, start: Checkpoint) -> set[str]:
    """Loads what fits by name and shape, and returns the names of the rest."""
    own = network.state_dict()
    offered = safetensors.torch.load(start.weights())
    fitting = {name: value for name, value in offered.items() if name in own and own[name].shape == value.shape}
    return set(network.load_state_dict(fitting, strict=False).missing_keys)


def lineage(start: Checkpoint | None) -> tuple[str, ...]:
    if start is None:
        return ()
    manifest = start.manifest
    line = f"{manifest.name}, SHA-256 {manifest.sha256[:16]}. {manifest.provenance.description}"
    return (*manifest.provenance.start, line.strip())
