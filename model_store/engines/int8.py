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
    """Whether int8 convolutions work. One is tried, since oneDNN's operators are not a stable part of PyTorch."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    convolution = nn.utils.skip_init(nn.Conv2d, 8, 8, 3, padding=1, bias=False)
    x = torch.ones(1, 8, 4, 4)
    convolution.weight.fill_(1)
    try:
        return torch.allclose(Int8Convolution(convolution, relu=True)(x), convolution(x), rtol=0.01)
    except (AttributeError, RuntimeError, TypeError):
        return False


class Int8Convolution(nn.Module):
    """A convolution that takes and gives float32, and computes in int8.

    It scales each input by that input's own range, so it takes one picture at a time. `signed` is False where the
    input comes from a ReLU, and so has no negative value.
    """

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
        integers = (weight / self._scales[:, None, None, None]).round().contiguous()
        self._sums = integers.sum((1, 2, 3)) * self._scales
        self._packed = torch.ops.onednn.qconv_prepack(
            integers.to(torch.int8), self._scales, 1.0, 0, *self._layout, None
        )

    def forward(self, x: Tensor) -> Tensor:
        channels, rows, columns = x.squeeze(0).shape
        flat = x[0].permute(1, 2, 0).reshape(rows, -1)
        low = min(float(flat.amin()), 0) if self._signed else 0
        high = max(float(flat.amax()), 1e-6)
        scale = (high - low) / 255
        zero = round(-low / scale)  # the 8-bit level that stands for 0

        # We pad, and take the zero level out through the bias, because oneDNN's own zero point costs 50% more time.
        pad = self._padding
        levels = torch.full((rows + 2 * pad, (columns + 2 * pad) * channels), zero, dtype=torch.uint8).numpy()
        inner = levels[pad : pad + rows, pad * channels : (pad + columns) * channels]
        cv2.convertScaleAbs(flat.numpy(), inner, 1 / scale, zero)
        quantised = torch.from_numpy(levels).view(1, len(levels), -1, channels).permute(0, 3, 1, 2)
        bias = self._bias - zero * scale * self._sums

        weights = self._packed, self._scales, self._zeros, bias
        output_format: tuple[object, ...] = 1.0, 0, torch.float32, self._activation, [], ""
        return torch.ops.onednn.qconv2d_pointwise(quantised, scale, 0, *weights, *self._layout, *output_format)


def quantise(network: nn.Module) -> None:
    """Replaces, in place, the convolutions that stand in a `Sequential`, with the ReLU after each.

    A demixer stays in float32: its texture is the picture's faintest detail, which nine roundings in a row would lose.
    """
    exact = [module.features for module in network.modules() if isinstance(module, Demixer)]
    for stage in [module for module in network.modules() if isinstance(module, nn.Sequential) and module not in exact]:
        layers = [layer for layer in stage if not isinstance(layer, nn.Identity)]
        del stage[:]
        follows_relu = False
        while layers:
            layer = layers.pop(0)
            has_relu = False
            if isinstance(layer, nn.Conv2d):
                has_relu = bool(layers) and isinstance(layers[0], nn.ReLU)
                if has_relu:
                    layers.pop(0)
                layer = Int8Convolution(layer, has_relu, signed=not follows_relu)
            stage.append(layer)
            follows_relu = has_relu
