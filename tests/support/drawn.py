"""Tiny drawn data sets, and recipes that fit them in seconds."""

import cv2
import numpy as np
from PIL import Image

from training.recipe import Recipe, merged

RECIPE = """
name = "tiny"
task = "vessel"

[network]
architecture = "ag-net"
width = 4
outputs = 1

[input]
size = 64

[data]
sets = {{ "." = 1 }}

[train]
steps = {steps}
batch = 4
average = 0.9
warm_up = 5
rate = 0.01
validate_every = 20
save_every = 5
mixed_precision = false
"""


def drawn_vessels(seed, size=96):
    rng = np.random.default_rng(seed)
    mask = np.zeros((size, size), np.uint8)
    for _ in range(4):
        cv2.line(mask, *(tuple(map(int, point)) for point in rng.integers(8, size - 8, (2, 2))), 255, 4)
    picture = np.where(mask[..., None] > 0, (120, 40, 20), (210, 110, 60)) + rng.integers(-6, 7, (size, size, 3))
    return picture.astype(np.uint8), mask


def write_set(root, names=tuple(f"eye{k}" for k in range(6))):
    for seed, name in enumerate(names):
        for folder, picture in zip(("images", "masks"), drawn_vessels(seed), strict=True):
            (root / folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(root / folder / f"{name}.png")
    return root


def write_pairs(root, picture, mask, names="ab"):
    """One photograph and its mask, under each of the names."""
    for folder, content in (("images", picture), ("masks", mask)):
        (root / folder).mkdir(parents=True)
        for name in names:
            Image.fromarray(content).save(root / folder / f"{name}.png")
    return root


def changed(recipe, **tables):
    return Recipe.model_validate(merged(recipe.model_dump(exclude_unset=True), tables))


def write_recipe(folder, steps):
    (folder / "tiny.toml").write_text(RECIPE.format(steps=steps))
    return folder / "tiny.toml"
