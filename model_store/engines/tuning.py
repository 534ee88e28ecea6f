"""Makes a trained network fast: batch norm folded, channels last, reduced precision where the device has it."""

import copy
import math

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from model_store.engines.hardware import has_fast_floats, has_fast_integers
from model_store.engines.int8 import has_int8, quantise
from model_store.engines.winograd import has_winograd, use_winograd
from model_store.networks.linknet import LinkNet

WINOGRAD = "float32, by Winograd's method"
SMALL = 400 * 400  # pixels: a network with a smaller input, as the locator and the disc's are, has small layers


def fast_dtype(device: torch.device) -> torch.dtype:
    """Where a processor lacks bfloat16, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def precision(device: torch.device) -> str:
    """What the tuned path's convolutions compute in, unless `precision_of` keeps a network in float32."""
    dtype = fast_dtype(device)
    if dtype != torch.float32:
        return str(dtype).removeprefix("torch.")
    if has_int8() and (has_fast_integers() or not has_winograd()):
        return "int8"
    return WINOGRAD if has_winograd() else "float32"


def precision_of(network: nn.Module, device: torch.device, shape: tuple[int, int] | None) -> str:
    """The device's precision, or float32 where that is faster for this network and its input's shape.

    It is a rule and not a trial of both, so that one machine always gives the same digits.
    """
    usual, is_small = precision(device), device.type == "cpu" and shape is not None and math.prod(shape) < SMALL
    is_slower = {"bfloat16": is_small and has_fast_floats(), "int8": isinstance(network, LinkNet), WINOGRAD: is_small}
    return "float32" if is_slower.get(usual) else usual


def tuned(network: nn.Module, device: torch.device, shape: tuple[int, int] | None = None) -> nn.Module:
    network = copy.deepcopy(network).eval()
    for stage in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index in range(len(stage) - 1):
            layer, norm = stage[index], stage[index + 1]
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and isinstance(norm, nn.BatchNorm2d):
                stage[index] = fuse_conv_bn_eval(layer, norm, transpose=isinstance(layer, nn.ConvTranspose2d))
                stage[index + 1] = nn.Identity()
    chosen = precision_of(network, device, shape)
    if chosen == "int8":
        quantise(network)
    elif chosen == WINOGRAD:
        use_winograd(network)
    dtype = torch.float32 if chosen == "float32" else fast_dtype(device)
    return network.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
