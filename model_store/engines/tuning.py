"""Makes a trained network fast: batch norm folded, channels last, reduced precision where the device has it."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from model_store.engines.hardware import has_fast_floats, has_fast_integers
from model_store.engines.int8 import has_int8, quantise
from model_store.networks.external import ExternalNetwork
from model_store.networks.linknet import LinkNet

SMALL = 400 * 400  # pixels: a network with a smaller input, as the locator and the disc's are, has small layers


def fast_dtype(device: torch.device) -> torch.dtype:
    """The device's fastest floating-point type. A processor without bfloat16 is several times slower in it."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def precision(device: torch.device) -> str:
    """What the tuned path's convolutions compute in, unless `precision_of` keeps a network in float32."""
    dtype = fast_dtype(device)
    if dtype != torch.float32:
        return str(dtype).removeprefix("torch.")
    return "int8" if has_int8() and has_fast_integers() else "float32"


def precision_of(network: nn.Module, device: torch.device, shape: tuple[int, int] | None) -> str:
    """The device's precision, or float32 where that is faster for this network and its input's shape.

    It is a rule and not a trial of both, so that one machine always gives the same digits.
    """
    if isinstance(network, ExternalNetwork):  # we can't know which of its layers bear rounding
        return "float32"
    usual = precision(device)
    is_small = device.type == "cpu" and shape is not None and math.prod(shape) < SMALL
    if usual == "bfloat16" and is_small and has_fast_floats():
        return "float32"
    if usual == "int8" and isinstance(network, LinkNet):
        return "float32"
    return usual


def memory_format(network: nn.Module) -> torch.memory_format:
    """Channels last is faster, but another package's network may rely on PyTorch's usual layout."""
    return torch.contiguous_format if isinstance(network, ExternalNetwork) else torch.channels_last


def _fold_batch_norm(network: nn.Module) -> None:
    """Merges, in place, each batch norm into the convolution before it."""
    for stage in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index in range(len(stage) - 1):
            layer = stage[index]
            norm = stage[index + 1]
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and isinstance(norm, nn.BatchNorm2d):
                stage[index] = fuse_conv_bn_eval(layer, norm, transpose=isinstance(layer, nn.ConvTranspose2d))
                stage[index + 1] = nn.Identity()


class PointwiseConvolution(nn.Module):
    """A 1 x 1 convolution that always runs in oneDNN.

    On one thread PyTorch would choose another library, whose sums round differently, and int8 magnifies that. It would
    be the main cause of different digits from a cohort's workers, which often have one thread, and from a server's.
    """

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight = convolution.weight
        self.bias = convolution.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.mkldnn_convolution(x, self.weight, self.bias, (0, 0), (1, 1), (1, 1), 1)


def _pin_pointwise_convolutions(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, layer in list(parent.named_children()):
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == layer.stride == (1, 1):
                setattr(parent, name, PointwiseConvolution(layer))


def tuned(network: nn.Module, device: torch.device, shape: tuple[int, int] | None = None) -> nn.Module:
    """A fast copy of the network on the device, for inputs with `shape` rows and columns."""
    network = copy.deepcopy(network).eval()
    if not isinstance(network, ExternalNetwork):
        _fold_batch_norm(network)
    chosen = precision_of(network, device, shape)
    if chosen == "int8":
        quantise(network)
    if device.type == "cpu" and torch.backends.mkldnn.is_available() and not isinstance(network, ExternalNetwork):
        _pin_pointwise_convolutions(network)
    dtype = torch.float32 if chosen == "float32" else fast_dtype(device)
    return network.to(device, dtype, memory_format=memory_format(network))  # type: ignore[call-overload]
