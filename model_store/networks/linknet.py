"""The disc locator: a narrow LinkNet (Chaurasia and Culurciello 2017) with verdicts on the whole picture."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from model_store.manifest import FLAWS, Network
from model_store.networks.kind_head import KindHead
from model_store.networks.levelling import level


class Location(NamedTuple):
    logits: Tensor  # N x 1 x H/2 x W/2: disc
    fundus: Tensor  # N x 1: this is a fundus photograph
    right_eye: Tensor  # N x 1: of a right eye rather than a left
    fovea: Tensor | None = None  # N x 1 x H/4 x W/4
    flaws: Tensor | None = None  # N x 5: the strength of each of `FLAWS`
    classes: Tensor | None = None  # see `KindHead.judge`
    distances: Tensor | None = None
    findings: Tensor | None = None


def normalised(convolution: nn.Conv2d | nn.ConvTranspose2d, relu: bool = True) -> list[nn.Module]:
    layers: list[nn.Module] = [convolution, nn.BatchNorm2d(convolution.out_channels)]
    if relu:
        layers.append(nn.ReLU(inplace=True))
    return layers


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *normalised(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)),
            *normalised(nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), relu=False),
        )
        self.stride = stride
        self.shortcut = nn.Sequential()
        if stride != 1:
            self.shortcut.extend(normalised(nn.Conv2d(inputs, outputs, 1, bias=False), relu=False))

    def forward(self, x: Tensor) -> Tensor:
        # Sampled here: with few channels, oneDNN's backward pass of a strided 1 x 1 convolution crashes the process.
        sampled = x[..., :: self.stride, :: self.stride].contiguous(memory_format=torch.channels_last)
        return F.relu(self.body(x) + self.shortcut(sampled))


class LinkNet(nn.Module):
    """RGB in 0..1, with sides that are multiples of 32, to a `Location`."""

    def __init__(self, spec: Network) -> None:
        super().__init__()
        self.spec = spec
        width = [spec.width * factor for factor in (1, 2, 4, 6, 8)]
        self.stem = nn.Sequential(*normalised(nn.Conv2d(3, width[0], 5, 2, 2, bias=False)))
        self.encoder = nn.ModuleList(
            nn.Sequential(Residual(width[k], width[k + 1], 2), Residual(width[k + 1], width[k + 1], 1))
            for k in range(4)
        )
        self.decoder = nn.ModuleList(
            nn.Sequential(
                *normalised(nn.Conv2d(width[k + 1], width[k], 1, bias=False)),
                *normalised(nn.ConvTranspose2d(width[k], width[k], 4, 2, 1, bias=False)),
            )
            for k in range(4)
        )
        self.head = nn.Conv2d(width[0], 1, 3, padding=1)
        self.fundus = nn.Linear(width[4], 1)
        self.side = nn.Sequential(*normalised(nn.Conv2d(width[3], width[2], 3, padding=2, dilation=2, bias=False)))
        self.right_eye = nn.Linear(width[2] + width[4], 1)
        for parameter in self.right_eye.parameters():  # undecided until it is trained
            nn.init.zeros_(parameter)
        self.fovea = self.flaws = None
        if spec.fovea:
            hidden = normalised(nn.Conv2d(width[1], width[0], 3, padding=1, bias=False))
            spot = nn.Conv2d(width[0], 1, 1)
            self.fovea = nn.Sequential(*hidden, spot)
            nn.init.constant_(spot.get_parameter("bias"), -4)  # nearly all of a picture is no fovea
        if spec.flaws:  # from every level: blur shows in the finest features, a shadow in the coarsest
            self.flaws = nn.Sequential(nn.Linear(sum(width), width[3]), nn.ReLU(), nn.Linear(width[3], len(FLAWS)))
        self.kinds = KindHead(spec.findings) if spec.kinds else None

    def forward(self, image: Tensor) -> Location:
        picture = level(image, self.spec.levelling).to(self.head.weight.dtype, memory_format=torch.channels_last)
        encoded = [self.stem(picture)]
        for stage in self.encoder:
            encoded.append(stage(encoded[-1]))
        x = encoded[4]
        whole = x.mean((2, 3))
        for k in (3, 2, 1):
            x = self.decoder[k](x) + encoded[k]
        logits = self.head(self.decoder[0](x) + encoded[0])

        # Which way the vessels arch from the disc tells the eye, wherever the disc lies in the frame.
        on_disc = F.avg_pool2d(logits.detach().sigmoid(), 8)
        around_disc = (self.side(encoded[3]) * on_disc).sum((2, 3)) / (on_disc.sum((2, 3)) + 0.1)
        return Location(
            logits,
            self.fundus(whole),
            self.right_eye(torch.cat([around_disc, whole], 1)),
            self.fovea(x) if self.fovea else None,
            self.flaws(torch.cat([features.mean((2, 3)) for features in encoded], 1)) if self.flaws else None,
            *(self.kinds(image) if self.kinds else ()),
        )
