"""ConvNeXt Atto (Liu et al. 2022), whose ImageNet features describe what kind of picture the locator is shown.

The layers have timm's names, so that the weights of `timm/convnext_atto.d2_in1k` load. They are never trained here.
"""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTHS = (40, 80, 160, 320)
DEPTHS = (2, 2, 6, 2)
# Of ImageNet's pixels, by channel.
MEAN = 0.485, 0.456, 0.406
DEVIATION = 0.229, 0.224, 0.225


class ChannelNorm(nn.LayerNorm):
    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = ChannelNorm(width)
        self.mlp = nn.ModuleDict({"fc1": nn.Conv2d(width, 4 * width, 1), "fc2": nn.Conv2d(4 * width, width, 1)})
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        change = self.mlp["fc2"](F.gelu(self.mlp["fc1"](self.norm(self.conv_dw(x)))))
        return torch.addcmul(x, change, self.gamma[:, None, None])


class ConvNeXt(nn.Module):
    """RGB in 0..1 to each stage's feature map."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, WIDTHS[0], 4, 4), ChannelNorm(WIDTHS[0]))
        self.stages = nn.ModuleList()
        for before, width, depth in zip((None, *WIDTHS), WIDTHS, DEPTHS, strict=False):
            downsample = nn.Sequential()
            if before:  # the stem has already done it for the first stage
                downsample.extend([ChannelNorm(before), nn.Conv2d(before, width, 2, 2)])
            blocks = nn.Sequential(*(Block(width) for _ in range(depth)))
            self.stages.append(nn.Sequential(OrderedDict(downsample=downsample, blocks=blocks)))
        for name, values in (("mean", MEAN), ("deviation", DEVIATION)):
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = [self.stem((image - self.get_buffer("mean")) / self.get_buffer("deviation"))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
