"""3 x 3 convolutions by Winograd's method, for older x86 processors with AVX2. Wide ones take under half the time."""

import cv2
import torch
from torch import Tensor, nn

NARROWEST = 32  # with fewer outputs, the transforms cost what the method saves


def has_winograd() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX2" and torch._nnpack_available()  # which also starts NNPACK


class WinogradStage(nn.Module):
    """Convolutions, each with a ReLU, on one channels-last picture. NNPACK wants planes, which OpenCV makes fastest."""

    def __init__(self, convolutions: list[nn.Conv2d]) -> None:
        super().__init__()
        self._layers = [(layer.weight.detach().contiguous(), layer.bias) for layer in convolutions]

    def forward(self, x: Tensor) -> Tensor:
        channels, rows, columns = x.squeeze(0).shape
        x = _transposed(x[0].permute(1, 2, 0).reshape(-1, channels)).view(1, channels, rows, columns)
        for weight, bias in self._layers:
            x = torch._nnpack_spatial_convolution(x, weight, bias, (1, 1)).relu_()
        return _transposed(x.view(-1, rows * columns)).view(1, rows, columns, -1).permute(0, 3, 1, 2)


def _transposed(matrix: Tensor) -> Tensor:
    result = matrix.new_empty(matrix.shape[::-1])
    cv2.transpose(matrix.contiguous().numpy(), result.numpy())
    return result


def _suits(layer: nn.Module) -> bool:
    plain = (3, 3), (1, 1), (1, 1), (1, 1), 1
    return (
        isinstance(layer, nn.Conv2d)
        and (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups) == plain
        and layer.out_channels >= NARROWEST
    )


def use_winograd(network: nn.Module) -> None:
    """Replaces, in place, each `Sequential` of wide 3 x 3 convolutions and their ReLUs."""
    for stage in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        layers = [layer for layer in stage if not isinstance(layer, nn.Identity)]
        convolutions = [layer for layer in layers[::2] if isinstance(layer, nn.Conv2d) and _suits(layer)]
        if layers and 2 * len(convolutions) == len(layers) and all(isinstance(x, nn.ReLU) for x in layers[1::2]):
            del stage[:]
            stage.append(WinogradStage(convolutions))
