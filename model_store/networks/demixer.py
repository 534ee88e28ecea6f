"""STD-Net's structure-texture demixing module (its Fig. 1)."""

import torch
from torch import Tensor, nn

SLOPE = 0.2


class Demixer(nn.Module):
    """Ten convolutions from the picture I to its texture T. The structure is I - T."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for index, centre in enumerate(_linear_start(channels, width, 9)):
            convolution = nn.Conv2d(width if index else channels, width, 3, padding=1)
            nn.init.kaiming_normal_(convolution.weight, SLOPE)
            with torch.no_grad():
                convolution.weight.mul_(0.05)
                convolution.weight[:, :, 1, 1] += centre
                convolution.get_parameter("bias").zero_()
            self.features.extend([convolution, nn.LeakyReLU(SLOPE, inplace=True)])
        self.texture = nn.Conv2d(width, channels, 3, padding=1)
        for parameter in self.texture.parameters():  # start as the plain backbone, whose weights then fit
            nn.init.zeros_(parameter)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """The texture, and the features that it was drawn from, which feed the texture block."""
        features = self.features(picture)
        return self.texture(features), features


def _linear_start(channels: int, width: int, layers: int) -> list[Tensor]:
    """Each layer's centre taps, such that width / 2 mixtures of the channels pass through them all undistorted.

    Texture is the picture's finest detail, which nine random layers this narrow scramble beyond recovery. So channels
    come in pairs, x and -x, and the next layer takes their difference: f(x) - f(-x) = (1 + SLOPE) x.
    """
    pair = torch.arange(width) // 2
    sign = 1 - 2 * (torch.arange(width) % 2)
    first = nn.init.orthogonal_(torch.empty((width + 1) // 2, channels))[pair] * sign[:, None]
    onward = (pair[:, None] == pair) * sign[:, None] * sign / (1 + SLOPE)
    return [first, *[onward] * (layers - 1)]
