"""A U-Net of two levels, as an example of an architecture that a package adds to retinaseg."""

import torch
from torch import Tensor, nn

from model_store.manifest import Network


def block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU())


class SmallUNet(nn.Module):
    def __init__(self, spec: Network) -> None:  # the recipe's table `network`
        super().__init__()
        self.fine = block(3, spec.width)
        self.coarse = nn.Sequential(nn.MaxPool2d(2), block(spec.width, spec.width), nn.Upsample(scale_factor=2))
        self.head = nn.Sequential(block(2 * spec.width, spec.width), nn.Conv2d(spec.width, spec.outputs, 1))

    def forward(self, picture: Tensor) -> Tensor:
        """From N x 3 x H x W to logits of N x outputs x H x W."""
        fine = self.fine(picture)
        return self.head(torch.cat([fine, self.coarse(fine)], 1))
