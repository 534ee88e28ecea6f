"""Every network of the two papers by name, and those that installed packages add."""

from collections.abc import Callable
from functools import partial

from torch import nn

from model_store.manifest import Network
from model_store.networks.external import ExternalNetwork
from model_store.networks.linknet import LinkNet
from model_store.networks.mnet import MNet

ARCHITECTURES: dict[str, Callable[[Network], nn.Module]] = {
    "u-net": partial(MNet, skip="concatenate", side_inputs=False),
    "m-net": partial(MNet, skip="concatenate"),
    "gf-net": partial(MNet, skip="guided"),
    "ag-net": partial(MNet, skip="attention"),
    "std-net": partial(MNet, skip="concatenate", demix=True),
    "linknet": LinkNet,
}


def build(spec: Network) -> nn.Module:
    return ARCHITECTURES.get(spec.architecture, ExternalNetwork)(spec)
