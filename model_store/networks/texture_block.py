"""STD-Net's texture block (its Fig. 2)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class TextureBlock(nn.Module):
    """Recovers the edges that the demixer took for texture: convolution, adaptive norm, leaky ReLU, convolution."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.norm = nn.BatchNorm2d(width)
        self.mix = nn.Parameter(torch.tensor([1.0, 0.0]))  # adaptive normalisation: a learnt blend of x and norm(x)
        self.last = nn.Conv2d(width, width, 1)
        for parameter in self.last.parameters():  # start as the plain backbone
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        x = self.first(features)
        return self.last(F.leaky_relu(self.mix[0] * x + self.mix[1] * self.norm(x), 0.2))
