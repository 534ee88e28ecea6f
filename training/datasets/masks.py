"""The public sets' own kinds of mask. The library reads the kinds that users draw."""

from pathlib import Path

import numpy as np
from PIL import Image

from retinaseg.files.masks import read_samples


def read_colours(path: Path) -> np.ndarray:
    """Rows x columns x channels, int32."""
    return read_samples(path).astype(np.int32)


def read_level(path: Path, lowest: int) -> np.ndarray:
    return read_colours(path)[..., 0] >= lowest


def read_arteries_and_veins(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Red is artery and blue vein. Green or white, a crossing or unsure, is neither."""
    with Image.open(path) as image:
        red, green, blue = np.moveaxis(np.asarray(image.convert("RGB")) > 127, -1, 0)
    return red & ~green & ~blue, blue & ~green & ~red
