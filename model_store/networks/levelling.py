"""A network's first step: take exposure and colour cast out of the picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from model_store.manifest import Levelling


def level(image: Tensor, kind: Levelling) -> Tensor:
    """N x 3 x H x W in 0..1, divided by its mean (`global`) or that of the 48 x 48 pixels around (`local`).

    The means are weighted by brightness, so that a black border doesn't count.
    """
    if kind == "none":
        return image
    weight = (image[:, :1] + image[:, 1:2] + image[:, 2:]) / 3 + 1e-3
    if kind == "global":
        mean = (image * weight).sum((2, 3), keepdim=True) / weight.sum((2, 3), keepdim=True)
        return (image - mean) / (mean + 0.05)

    def around(x: Tensor) -> Tensor:
        return F.avg_pool2d(F.avg_pool2d(x, 16), 3, 1, 1)

    mean = F.interpolate(around(image * weight) / around(weight), scale_factor=16, mode="bilinear")
    return torch.tanh(5 * (image - mean) / (mean + 0.05))
