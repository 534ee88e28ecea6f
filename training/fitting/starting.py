"""Starting weights: whichever layers of a checkpoint fit the network in training."""

from pathlib import Path

import safetensors.torch
from torch import Tensor, nn

from model_store.manifest import Network
from model_store.networks.mnet import MNet
from model_store.store import Checkpoint, Store, read_checkpoint
from training.console import console
from training.fitting.refolding import can_refold, refolded
from training.recipe import Recipe

SIZE_KEYS = {"width", "finest_width", "patch", "norm", "decoder_convolutions"}  # they decide the weights' shapes


def find_checkpoint(reference: str, store: Store) -> Checkpoint:
    """By its folder, its `name:version` or its name."""
    return read_checkpoint(Path(reference)) if Path(reference, "manifest.json").is_file() else store.find(reference)


def sized_like(start: Checkpoint, recipe: Recipe) -> Recipe:
    """The recipe, with the start's size wherever it states none. A name's next version may have another size."""
    if start.manifest.task != recipe.task:
        return recipe
    unstated = SIZE_KEYS - recipe.network.model_fields_set
    size = start.manifest.network.model_dump(include=unstated)
    return recipe.model_copy(update={"network": recipe.network.model_copy(update=size)})


def _with_first_output(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The weights of a network with two outputs, less the second. The first half of each head makes the first."""
    return {name: value[: len(value) // 2] if name.startswith("heads.") else value for name, value in weights.items()}


def take_weights(network: nn.Module, start: Checkpoint) -> set[str]:
    """Loads what fits by name and shape, and returns the names of the rest."""
    own = network.state_dict()
    offered = safetensors.torch.load(start.weights())
    theirs = start.manifest.network
    if isinstance(network, MNet) and can_refold(theirs, network.spec):
        offered = refolded(offered, theirs, network.spec)
    if isinstance(network, MNet) and (theirs.outputs, network.spec.outputs) == (2, 1):
        offered = _with_first_output(offered)
    fitting = {name: value for name, value in offered.items() if name in own and own[name].shape == value.shape}
    share = sum(value.numel() for value in fitting.values()) / sum(value.numel() for value in own.values())
    if share < 0.5:
        console.print(
            f"Warning: {start.manifest.reference} fills only {share:.0%} of the network, so this run is nearly from "
            f"scratch. It is {theirs.architecture} of width {theirs.width}, with patch {theirs.patch}."
        )
    elif len(fitting) < len(own):
        console.print(f"{start.manifest.reference} fills {share:.1%} of the network. The rest is new.")
    return set(network.load_state_dict(fitting, strict=False).missing_keys)


def warn_of_other_levelling(network: Network, start: Checkpoint) -> None:
    theirs = start.manifest.network.levelling
    if network.levelling != theirs:
        console.print(
            f"Warning: {start.manifest.reference} learnt with another levelling of the light, and has to learn "
            f'`{network.levelling}`. To go on as it is, set network.levelling = "{theirs}".'
        )


def lineage(start: Checkpoint | None) -> tuple[str, ...]:
    """One line for each checkpoint that a run descends from, oldest first."""
    if start is None:
        return ()
    manifest = start.manifest
    line = f"{manifest.name}, SHA-256 {manifest.sha256[:16]}. {manifest.provenance.description}"
    return (*manifest.provenance.start, line.strip())
