"""Untrained networks whose outputs follow their inputs."""

import torch

from model_store.networks import build


def pictures(shape=(64, 96)):
    return torch.rand(3, 3, *shape, generator=torch.Generator().manual_seed(0))


def lively(spec, shape=(64, 96)):
    """No layer at zero, and batch statistics that fit: a new network in eval mode gives nearly a constant."""
    torch.manual_seed(0)
    network = build(spec)
    with torch.no_grad():
        for weight in network.parameters():
            weight.add_(0.05 * torch.randn_like(weight))
        for _ in range(25 * (spec.norm == "batch" or spec.architecture == "linknet")):
            network(pictures(shape))
    return network
