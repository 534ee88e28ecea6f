"""The one backbone of U-Net, M-Net, GF-Net, AG-Net and STD-Net (Fig. 1 of both papers).

Four levels and a centre, of widths w to 16w. Level 0 is the finest.
"""

import math
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from model_store.manifest import Network
from model_store.networks.demixer import Demixer
from model_store.networks.group_norm import GroupNorm
from model_store.networks.guided_filter import GuidedFilter
from model_store.networks.levelling import level_and_fold
from model_store.networks.texture_block import TextureBlock

LEVELS = 4
MOST_GROUPS = 32
Skip = Literal["concatenate", "guided", "attention"]


class Segmentation(NamedTuple):
    """`logits` is N x outputs x H x W. The rest is for the losses, and given only in training."""

    logits: Tensor
    side_logits: tuple[Tensor, ...] = ()  # at 1/2, 1/4 and 1/8 of the size
    structure: Tensor | None = None
    texture: Tensor | None = None


def convolutions(inputs: int, outputs: int, count: int, norm: str) -> nn.Sequential:
    stage = nn.Sequential()
    groups = outputs if outputs <= MOST_GROUPS else math.gcd(MOST_GROUPS, outputs)
    for index in range(count):
        stage.append(nn.Conv2d(outputs if index else inputs, outputs, 3, padding=1, bias=False))
        stage.append(nn.BatchNorm2d(outputs) if norm == "batch" else GroupNorm(groups, outputs))
        stage.append(nn.ReLU(inplace=True))
    return stage


def skip_connection(kind: Skip, coarse_width: int, fine_width: int) -> nn.Module:
    """A guided filter needs a guide as wide as the coarse features, and the guide is two of the finer level's maps.

    So a level that is not half as wide as the next one, as with `finest_width`, keeps M-Net's plain skip.
    """
    if kind == "concatenate" or coarse_width != 2 * fine_width:
        return nn.ConvTranspose2d(coarse_width, fine_width, 2, 2)
    return GuidedFilter(coarse_width, attention=kind == "attention")


def unfold(x: Tensor, patch: int) -> Tensor:
    """`pixel_shuffle`, in one copy where that makes two."""
    return x.unflatten(1, (-1, patch, patch)).permute(0, 1, 4, 2, 5, 3).flatten(4, 5).flatten(2, 3)


def _channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


class MNet(nn.Module):
    """RGB in 0..1, with sides that are multiples of 16 x `patch`, to logits of the same size."""

    def __init__(
        self,
        spec: Network,
        skip: Skip,
        side_inputs: bool = True,
        demix: bool = False,
    ) -> None:
        super().__init__()
        self.spec = spec
        folded = 3 * spec.patch**2
        width = [spec.finest_width or spec.width, *(spec.width << k for k in range(1, LEVELS + 1))]
        self.demixer = Demixer(folded, width[0]) if demix else None
        self.texture_block = TextureBlock(width[0]) if demix and spec.texture_block else None
        self.inputs = nn.ModuleList(nn.Conv2d(folded, w, 3, padding=1) for w in width[1:LEVELS] if side_inputs)
        encoder_inputs = [folded, *(width[k - 1] + (width[k] if side_inputs else 0) for k in range(1, LEVELS))]
        self.encoder = nn.ModuleList(convolutions(encoder_inputs[k], width[k], 2, spec.norm) for k in range(LEVELS))
        self.centre = convolutions(width[-2], width[-1], 2, spec.norm)
        self.skips = nn.ModuleList(skip_connection(skip, width[k + 1], width[k]) for k in range(LEVELS))
        self.decoder = nn.ModuleList(
            convolutions(2 * width[k], width[k], spec.decoder_convolutions, spec.norm) for k in range(LEVELS)
        )
        self.heads = nn.ModuleList(nn.Conv2d(w, spec.outputs * spec.patch**2, 1) for w in width[:LEVELS])

    def forward(self, image: Tensor) -> Segmentation:
        patch = self.spec.patch
        picture = level_and_fold(image, self.spec.levelling, patch)
        picture = _channels_last(picture.to(next(self.heads.parameters()).dtype))
        if self.demixer:
            texture, texture_features = self.demixer(picture)
            picture = picture - texture

        x, encoded = self.encode(picture)
        decoded: list[Tensor] = []
        for k in reversed(range(LEVELS)):
            side, features = encoded.pop()
            if isinstance(self.skips[k], GuidedFilter):
                x = self.skips[k](torch.cat([side, features], 1), x)
            else:
                x = torch.cat([self.skips[k](x), features], 1)
            x = self.decoder[k](x)
            decoded.insert(0, x)
        if self.texture_block:
            decoded[0] = x + self.texture_block(texture_features)
        if self.training and decoded[0].requires_grad:
            # The head's gradient is channels first, which would slow the backward pass of the finest, costliest layers.
            decoded[0].register_hook(_channels_last)

        logits = [unfold(self.heads[k](decoded[k]), patch) for k in range(LEVELS if self.training else 1)]
        if self.training and self.demixer:
            parts = unfold(picture, patch), unfold(texture, patch)
            return Segmentation(logits[0], tuple(logits[1:]), *parts)
        return Segmentation(logits[0], tuple(logits[1:]))

    def encode(self, picture: Tensor) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The centre's features, and each level's side input and features. Level 0 has no side input of its own."""
        x = side = self.encoder[0](picture)
        encoded = [(side, x)]
        for k in range(1, LEVELS):
            x = F.max_pool2d(x, 2)
            if self.inputs:
                picture = F.avg_pool2d(picture, 2)
                side = F.relu(self.inputs[k - 1](picture))
                x = torch.cat([side, x], 1)
            x = self.encoder[k](x)
            encoded.append((side, x))
        return self.centre(F.max_pool2d(x, 2)), encoded
