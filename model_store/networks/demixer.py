"""STD-Net's structure-texture demixing module (its Fig. 1)."""

from torch import Tensor, nn


class Demixer(nn.Module):
    """Ten convolutions from the picture I to its texture T. The structure is I - T."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for index in range(9):
            convolution = nn.Conv2d(width if index else channels, width, 3, padding=1)
            nn.init.kaiming_normal_(convolution.weight, 0.2)
            self.features.extend([convolution, nn.LeakyReLU(0.2, inplace=True)])
        self.texture = nn.Conv2d(width, channels, 3, padding=1)
        for parameter in self.texture.parameters():  # start as the plain backbone, whose weights then fit
            nn.init.zeros_(parameter)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """The texture, and the features that it was drawn from, which feed the texture block."""
        features = self.features(picture)
        return self.texture(features), features
