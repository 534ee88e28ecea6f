"""A network's first step: take exposure and colour cast out of the picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from model_store.manifest import Levelling

USUAL_CONTRAST = 0.03  # of green, in a clear photograph
LARGEST_GAIN = 4


def level_and_fold(image: Tensor, kind: Levelling, patch: int) -> Tensor:
    """The levelled picture, with each patch x patch block of pixels folded into channels."""
    if kind != "contrast":
        return F.pixel_unshuffle(level(image, kind), patch)
    slope, offset = (_along_rows(x, patch) for x in _slope_and_offset(image))
    pixels = image.permute(0, 2, 3, 1)
    rows = torch.addcmul(offset, pixels.flatten(2).unflatten(1, (-1, patch)), slope)
    return _folded(_tanh_of_half(rows).reshape_as(pixels).permute(0, 3, 1, 2), patch)


def _along_rows(blocks: Tensor, patch: int) -> Tensor:
    """Interpolates the blocks' values to each patch, laid out as a row of pixels is in memory, which is faster."""
    repeated = blocks.repeat(1, patch, 1, 1).contiguous(memory_format=torch.channels_last)
    return F.interpolate(repeated, scale_factor=16 // patch, mode="bilinear").permute(0, 2, 3, 1).flatten(2)[:, :, None]


def _folded(image: Tensor, patch: int) -> Tensor:
    """`pixel_unshuffle`, at a third of its cost."""
    identity = torch.eye(3 * patch**2, dtype=image.dtype, device=image.device)
    return F.conv2d(image, identity.view(-1, 3, patch, patch), stride=patch)


def _tanh_of_half(x: Tensor) -> Tensor:
    """tanh(x / 2), in place, at a third of `tanh`'s cost."""
    return x.sigmoid_().mul_(2).sub_(1)


def _slope_and_offset(image: Tensor) -> tuple[Tensor, Tensor]:
    """For each 16 x 16 block, the linear map that levels it as `local` does and raises faint contrast to the usual.

    Haze lowers the contrast of all detail alike, so this undoes most of it before the network sees the picture.
    """
    sample = image[..., 1::4, 1::4].float().contiguous()
    weight = sample.mean(1, keepdim=True) + 1e-3

    def local_mean(x: Tensor, side: int) -> Tensor:
        sums = F.avg_pool2d(F.avg_pool2d(torch.cat([x * weight, weight], 1), 4), side, 1, side // 2)
        return sums[:, :-1] / sums[:, -1:]

    mean = local_mean(sample, 3)
    green = F.interpolate(mean[:, 1:2], scale_factor=4, mode="bilinear")
    # Clamped, or the field's rim would dominate the contrast near it.
    deviation = ((sample[:, 1:2] - green).abs() / (green + 0.05)).clamp(max=0.08)
    contrast = local_mean(deviation, 9)
    slope = 10 * (USUAL_CONTRAST / (contrast + 1e-4)).clamp(1, LARGEST_GAIN) / (mean + 0.05)
    return slope, -slope * mean


def _total(x: Tensor) -> Tensor:
    """Each channel's sum, row by row. One long sum would round differently for each number of threads."""
    return x.sum(3, keepdim=True).sum(2, keepdim=True)


def level(image: Tensor, kind: Levelling) -> Tensor:
    """N x 3 x H x W in 0..1, divided by its mean (`global`) or that of the 48 x 48 pixels around (`local`).

    The means are weighted by brightness, so that a black border doesn't count.
    """
    if kind == "none":
        return image
    if kind == "contrast":
        return level_and_fold(image, kind, 1)
    image = image.contiguous()
    weight = (image[:, :1] + image[:, 1:2]).add_(image[:, 2:]).div_(3).add_(1e-3)
    if kind == "global":
        mean = _total(image * weight) / _total(weight)
        return (image - mean) / (mean + 0.05)

    def local_mean(x: Tensor) -> Tensor:
        blocks = x.unflatten(2, (-1, 16)).mean(3).unflatten(3, (-1, 16)).mean(4)  # much faster than avg_pool2d
        return F.avg_pool2d(blocks, 3, 1, 1)

    mean = F.interpolate(local_mean(image * weight) / local_mean(weight), scale_factor=16, mode="bilinear")
    contrast = (image - mean).div_(mean.add_(0.05))
    return _tanh_of_half(contrast.mul_(10))
