"""A user's own `images/` and `masks/` folders as samples, each with its split and its patient."""

from functools import partial
from pathlib import Path

import numpy as np

from model_store.manifest import Task
from retinaseg.errors import InvalidParameter
from retinaseg.files.artery_vein import read_artery_vein
from retinaseg.files.labelled import DISC_CUP_KINDS, VESSEL_KINDS, pairs, parts
from retinaseg.files.masks import read_disc_and_cup, read_mask
from retinaseg.files.patients import patients_and_eyes
from training.datasets.sample import Labels, Sample
from training.errors import TrainingError


def existing(mask: Path | None) -> Path:
    if mask is None:
        raise TrainingError("it has no mask")
    return mask


def _vessels(mask: Path) -> np.ndarray:
    """Arteries and veins in different colours are all vessels."""
    try:
        return read_mask(mask, "vessel")
    except InvalidParameter:
        return read_artery_vein(mask).vessel


def _labels(mask: Path | None, task: Task) -> Labels:
    if task == "vessel":
        return Labels(vessel=_vessels(existing(mask)))
    disc, cup = read_disc_and_cup(existing(mask))
    return Labels(disc=disc, cup=cup)


def read_folders(root: Path, task: Task) -> list[Sample]:
    samples = []
    for part, split in parts(root):
        try:
            found = pairs(part, VESSEL_KINDS if task == "vessel" else DISC_CUP_KINDS)
        except InvalidParameter as error:
            raise TrainingError(str(error)) from None
        patients = patients_and_eyes([pair.name for pair in found], split)
        for pair, patient in zip(found, patients, strict=True):
            samples.append(Sample(pair.image, split, partial(_labels, pair.mask, task), *patient))
    return samples
