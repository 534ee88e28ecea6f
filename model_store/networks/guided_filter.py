"""AG-Net's attention guided filter (its Fig. 2 and Fig. 3)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

RADIUS = 2
LAMBDA = 0.01
SIDE = 2 * RADIUS + 1


class WindowMean(torch.autograd.Function):
    """The zero-padded mean of each window. It is self-adjoint, so its backward pass is its forward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        if x.is_cuda:
            return F.avg_pool2d(x, SIDE, 1, RADIUS)
        with torch.autocast("cpu", enabled=False):  # on a CPU a depthwise convolution is five times as fast
            channels = x.shape[1]
            return F.conv2d(x, x.new_full((channels, 1, SIDE, SIDE), SIDE**-2), padding=RADIUS, groups=channels)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        return WindowMean.forward(ctx, gradient)


def coefficients(small: Tensor, coarse: Tensor, attention: Tensor) -> tuple[Tensor, Tensor]:
    """A_l and B_l of Eq. 3 from I_l, O (N x C x h x w) and T (N x 1 x h x w).

    The slope is Eq. 2 uncentred, mean(T²IO) / (mean(T²I²) + lambda): docs/architecture.md says why.
    """
    mean = WindowMean.apply
    # All in float32, because nearly equal window sums are subtracted.
    t = (attention.float().square() + 1e-4).sqrt()
    ti = small.float() * t
    to = coarse.float() * t
    inside = mean(torch.ones_like(t))  # the share of each window that lies in the picture
    a = mean(ti * to).div_(mean(ti * ti).add_(LAMBDA * inside))
    b = mean(to).addcmul_(a, mean(ti), value=-1).div_(mean(t))
    return mean(a).div_(inside), mean(b).div_(inside)


class AttentionBlock(nn.Module):
    """Fig. 3: I_l and O to the attention map T, N x 1 x h x w in 0..1."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.from_guide = nn.Conv2d(channels, channels, 1)
        self.from_coarse = nn.Conv2d(channels, channels, 1)
        self.score = nn.Conv2d(channels, 1, 1)

    def forward(self, small: Tensor, coarse: Tensor) -> Tensor:
        return self.score(self.from_guide(small).add_(self.from_coarse(coarse)).relu_()).float().sigmoid()


class GuidedFilter(nn.Module):
    """Fig. 2: doubles the size of `coarse` (O) under `guide` (I). Without attention, T is 1 everywhere."""

    def __init__(self, channels: int, attention: bool) -> None:
        super().__init__()
        self.attention = AttentionBlock(channels) if attention else None

    def forward(self, guide: Tensor, coarse: Tensor) -> Tensor:
        small = F.avg_pool2d(guide, 2)
        attention = self.attention(small, coarse) if self.attention else torch.ones_like(small[:, :1])
        a, b = (
            F.interpolate(low.to(guide.dtype), scale_factor=2, mode="bilinear")
            for low in coefficients(small, coarse, attention)
        )
        return b.addcmul_(a, guide)
