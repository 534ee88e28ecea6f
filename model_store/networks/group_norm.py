"""Group normalisation, as the papers' networks have it, with a backward pass that is fast on a CPU."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class GroupNorm(nn.GroupNorm):
    """PyTorch's backward pass for channels-last maps works one group at a time on a CPU.

    With the one or two channels that a group has at the finest levels, that would be half of a whole training step.
    """

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        if x.is_cpu and x.requires_grad and x.is_contiguous(memory_format=torch.channels_last):
            normalised: Tensor = _AllChannelsAtOnce.apply(x, self.weight, self.bias, self.num_groups, self.eps)
            return normalised
        return super().forward(x)


class _AllChannelsAtOnce(torch.autograd.Function):
    """The same gradients from batch normalisation's kernels, which take all the channels of a picture at once."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, groups: int, eps: float) -> Tensor:
        count, channels, height, width = x.shape
        result, mean, inverse_sd = torch.native_group_norm(
            x, weight, bias, count, channels, height * width, groups, eps
        )
        ctx.save_for_backward(x, weight, mean, inverse_sd)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:  # type: ignore[override]
        x, weight, means, inverse_sds = ctx.saved_tensors
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        pictures = zip(gradient.split(1), x.split(1), means, inverse_sds, strict=True)
        of_x, of_weight, of_bias = zip(*(_gradients(*picture, weight) for picture in pictures), strict=True)
        return torch.cat(of_x), torch.stack(of_weight).sum(0), torch.stack(of_bias).sum(0), None, None


def _gradients(
    gradient: Tensor, x: Tensor, mean: Tensor, inverse_sd: Tensor, weight: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """One picture's gradients of the input, the weight and the bias. `mean` and `inverse_sd` are its groups'."""
    group_size = len(weight) // len(mean)
    values_in_group = group_size * x.shape[2] * x.shape[3]

    def by_channel(by_group: Tensor) -> Tensor:
        return by_group.repeat_interleave(group_size)

    def correction(channel_sums: Tensor) -> Tensor:
        group_sums = (weight * channel_sums).view(-1, group_size).sum(1)
        return by_channel(-inverse_sd * group_sums / values_in_group)

    # First as if the mean and the variance were constants, and then corrected for their dependence on the input.
    statistics = by_channel(mean), by_channel(inverse_sd**-2)
    of_x, of_weight, of_bias = torch.ops.aten.native_batch_norm_backward(
        gradient, x, weight, *statistics, None, None, train=False, eps=0, output_mask=[True] * 3
    )
    of_x += F.batch_norm(x, *statistics, correction(of_weight), correction(of_bias), eps=0)
    return of_x, of_weight, of_bias
