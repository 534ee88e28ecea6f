"""A user's own `images/`, `masks/` and `av/` folders as samples, each with its split and its patient."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from model_store.manifest import Task
from retinaseg.errors import InvalidParameter
from retinaseg.files.labelled import DISC_CUP_KINDS, VESSEL_KINDS, Pair, child, pairs, parts
from retinaseg.files.mask_sets import folded, name_and_kind
from retinaseg.files.masks import read_disc_and_cup
from retinaseg.files.patients import patients_and_eyes
from retinaseg.files.photographs import pictures
from training.datasets.labels import ARTERY_VEIN_KINDS, disc_cup_labels, existing, vessel_labels
from training.datasets.sample import Labels, Sample
from training.errors import TrainingError

MASK_FOLDERS = "masks", "labels"
ARTERY_VEIN_FOLDER = "av"


def _labels(mask: Path | None, task: Task, **by_kind: Path) -> Labels:
    if task == "vessel":
        return vessel_labels(mask, **by_kind)
    if task == "disc-cup":
        return disc_cup_labels(mask)
    disc, cup = read_disc_and_cup(existing(mask))
    return Labels(disc=disc, cup=cup)


def _masks_by_kind(part: Path) -> dict[str, dict[str, Path]]:
    """The masks in av/, and those in masks/ whose names end in a kind: by the photograph's name, and then by kind."""
    masks: dict[str, dict[str, Path]] = defaultdict(dict)
    for folder_names, usual_kind in ((MASK_FOLDERS, None), ((ARTERY_VEIN_FOLDER,), "artery_vein")):
        folder = child(part, *folder_names)
        if folder is None:
            continue
        for file in pictures(folder):
            name, kind = name_and_kind(file.relative_to(folder).with_suffix("").as_posix())
            kind = kind or usual_kind
            if kind is None:
                continue
            other = masks[folded(name)].setdefault(kind, file)
            if other != file:
                raise TrainingError(f"{other} and {file} may both be the mask of {name}. Keep one.")
    return masks


def _vessel_pairs(part: Path) -> list[tuple[Pair, dict[str, Path]]]:
    """Each photograph with its vessel mask, and with its masks of arteries and veins by kind."""
    masks = _masks_by_kind(part)
    names_vessels = any("vessel" in by_kind for by_kind in masks.values())
    folder_names = MASK_FOLDERS if child(part, *MASK_FOLDERS) else (ARTERY_VEIN_FOLDER,)
    found = []
    for pair in pairs(part, ("vessel",) if names_vessels else VESSEL_KINDS, folder_names):
        name = folded(pair.name.as_posix())
        by_kind = masks.get(name) or masks.get(name + folded(pair.image.suffix), {})
        found.append((pair, {kind: file for kind, file in by_kind.items() if kind in ARTERY_VEIN_KINDS}))
    folder = child(part, ARTERY_VEIN_FOLDER)
    if folder and pictures(folder) and not any(by_kind for _, by_kind in found):
        raise TrainingError(f"No mask in {folder} has the name of a photograph in images/.")
    return found


def read_folders(root: Path, task: Task) -> list[Sample]:
    samples = []
    for part, split in parts(root):
        try:
            found = _vessel_pairs(part) if task == "vessel" else [(pair, {}) for pair in pairs(part, DISC_CUP_KINDS)]
        except InvalidParameter as error:
            raise TrainingError(str(error)) from None
        patients = patients_and_eyes([pair.name for pair, _ in found], split)
        for (pair, by_kind), patient in zip(found, patients, strict=True):
            samples.append(Sample(pair.image, split, partial(_labels, pair.mask, task, **by_kind), *patient))
    return samples
