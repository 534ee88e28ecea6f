"""The part of the locator that names the kind of picture, judges how familiar it is, and notices disease."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from model_store.manifest import CLASSES, FAMILIAR, FINDINGS
from model_store.networks.convnext import WIDTHS, ConvNeXt

SIZE = 192
FEATURES = sum(WIDTHS)


class KindHead(nn.Module):
    """Linear models on a frozen backbone. They are fitted after training: see `training.finishing`."""

    def __init__(self, findings: bool = False) -> None:
        super().__init__()
        self.backbone = ConvNeXt()
        self.mean = nn.Buffer(torch.zeros(FEATURES))
        self.deviation = nn.Buffer(torch.ones(FEATURES))
        self.weight = nn.Buffer(torch.zeros(len(CLASSES), FEATURES))
        self.bias = nn.Buffer(torch.zeros(len(CLASSES)))
        self.whitening = nn.Buffer(torch.eye(FEATURES))
        self.centres = nn.Buffer(torch.zeros(len(FAMILIAR), FEATURES))  # whitened
        self.limits = nn.Buffer(torch.ones(len(FAMILIAR)))
        self.findings = nn.Linear(FEATURES, len(FINDINGS)) if findings else None

    def features(self, image: Tensor) -> Tensor:
        """The mean of each of the backbone's channels."""
        # Channel by channel, because on one thread PyTorch resizes three channels by other sums than on several.
        small = torch.cat([F.interpolate(plane, (SIZE, SIZE), mode="bilinear") for plane in image.split(1, 1)], 1)
        maps = self.backbone(small.to(self.mean.dtype, memory_format=torch.channels_last))
        return torch.cat([stage.float().mean((2, 3)) for stage in maps], 1)

    def standardised(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation

    def judge(self, features: Tensor) -> tuple[Tensor, ...]:
        """The logits of `CLASSES`, the logarithm of each squared Mahalanobis distance over its limit, and `FINDINGS`.

        A finding is present where its output is positive.
        """
        standard = self.standardised(features)
        classes = F.linear(standard, self.weight.float(), self.bias.float())
        whitened = standard @ self.whitening.float()
        distances = ((whitened[:, None] - self.centres).square().mean(2) / self.limits).log()
        if self.findings is None:
            return classes, distances
        return classes, distances, F.linear(standard, self.findings.weight.float(), self.findings.bias.float())

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return self.judge(self.features(image))
