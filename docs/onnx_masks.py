"""Gets the vessel, disc and cup masks of a photograph from the ONNX exports, without retinaseg or PyTorch.

    retinaseg-train export retinaseg-locator --out models/locator.onnx
    retinaseg-train export retinaseg-vessel --out models/vessel.onnx
    retinaseg-train export retinaseg-disc-cup --out models/disc-cup.onnx
    python onnx_masks.py models eye.jpg masks

It needs numpy, opencv-python-headless and onnxruntime. It expects an ordinary colour photograph with a black border,
and has none of retinaseg's checks of quality. For research only. Not a medical device.
"""

import json
import os
import sys
from pathlib import Path

import cv2
import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported
import onnxruntime

Square = tuple[int, int, int]  # left, top and side, in the photograph's pixels


class Network:
    """An exported network, with the description that `export` wrote beside it."""

    def __init__(self, file: Path) -> None:
        description = json.loads(file.with_suffix(".json").read_text("utf-8"))
        self.session = onnxruntime.InferenceSession(file)
        self.geometry = description["input"]["geometry"]
        self.thresholds = {output["name"]: output["threshold"] for output in description["outputs"]}

    def probabilities(self, picture: np.ndarray, *names: str) -> list[np.ndarray]:
        batch = (picture.transpose(2, 0, 1)[None].astype(np.float32) / 255) ** (1 / self.geometry["gamma"])
        return [0.5 + 0.5 * np.tanh(logits[0, 0] / 2) for logits in self.session.run(names, {"picture": batch})]


def square_around(x: float, y: float, side: float) -> Square:
    return round(x - side / 2), round(y - side / 2), round(side)


def cut(photograph: np.ndarray, square: Square, size: int) -> np.ndarray:
    """The square at size x size, black where it leaves the photograph."""
    left, top, side = square
    part = cv2.warpAffine(photograph, np.float32([[1, 0, -left], [0, 1, -top]]), (side, side))
    return cv2.resize(part, (size, size), interpolation=cv2.INTER_AREA if side > size else cv2.INTER_CUBIC)


def paste(values: np.ndarray, square: Square, shape: tuple[int, ...]) -> np.ndarray:
    """Undoes `cut` for a map of probabilities."""
    left, top, side = square
    return cv2.warpAffine(cv2.resize(values, (side, side)), np.float32([[1, 0, left], [0, 1, top]]), shape[1::-1])


def largest_region(mask: np.ndarray) -> np.ndarray:
    """The largest connected region, with its holes filled."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(outlines, key=cv2.contourArea)[-1:]
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), largest, -1, 1, cv2.FILLED) > 0


def disc_and_cup(network: Network, photograph: np.ndarray, square: Square) -> list[np.ndarray]:
    """The network sees the square in polar form: rows are radii, and columns are angles that overlap at both ends."""
    size, wrap = network.geometry["size"], network.geometry["wrap"]
    radius, angle = (np.arange(size) + 0.5) / 2, (np.arange(-wrap, size + wrap) + 0.5) / size * 2 * np.pi
    x, y = (np.float32(np.outer(radius, wave(angle)) + (size - 1) / 2) for wave in (np.cos, np.sin))
    polar = cv2.remap(cut(photograph, square, size), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    y, x = np.mgrid[:size, :size] - (size - 1) / 2
    columns = np.float32(np.arctan2(y, x) / (2 * np.pi) % 1 * size + wrap - 0.5)
    rows = np.float32(np.maximum(2 * np.hypot(x, y) - 0.5, 0))
    maps = (cv2.remap(each, columns, rows, cv2.INTER_LINEAR) for each in network.probabilities(polar, "disc", "cup"))
    return [paste(each, square, photograph.shape) for each in maps]


def segment(models: Path, photograph: np.ndarray) -> dict[str, np.ndarray]:
    """`photograph` is RGB. Without a disc in view, only the vessels are returned."""
    locator, vessels, discs = (Network(models / f"{name}.onnx") for name in ("locator", "vessel", "disc-cup"))

    # Find the field, which is the lit part. Black out the rest, and brighten a dim photograph.
    brightness = cv2.medianBlur(photograph.max(2), 5)
    field = largest_region(brightness > np.percentile(brightness, 2) + 8)
    gain = max(1, 110 / np.percentile(brightness[field], 99))
    photograph = cv2.convertScaleAbs(photograph * field[..., None], alpha=gain)
    left, top, width, height = cv2.boundingRect(field.astype(np.uint8))
    square = square_around(left + width / 2, top + height / 2, 1.02 * max(width, height))

    def mask_of_field(network: Network, name: str) -> np.ndarray:
        (probability,) = network.probabilities(cut(photograph, square, network.geometry["size"]), name)
        return field & (paste(probability, square, field.shape) > network.thresholds[name])

    masks = {"vessel": mask_of_field(vessels, "vessel")}
    rows, columns = np.nonzero(largest_region(mask_of_field(locator, "disc")))
    if rows.size:
        diameter = 2 * np.sqrt(rows.size / np.pi)
        crop = square_around(columns.mean() + 0.5, rows.mean() + 0.5, 2 * discs.geometry["reach"] * diameter)
        disc, cup = disc_and_cup(discs, photograph, crop)
        masks["disc"] = largest_region(disc > discs.thresholds["disc"])
        masks["cup"] = largest_region(cup > discs.thresholds["cup"]) & masks["disc"]
    return masks


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    models, file, out = map(Path, sys.argv[1:])
    if (photograph := cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)) is None:
        sys.exit(f"{file} can't be read as a picture.")
    out.mkdir(parents=True, exist_ok=True)
    for name, mask in segment(models, photograph).items():
        cv2.imwrite(str(out / f"{file.stem}.{name}.png"), mask * np.uint8(255))
        print(f"{name}: {mask.sum()} pixels")
