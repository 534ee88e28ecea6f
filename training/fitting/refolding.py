"""An M-Net's weights, made to fit one that folds larger patches or whose finest level is wider.

The new network computes what the old one would on a smaller copy of the picture, which is a far better start than none.
"""

import torch
from torch import Tensor

from model_store.manifest import Network


def can_refold(old: Network, new: Network) -> bool:
    finest = [spec.finest_width or spec.width for spec in (old, new)]
    alike = old.model_copy(update={key: getattr(new, key) for key in ("patch", "finest_width", "levelling")}) == new
    grows = new.patch % old.patch == 0 and finest[1] % finest[0] == 0
    return new.architecture == "m-net" and alike and grows


def refolded(weights: dict[str, Tensor], old: Network, new: Network) -> dict[str, Tensor]:
    """Each new channel copies an old one, and the layers that read the copies share out the old weight among them."""
    width = old.finest_width or old.width
    copies = (new.finest_width or new.width) // width
    # Each of these holds, for every new channel, the index of the old channel that it copies.
    finest = torch.arange(width).repeat_interleave(copies)
    within = torch.arange(old.patch).repeat_interleave(new.patch // old.patch)
    pixels = (within[:, None] * old.patch + within).flatten()

    def folded(channels: int) -> Tensor:
        """The same for a picture of so many channels, after each patch is folded into channels."""
        return (torch.arange(channels)[:, None] * old.patch**2 + pixels).flatten()

    side = torch.arange(2 * old.width)
    reads = {
        "encoder.0.0": folded(3),
        "encoder.1.0": torch.cat([side, len(side) + finest]),
        "decoder.0.0": torch.cat([finest, width + finest]),
    }
    result = {}
    for name, value in weights.items():
        layer = name.rpartition(".")[0]
        in_finest = name.startswith(("encoder.0.", "decoder.0."))
        value = value.float()
        if value.ndim and name.startswith("heads"):
            value = value[folded(old.outputs)]
        elif value.ndim and (in_finest or layer == "skips.0"):
            value = value.index_select(int(name == "skips.0.weight"), finest)  # a transposed convolution's are second
        sources = reads.get(layer)
        if sources is None and name.startswith("inputs"):
            sources = folded(3)
        elif sources is None and (in_finest or layer == "heads.0"):
            sources = finest
        if value.ndim == 4 and sources is not None:
            value = value[:, sources] * _shares(sources, len(value))[..., None, None]
        result[name] = value
    return result


def _shares(sources: Tensor, readers: int) -> Tensor:
    """Random shares that add up to 1 over the copies of each old channel. With even shares, all would learn alike."""
    shares = torch.rand(readers, len(sources)) + 0.3
    old_channels = int(sources.max()) + 1
    totals = torch.zeros(readers, old_channels).index_add_(1, sources, shares)
    return shares / totals[:, sources]
