"""A user's own `images/` and `masks/` folders, alone or under `train/`, `validation/` and `test/`."""

import re
from collections import Counter
from functools import partial
from pathlib import Path

from model_store.imaging.decoding import SUFFIXES
from model_store.manifest import Task
from training.datasets.masks import read_binary, read_disc_and_cup
from training.datasets.patients import SIDE as SIDE
from training.datasets.patients import patient_and_eye as patient_and_eye
from training.datasets.patients import patients_and_eyes
from training.datasets.sample import Labels, Sample, Split
from training.errors import TrainingError

SPLITS: dict[str, Split] = {
    "train": "train", "training": "train", "val": "validation", "valid": "validation", "validation": "validation",
    "test": "test", "testing": "test",
}  # fmt: skip
MASK_ENDING = re.compile(r"[ _.-]?(mask|label|seg|gt|manual1?|vessels?)$", re.IGNORECASE)


def pictures(folder: Path, pattern: str = ".*") -> list[Path]:
    """The pictures at any depth whose stems match, in name order, without hidden files."""
    return sorted(
        (
            path
            for path in folder.rglob("*")
            if path.suffix.lower() in SUFFIXES
            and re.fullmatch(pattern, path.stem, re.IGNORECASE)
            and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        ),
        key=lambda path: (path.name, path),
    )


def child(folder: Path, *names: str) -> Path | None:
    """The subfolder with one of the names, in any case."""
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() in names and path.is_dir()), None)


def existing(mask: Path | None) -> Path:
    if mask is None:
        raise TrainingError("it has no mask")
    return mask


def _labels(mask: Path | None, task: Task) -> Labels:
    if task == "vessel":
        return Labels(vessel=read_binary(existing(mask)))
    disc, cup = read_disc_and_cup(existing(mask))
    return Labels(disc=disc, cup=cup)


def read_folders(root: Path, task: Task) -> list[Sample]:
    parts = [(path, SPLITS[path.name.lower()]) for path in sorted(root.iterdir()) if path.name.lower() in SPLITS]
    samples = []
    for part, split in parts or [(root, "train")]:
        images, masks = child(part, "images"), child(part, "masks", "labels")
        if images is None or masks is None:
            raise TrainingError(f"{part} needs the folders images/ and masks/")
        photographs = {path: path.relative_to(images).with_suffix("") for path in pictures(images)}
        exact = {path: path.relative_to(masks).with_suffix("") for path in pictures(masks)}
        for names in (photographs, exact):
            if twice := [str(name) for name, count in Counter(names.values()).items() if count > 1]:
                raise TrainingError(f"{part}: several files are named {', '.join(twice)}. Keep one of each.")
        by_name = {MASK_ENDING.sub("", str(name)).lower(): path for path, name in exact.items()}
        by_name |= {str(name).lower(): path for path, name in exact.items()}
        told = patients_and_eyes(list(photographs.values()), split)
        for (image, name), patient in zip(photographs.items(), told, strict=True):
            labels = partial(_labels, by_name.get(str(name).lower()), task)
            samples.append(Sample(image, split, labels, *patient))
    return samples
