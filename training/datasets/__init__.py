"""Data sets by the name of their folder, split into train, validation and test."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from model_store.errors import Refusal
from model_store.imaging.decoding import read_photograph
from model_store.imaging.photograph import Photograph
from model_store.manifest import Task
from retinaseg.files.labelled import Split
from training.datasets.folders import read_folders
from training.datasets.public import READERS
from training.datasets.sample import Labels, Sample
from training.datasets.unlabelled import read_photographs
from training.errors import TrainingError

__all__ = ["Labels", "Sample", "Split", "fingerprint", "load", "read_set", "read_unlabelled", "spread", "unseen_first"]

NEEDED: dict[Task, tuple[str, ...]] = {"vessel": ("vessel",), "disc-cup": ("disc", "cup"), "locator": ("disc",)}


def read_set(data: Path, name: str, task: Task) -> list[Sample]:
    root = data / name
    if not root.is_dir():
        raise TrainingError(f"There is no folder {root}. The public sets' folders are named {', '.join(READERS)}.")
    reader = READERS.get(root.resolve().name if name == "." else name)
    samples = reader(root) if reader else read_folders(root, task)
    if not samples:
        raise TrainingError(f"No photographs were found in {root}")
    return with_validation(samples)


def read_unlabelled(data: Path, name: str, task: Task) -> list[Sample]:
    """A set whose labels, if it has any, are not wanted. It may be a plain folder of photographs."""
    root = data / name
    if not root.is_dir() or (root.resolve().name if name == "." else name) in READERS:
        return read_set(data, name, task)
    samples = read_photographs(root)
    if not samples:
        raise TrainingError(f"No photographs were found in {root}")
    return with_validation(samples)


def with_validation(samples: list[Sample]) -> list[Sample]:
    """Gives a set that has no validation split one: every tenth training patient, or the last of fewer than ten."""
    patients: dict[object, list[Sample]] = {}
    for sample in samples:
        patients.setdefault(sample.patient or sample.image, []).append(sample)
    parted = [group for group in patients.values() if len({sample.split for sample in group}) > 1]
    if parted:
        names = "; ".join(" and ".join(str(sample.image) for sample in group) for group in parted)
        raise TrainingError(f"One patient's photographs are in different splits. Move them together: {names}")
    if any(sample.split == "validation" for sample in samples):
        return samples
    training = [group for group in patients.values() if group[0].split == "train"]
    held_patients = training[9::10]
    if not held_patients and len(training) > 1:
        held_patients = training[-1:]
    held = {sample for group in held_patients for sample in group}
    return [replace(sample, split="validation") if sample in held else sample for sample in samples]


def spread(samples: list[Sample], limit: int) -> list[Sample]:
    """At most `limit` samples from all over the list. Where they have diagnoses, the rare ones get an equal share."""
    by_diagnosis: dict[tuple[str, ...], list[Sample]] = {}
    for sample in samples:
        by_diagnosis.setdefault(sample.diagnoses[:1], []).append(sample)
    chosen: list[Sample] = []
    for done, group in enumerate(sorted(by_diagnosis.values(), key=len)):
        share = (limit - len(chosen)) // (len(by_diagnosis) - done)
        chosen += group[:: max(1, len(group) // max(share, 1))][:share]
    return chosen


def unseen_first(samples: list[Sample], limit: int) -> list[Sample]:
    """Validation photographs, and training ones where those are too few. A network does too well on the latter."""
    held = spread([sample for sample in samples if sample.split == "validation"], max(limit, 1))[:limit]
    rest = [sample for sample in samples if sample.split == "train"]
    return held + (spread(rest, limit - len(held)) if len(held) < limit else [])


def fingerprint(samples: Iterable[Sample]) -> str:
    """A SHA-256 of the samples' splits, files and points, wherever they are kept."""
    digest = hashlib.sha256()
    for sample in samples:
        given = *getattr(sample.labels, "args", ()), *getattr(sample.labels, "keywords", {}).values()
        for part in (sample.split, sample.grade, sample.image, *given):
            digest.update(part.read_bytes() if isinstance(part, Path) else repr(part).encode())
    return digest.hexdigest()


def load(sample: Sample, task: Task | None) -> tuple[Photograph, Labels]:
    """The photograph with the labels that the task needs, checked. With no task, the photograph alone."""
    try:
        photograph = read_photograph(sample.image)
        labels = sample.labels() if task else Labels()
    except (Refusal, TrainingError, OSError, ValueError) as error:
        raise TrainingError(f"{sample.image}: {error}") from error
    needed = NEEDED[task] if task and sample.fundus else ()
    for name in needed:
        if name in sample.lacks:
            continue
        mask = getattr(labels, name)
        if mask is None or not mask.any():
            raise TrainingError(f"{sample.image}: its {name} label is empty")
        require_size(sample, photograph, mask, "mask")
    if needed and labels.artery is not None:
        require_size(sample, photograph, labels.artery, "mask of arteries and veins")
    return photograph, labels


def require_size(sample: Sample, photograph: Photograph, mask: np.ndarray, what: str) -> None:
    if mask.shape != photograph.shape:
        height, width = photograph.shape
        mask_size = f"{mask.shape[1]} x {mask.shape[0]}"
        raise TrainingError(f"{sample.image}: it is {width} x {height} pixels, but its {what} is {mask_size}")
