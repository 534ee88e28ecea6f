"""What the networks do inside, shown on scikit-image's CC0 photograph: the data sets' may not be passed on."""

from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from skimage.data import retina
from torch import Tensor

from model_store.engines.runtime import Runtime
from model_store.engines.weights import load_network
from model_store.imaging.field import find_field
from model_store.imaging.geometry import resize
from model_store.networks.guided_filter import AttentionBlock
from model_store.networks.levelling import level
from model_store.networks.mnet import unfold
from model_store.pipelines.network import gamma_corrected, level_of
from model_store.store import Checkpoint
from training.evaluation.panels import save_panels
from training.fitting.losses import structure_loss

PANEL = 360
# The patches that are shown: left, top and side, as shares of the field's width.
NEAR_DISC = 0.02, 0.2, 0.4
THIN_VESSELS = 0.42, 0.27, 0.2


def _network_input(checkpoint: Checkpoint) -> np.ndarray:
    pixels = retina()
    geometry = checkpoint.manifest.input
    field = find_field(pixels)
    return gamma_corrected(field.cut(pixels, field.square, geometry.size), geometry)


def _tensor(picture: np.ndarray) -> Tensor:
    return torch.from_numpy(picture).permute(2, 0, 1)[None] / 255


def _patch(picture: np.ndarray, place: tuple[float, float, float]) -> np.ndarray:
    left, top, side = (round(share * len(picture)) for share in place)
    return resize(np.ascontiguousarray(picture[top : top + side, left : left + side]), (PANEL, PANEL))


def _grey(values: Tensor, reach: Tensor) -> np.ndarray:
    return _patch((128 + 127 * values / reach).clamp(0, 255).byte().numpy(), NEAR_DISC)


@torch.no_grad()
def demixing(checkpoints: dict[str, Checkpoint], file: Path) -> None:
    """One row for each STD-Net. The three green channels share one grey scale, with 0 in the middle."""
    rows = []
    for label, checkpoint in checkpoints.items():
        network = load_network(checkpoint)
        spec = checkpoint.manifest.network
        picture = _network_input(checkpoint)
        levelled = level(_tensor(picture), spec.levelling)
        folded, features = network.get_submodule("demixer")(F.pixel_unshuffle(levelled, spec.patch))
        green = levelled[0, 1] - levelled[0, 1].median()
        texture = unfold(folded, spec.patch)[0, 1]
        kept = structure_loss(green - texture) / structure_loss(green)
        parts = {"Input": green, f"Structure: {kept:.0%} of its total variation": green - texture, "Texture": texture}
        greys = {name: _grey(part, green.abs().quantile(0.98)) for name, part in parts.items()}
        if spec.texture_block:  # Fig. 3 (d)
            added = network.get_submodule("heads.0")(network.get_submodule("texture_block")(features))
            darker = -unfold(added - added.flatten(2).median(2).values[..., None, None], spec.patch)[0, 0]
            greys["The texture block's vote (dark: vessel)"] = _grey(darker, darker.abs().quantile(0.99))
        rows.append([(label, _patch(picture, NEAR_DISC)), *greys.items()])
    save_panels(rows, file)


@torch.no_grad()
def attention(checkpoint: Checkpoint, file: Path) -> None:
    """Draws an AG-Net's attention map at each level, beside the photograph."""
    network = load_network(checkpoint)
    picture = _network_input(checkpoint)
    maps: list[np.ndarray] = []
    for block in (module for module in network.modules() if isinstance(module, AttentionBlock)):
        block.register_forward_hook(lambda _, __, output: maps.insert(0, output[0, 0].numpy()))
    network(_tensor(picture))
    panels = [("Photograph", resize(picture, (PANEL, PANEL)))]
    for index, values in enumerate(maps):
        grey = cv2.convertScaleAbs(values, alpha=255)
        panels.append((f"Level {index + 1}: mean {values.mean():.2f}", resize(grey, (PANEL, PANEL))))
    save_panels([panels], file)


def thin_vessels(checkpoints: dict[str, Checkpoint], file: Path) -> None:
    """Draws each checkpoint's mask of one patch of thin vessels."""
    run = Runtime()
    panels: list[tuple[str, np.ndarray]] = []
    for label, checkpoint in checkpoints.items():
        picture = _network_input(checkpoint)
        [(maps,)] = run(checkpoint, [picture])
        mask = _patch(maps[0], THIN_VESSELS) > level_of(checkpoint.manifest.thresholds["vessel"])
        panels.append((label, mask * np.uint8(255)))
    green = _patch(picture[..., 1], THIN_VESSELS)
    panels.insert(0, ("Green channel, stretched", cv2.normalize(green, green, 0, 255, cv2.NORM_MINMAX)))
    save_panels([panels[:4], panels[4:]], file)
