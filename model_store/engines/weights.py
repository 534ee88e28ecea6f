"""A checkpoint's file of weights to a network, and back."""

import safetensors.torch
import torch
from torch import Tensor, nn

from model_store.errors import BadCheckpoint
from model_store.networks import build
from model_store.store import Checkpoint


def load_network(checkpoint: Checkpoint) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers are not ours to use up
        network = build(checkpoint.manifest.network)
    try:
        network.load_state_dict(safetensors.torch.load(checkpoint.weights()))
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise BadCheckpoint(f"{checkpoint.folder}: the weights don't fit the manifest's network") from error
    return network.eval()


def serialise(state: dict[str, Tensor]) -> bytes:
    """A state dict as a checkpoint's float16 safetensors file."""
    limit = torch.finfo(torch.float16).max
    halved = {key: v.clamp(-limit, limit).half() if v.is_floating_point() else v for key, v in state.items()}
    return safetensors.torch.save({key: value.cpu().contiguous() for key, value in halved.items()})
