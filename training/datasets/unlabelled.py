"""A folder of photographs as samples without labels, with the splits and patients that labels would give them."""

import os
from pathlib import Path

from model_store.imaging.decoding import SUFFIXES
from retinaseg.files.labelled import SPLITS, Split, child
from retinaseg.files.patients import patients_and_eyes
from retinaseg.files.photographs import UNREAD_PICTURES, find_photographs
from training.datasets.sample import Labels, Sample

NOT_PHOTOGRAPHS = {"masks", "labels", "av", "overlays"}  # folders


def _files(root: Path) -> list[Path]:
    """The photographs, found as a cohort finds them, and sorted as a labelled folder's are."""
    names = (source.file.relative_to(os.path.abspath(root)) for source in find_photographs([root], root))
    kept = (name for name in names if NOT_PHOTOGRAPHS.isdisjoint(map(str.lower, name.parent.parts)))
    files = (root / name for name in kept if name.suffix.lower() not in UNREAD_PICTURES)
    return sorted(filter(Path.is_file, files), key=lambda file: (file.name, file))


def _unwrapped(root: Path, files: list[Path]) -> Path:
    """The root, without the folders that zipping wraps around the others.

    A lone folder that holds only files is kept, since its name may be their patient's.
    """
    names = [file.relative_to(root).parts for file in files]
    tops = {name[0] for name in names}
    if len(tops) != 1 or max(map(len, names)) < 3:
        return root
    top = tops.pop()
    return root if top.lower() == "images" else _unwrapped(root / top, files)


def _part(file: Path, root: Path, top: Path) -> tuple[Path, Split]:
    """The outermost folder that is named for a split. A photograph in none trains."""
    for folder in reversed(file.relative_to(root).parents):
        if split := SPLITS.get(folder.name.lower()):
            return root / folder, split
    return top, "train"


def read_photographs(root: Path) -> list[Sample]:
    """The folder's photographs. Where the root or a split has `images/`, only that folder is read."""
    files = _files(root)
    top = _unwrapped(root, files)
    parts: dict[tuple[Path, Split], list[Path]] = {}
    for file in files:
        parts.setdefault(_part(file, root, top), []).append(file)
    samples = []
    for (part, split), inside in sorted(parts.items()):
        folder = child(part, "images") or part
        taken = {file: file.relative_to(folder) for file in inside if file.is_relative_to(folder)}
        names = [name.with_suffix("") if name.suffix.lower() in SUFFIXES else name for name in taken.values()]
        patients = zip(taken, patients_and_eyes(names, split), strict=True)
        samples += [Sample(file, split, Labels, *patient) for file, patient in patients]
    return samples
