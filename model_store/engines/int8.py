"""Convolutions in 8-bit integers, for x86 processors without bfloat16."""

from functools import cache

import cv2
import torch
from torch import Tensor, nn

from model_store.networks.demixer import Demixer

WEIGHT_LIMIT = 63  # 7 bits: without VNNI, the sum of two 8-bit products overflows its 16 bits


@cache
@torch.no_grad()
def has_int8() -> bool:
    """Tried out, since oneDNN's operators are not a stable part of PyTorch."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    convolution, x = nn.utils.skip_init(nn.Conv2d, 8, 8, 3, padding=1, bias=False), torch.ones(1, 8, 4, 4)
    convolution.weight.fill_(1)
    try:
        return torch.allclose(Int8Convolution(convolution, relu=True)(x), convolution(x), rtol=0.01)
    except (AttributeError, RuntimeError, TypeError):
        return False


class Int8Convolution(nn.Module):
    """Float32 in and out. The input's scale is taken from the input itself, so it takes one picture at a time."""

    def __init__(self, convolution: nn.Conv2d, relu: bool, signed: bool = True) -> None:
        super().__init__()
        self._signed = signed
        weight = convolution.weight.detach()
        self._scales = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / WEIGHT_LIMIT
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._bias = torch.zeros(len(weight)) if convolution.bias is None else convolution.bias.detach()
        self._padding = int(convolution.padding[0])
        self._layout = list(convolution.stride), [0, 0], list(convolution.dilation), 1
        self._activation = "relu" if relu else "none"
        whole = (weight / self._scales[:, None, None, None]).round().contiguous()
        self._sums = whole.sum((1, 2, 3)) * self._scales
        self._packed = torch.ops.onednn.qconv_prepack(whole.to(torch.int8), self._scales, 1.0, 0, *self._layout, None)

    def forward(self, x: Tensor) -> Tensor:
        (channels, rows, columns), pad = x.squeeze(0).shape, self._padding
        flat = x[0].permute(1, 2, 0).reshape(rows, -1)
        low, high = min(float(flat.amin()), 0) if self._signed else 0, max(float(flat.amax()), 1e-6)
        scale = (high - low) / 255
        zero = round(-low / scale)
        # Padded here, with the zero level taken out through the bias: oneDNN's own zero point costs half as much again.
        levels = torch.full((rows + 2 * pad, (columns + 2 * pad) * channels), zero, dtype=torch.uint8).numpy()
        inner = levels[pad : pad + rows, pad * channels : (pad + columns) * channels]
        cv2.convertScaleAbs(flat.numpy(), inner, 1 / scale, zero)
        source = torch.from_numpy(levels).view(1, len(levels), -1, channels).permute(0, 3, 1, 2)
        weights = self._packed, self._scales, self._zeros, self._bias - zero * scale * self._sums
        result: tuple[object, ...] = 1.0, 0, torch.float32, self._activation, [], ""
        return torch.ops.onednn.qconv2d_pointwise(source, scale, 0, *weights, *self._layout, *result)


def quantise(network: nn.Module) -> None:
    """Replaces, in place, the convolutions that stand in a `Sequential`, with the ReLU after each.

    Not a demixer's: its texture is the picture's faintest detail, which nine roundings in a row would drown.
    """
    exact = [module.features for module in network.modules() if isinstance(module, Demixer)]
    for stage in [module for module in network.modules() if isinstance(module, nn.Sequential) and module not in exact]:
        layers = [layer for layer in stage if not isinstance(layer, nn.Identity)]
        del stage[:]
        relu = False
        while layers:
            layer = layers.pop(0)
            if isinstance(layer, nn.Conv2d):
                signed, relu = not relu, bool(layers) and isinstance(layers[0], nn.ReLU)
                layer, layers = Int8Convolution(layer, relu, signed), layers[relu:]
            else:
                relu = False
            stage.append(layer)
