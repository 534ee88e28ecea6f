"""A network's first step: take exposure and colour cast out of the picture."""

import torch.nn.functional as F
from torch import Tensor

from model_store.manifest import Levelling


def level(image: Tensor, kind: Levelling) -> Tensor:
    """N x 3 x H x W in 0..1, divided by its mean (`global`) or that of the 48 x 48 pixels around (`local`).

    The means are weighted by brightness, so that a black border doesn't count.
    """
    if kind == "none":
        return image
    weight = (image[:, :1] + image[:, 1:2]).add_(image[:, 2:]).div_(3).add_(1e-3)
    if kind == "global":
        mean = (image * weight).sum((2, 3), keepdim=True) / weight.sum((2, 3), keepdim=True)
        return (image - mean) / (mean + 0.05)

    def around(x: Tensor) -> Tensor:
        blocks = x.unflatten(2, (-1, 16)).mean(3).unflatten(3, (-1, 16)).mean(4)  # much faster than avg_pool2d
        return F.avg_pool2d(blocks, 3, 1, 1)

    mean = F.interpolate(around(image * weight) / around(weight), scale_factor=16, mode="bilinear")
    contrast = (image - mean).div_(mean.add_(0.05))
    return contrast.mul_(10).sigmoid_().mul_(2).sub_(1)  # tanh(5 x), at a third of the cost
