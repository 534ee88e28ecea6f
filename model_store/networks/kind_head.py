"""The part of the locator that names the kind of picture, and gives its distance from that kind's examples."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from model_store.manifest import CLASSES, FAMILIAR
from model_store.networks.convnext import WIDTHS, ConvNeXt

SIZE = 192
FEATURES = sum(WIDTHS)


class KindHead(nn.Module):
    """Its own weights are fitted in closed form, after training: see `training.finishing.kinds`."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ConvNeXt()
        self.mean, self.deviation = nn.Buffer(torch.zeros(FEATURES)), nn.Buffer(torch.ones(FEATURES))
        self.weight, self.bias = nn.Buffer(torch.zeros(len(CLASSES), FEATURES)), nn.Buffer(torch.zeros(len(CLASSES)))
        self.whitening = nn.Buffer(torch.eye(FEATURES))
        self.centres = nn.Buffer(torch.zeros(len(FAMILIAR), FEATURES))  # whitened
        self.limits = nn.Buffer(torch.ones(len(FAMILIAR)))

    def features(self, image: Tensor) -> Tensor:
        """The mean of each of the backbone's channels."""
        small = F.interpolate(image, (SIZE, SIZE), mode="bilinear")
        maps = self.backbone(small.to(self.mean.dtype, memory_format=torch.channels_last))
        return torch.cat([stage.float().mean((2, 3)) for stage in maps], 1)

    def judge(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of `CLASSES`, and the logarithm of each squared Mahalanobis distance over its limit."""
        standard = (features - self.mean) / self.deviation
        distances = ((standard @ self.whitening.float())[:, None] - self.centres).square().mean(2)
        return F.linear(standard, self.weight.float(), self.bias.float()), (distances / self.limits).log()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        return self.judge(self.features(image))
