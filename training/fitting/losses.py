"""The losses of each task. Targets are N x channels x H x W in 0..1; `training/examples` says which channels."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from model_store.manifest import FLAWS
from model_store.networks.linknet import Location
from model_store.networks.mnet import Segmentation
from training.examples.locator import PLANES
from training.recipe import Loss


def dice_loss(logits: Tensor, target: Tensor, dims: tuple[int, ...], known: Tensor | float = 1) -> Tensor:
    """One minus the soft Dice over `dims`. `known` is 0 for an example or a channel that has no label."""
    probability = logits.sigmoid()
    overlap = (probability * target).sum(dims)
    total = (probability + target).sum(dims)
    dice = (2 * overlap + 1) / (total + 1)
    return (known * (1 - dice)).mean()


def centre_line_loss(logits: Tensor, centre_line: Tensor) -> Tensor:
    """The share of the label's centre line that is missed, so that a thin vessel counts as much as a thick one."""
    return ((1 - logits.sigmoid()) * centre_line).sum() / (centre_line.sum() + 1)


def structure_loss(structure: Tensor) -> Tensor:
    """STD-Net's Eq. 2, total variation, as a mean."""
    s = structure.float()
    down = s[..., 1:, :-1] - s[..., :-1, :-1]
    right = s[..., :-1, 1:] - s[..., :-1, :-1]
    return (down * down + right * right + 1e-8).sqrt().mean()


def texture_loss(texture: Tensor) -> Tensor:
    """STD-Net's Eq. 3, the L1 norm, as a mean."""
    return texture.float().abs().mean()


def _heads(output: Segmentation, target: Tensor, weights: Loss) -> list[tuple[float, Tensor, Tensor]]:
    """Each head's weight and logits, with the target at its size."""
    heads = [(1.0, output.logits.float(), target)]
    for logits in output.side_logits if weights.side_outputs else ():
        target = F.avg_pool2d(target, 2)
        heads.append((weights.side_outputs, logits.float(), target))
    return heads


def _demixing(output: Segmentation, weights: Loss) -> dict[str, Tensor]:
    """STD-Net's structure and texture losses, where the network and the recipe have them."""
    terms = {}
    if output.structure is not None and weights.structure:
        terms["structure"] = weights.structure * structure_loss(output.structure)
    if output.texture is not None and weights.texture:
        terms["texture"] = weights.texture * texture_loss(output.texture)
    return terms


def vessel_losses(output: Segmentation, target: Tensor, weights: Loss) -> dict[str, Tensor]:
    heads = _heads(output, target[:, :3], weights)
    finest = output.logits[:, :1].float()
    cross_entropies = [weight * cross_entropy(logits[:, :1], label[:, :1]) for weight, logits, label in heads]
    terms = {
        "cross_entropy": torch.stack(cross_entropies).sum(),
        "dice": weights.dice * dice_loss(finest, target[:, :1], (0, 2, 3)),
    }
    if weights.centre_line:
        terms["centre_line"] = weights.centre_line * centre_line_loss(finest, target[:, 3:])
    if output.logits.shape[1] > 1:
        artery_losses = [weight * _artery_loss(logits[:, 1:], label) for weight, logits, label in heads]
        terms["artery"] = weights.artery * torch.stack(artery_losses).sum()
    return terms | _demixing(output, weights)


def _artery_loss(logits: Tensor, target: Tensor) -> Tensor:
    """The cross-entropy of artery against vein, over the pixels that are labelled as one of them."""
    known = target[:, 1:2] + target[:, 2:3]
    return cross_entropy(logits, target[:, 1:2] / (known + 1e-6), known, reduction="sum") / (known.sum() + 100)


def disc_cup_losses(output: Segmentation, target: Tensor, weights: Loss) -> dict[str, Tensor]:
    """Where a third channel says that the cup is unknown, only the disc counts."""
    known = torch.ones_like(target[:, :2, :1, :1])
    if target.shape[1] > 2:
        known[:, 1] = target[:, 2, :1, :1]
        target = target[:, :2]
    heads = _heads(output, target, weights)
    return {
        "cross_entropy": torch.stack([w * cross_entropy(x, y, known) for w, x, y in heads]).sum(),
        "dice": weights.dice * dice_loss(output.logits.float(), target, (2, 3), known[..., 0, 0]),
    } | _demixing(output, weights)


def locator_losses(output: Location, target: Tensor, weights: Loss) -> dict[str, Tensor]:
    planes = dict(zip(PLANES, target.split(1, 1), strict=False))
    # A label of the whole picture, such as which eye it shows, is stored as a plane of one value.
    flat = {name: plane[..., 0, 0] for name, plane in planes.items()}
    disc = F.avg_pool2d(planes["disc"], 2)
    logits = output.logits.float()
    known = flat.get("disc_known", torch.ones_like(flat["disc"]))
    terms = {
        "cross_entropy": 5 * cross_entropy(logits, disc, known[..., None, None]),
        "dice": weights.dice * dice_loss(logits, disc, (2, 3), known),
        "fundus": 0.6 * cross_entropy(output.fundus.float(), flat["fundus"] * 0.99 + 0.005),
        "eye": 0.3 * cross_entropy(output.right_eye.float(), flat["right_eye"] * 0.98 + 0.01, flat["eye_known"]),
    }
    if output.fovea is not None:
        spot, unknown = (F.avg_pool2d(planes[name], 4) for name in ("fovea", "fovea_unknown"))
        terms["fovea"] = 20 * cross_entropy(output.fovea.float(), spot, 1 - unknown)
    if output.flaws is not None:
        strengths = torch.cat([flat[name] for name in FLAWS], 1)
        terms["flaws"] = weights.flaws * cross_entropy(output.flaws.float(), strengths, flat["flaws_known"])
    return terms
