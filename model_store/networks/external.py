"""An architecture that another installed package registers, as an entry point in `retinaseg.architectures`."""

from importlib.metadata import entry_points

from torch import Tensor, nn

from model_store.errors import BadCheckpoint
from model_store.manifest import ARCHITECTURE_GROUP, Network
from model_store.networks.levelling import level
from model_store.networks.mnet import Segmentation


def _build_registered(spec: Network) -> nn.Module:
    name = spec.architecture
    found = entry_points(group=ARCHITECTURE_GROUP, name=name)
    targets = sorted({entry.value for entry in found})
    if len(targets) != 1:
        registered = " and ".join(targets) or "nothing"
        raise BadCheckpoint(f"One installed package must register the architecture {name}, but it names {registered}.")
    try:
        network = found[name].load()(spec)
    except Exception as error:  # another package's code may raise anything
        raise BadCheckpoint(f"The architecture {name} ({targets[0]}) could not be built: {error!r}") from error
    if not isinstance(network, nn.Module):
        raise BadCheckpoint(f"The architecture {name} ({targets[0]}) must return a torch.nn.Module.")
    return network


class ExternalNetwork(nn.Module):
    """Levels the picture as the recipe says, and runs the package's network on it.

    That network takes N x 3 x H x W, and returns logits of N x `spec.outputs` x H x W.
    """

    def __init__(self, spec: Network) -> None:
        super().__init__()
        self.spec = spec
        self.network = _build_registered(spec)

    def forward(self, image: Tensor) -> Segmentation:
        logits = self.network(level(image, self.spec.levelling).contiguous())
        expected = (self.spec.outputs, *image.shape[2:])
        if not isinstance(logits, Tensor) or logits.shape[1:] != expected:
            given = tuple(logits.shape[1:]) if isinstance(logits, Tensor) else type(logits).__name__
            raise BadCheckpoint(
                f"The architecture {self.spec.architecture} must return one tensor of logits, with the shape "
                f"{expected} for each picture. It returned {given}."
            )
        return Segmentation(logits)
