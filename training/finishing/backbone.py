"""The frozen backbone of the locator's head, and the features that it gives a picture."""

from pathlib import Path

import httpx
import numpy as np
import safetensors.torch
import torch

from model_store.imaging.geometry import resize
from model_store.networks.kind_head import KindHead


def pretrained_head(backbone: str, findings: bool) -> KindHead:
    """A head whose linear models are still to be fitted. `backbone` is a file, or a model's name on Hugging Face."""
    if Path(backbone).is_file():
        content = Path(backbone).read_bytes()
    else:
        url = f"https://huggingface.co/{backbone}/resolve/main/model.safetensors"
        content = httpx.get(url, follow_redirects=True).raise_for_status().content
    weights = {name: value for name, value in safetensors.torch.load(content).items() if not name.startswith("head.")}
    head = KindHead(findings).eval()
    head.backbone.load_state_dict(weights)
    return head


@torch.no_grad()
def features_of(head: KindHead, picture: np.ndarray, size: int) -> np.ndarray:
    """The features of an RGB picture, once it has the `size` at which the locator is shown it."""
    image = torch.from_numpy(resize(picture, (size, size)))[None].permute(0, 3, 1, 2) / 255
    return head.features(image)[0].numpy()


def set_weights(head: KindHead, values: dict[str, np.ndarray]) -> None:
    head.load_state_dict({name: torch.from_numpy(value) for name, value in values.items()}, strict=False)
