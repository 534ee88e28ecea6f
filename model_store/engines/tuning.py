"""Makes a trained network fast: batch norm folded, channels last, reduced precision where the device has it."""

import copy

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from model_store.engines.hardware import has_fast_integers
from model_store.engines.int8 import has_int8, quantise
from model_store.engines.winograd import has_winograd, use_winograd
from model_store.networks.linknet import LinkNet

WINOGRAD = "float32, by Winograd's method"


def fast_dtype(device: torch.device) -> torch.dtype:
    """Where a processor lacks bfloat16, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def precision(device: torch.device) -> str:
    """What the tuned path's convolutions compute in."""
    dtype = fast_dtype(device)
    if dtype != torch.float32:
        return str(dtype).removeprefix("torch.")
    if has_int8() and (has_fast_integers() or not has_winograd()):
        return "int8"
    return WINOGRAD if has_winograd() else "float32"


def tuned(network: nn.Module, device: torch.device) -> nn.Module:
    network = copy.deepcopy(network).eval()
    for stage in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index in range(len(stage) - 1):
            layer, norm = stage[index], stage[index + 1]
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and isinstance(norm, nn.BatchNorm2d):
                stage[index] = fuse_conv_bn_eval(layer, norm, transpose=isinstance(layer, nn.ConvTranspose2d))
                stage[index + 1] = nn.Identity()
    if precision(device) == "int8" and not isinstance(network, LinkNet):  # whose layers are too small to repay it
        quantise(network)
    elif precision(device) == WINOGRAD:
        use_winograd(network)
    return network.to(device, fast_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
