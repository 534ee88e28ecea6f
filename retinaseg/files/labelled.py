"""`images/` and `masks/` folders, alone or under `train/`, `validation/` and `test/`, matched by name."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import InvalidParameter
from retinaseg.files.mask_sets import LABEL, folded, name_and_kind, require_distinct
from retinaseg.files.photographs import SYSTEM, find_photographs, pictures

Split = Literal["train", "validation", "test"]
SPLITS: dict[str, Split] = {
    "train": "train", "training": "train", "val": "validation", "valid": "validation", "validation": "validation",
    "test": "test", "testing": "test",
}  # fmt: skip
VESSEL_KINDS = ("vessel", "artery_vein")
DISC_CUP_KINDS = ("disc_cup", "disc")  # a disc includes its cup
NAME_FITS = ("exact", "in any case", "without its kind", "without its label")  # of a mask's name, the closest first


@dataclass(frozen=True)
class Pair:
    image: Path
    name: Path  # within images/, without the extension
    mask: Path | None


def child(folder: Path, *names: str) -> Path | None:
    """The subfolder with one of the names, in any case."""
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() in names and path.is_dir()), None)


def parts(root: Path) -> list[tuple[Path, Split]]:
    """The folders that should hold images/ and masks/. Zipping or unpacking often wraps them in one more."""
    inside = [path for path in sorted(root.iterdir()) if path.is_dir() and not path.name.startswith(".")]
    inside = [path for path in inside if path.name.lower() not in SYSTEM]
    splits = [(path, SPLITS[path.name.lower()]) for path in inside if path.name.lower() in SPLITS]
    if splits:
        return splits
    is_wrapper = len(inside) == 1 and not inside[0].is_symlink() and not child(root, "images")
    within = parts(inside[0]) if is_wrapper else []
    return within if any(child(part, "images") for part, _ in within) else [(root, "train")]


def pairs(part: Path, kinds: Collection[str], mask_folders: Collection[str] = ("masks", "labels")) -> list[Pair]:
    """Each photograph of images/, in name order, with its mask if masks/ has one.

    A mask has its photograph's name, with or without the extension. It may end in one of `kinds`, as `eye_vessel` does.
    """
    images = child(part, "images")
    masks = child(part, *mask_folders)
    if images is None or masks is None:
        raise InvalidParameter(f"{part} needs the folders images/ and masks/")
    photographs = {path: path.relative_to(images).with_suffix("") for path in pictures(images)}
    drawn = {path: path.relative_to(masks).with_suffix("") for path in pictures(masks)}
    for names in (photographs, drawn):
        require_distinct(names.values(), part)
    candidates: dict[tuple[str, str], list[Path]] = defaultdict(list)  # by how closely the name fits, and that name
    for path, name in drawn.items():
        stem, kind = name_and_kind(name.as_posix())
        candidates["exact", name.as_posix()].append(path)
        candidates["in any case", folded(name.as_posix())].append(path)
        if kind in kinds:
            candidates["without its kind", folded(stem)].append(path)
        candidates["without its label", folded(LABEL.sub("", name.as_posix()))].append(path)

    def mask_of(*names: Path) -> Path | None:
        """The mask whose name fits one of a photograph's names most closely."""
        for name, fit in product(names, NAME_FITS):
            fitting = candidates.get((fit, name.as_posix() if fit == "exact" else folded(name.as_posix())), [])
            if len(fitting) > 1:
                raise InvalidParameter(f"{fitting[0]} and {fitting[1]} may both be the mask of {names[0]}. Keep one.")
            if fitting:
                return fitting[0]
        return None

    found = [Pair(path, name, mask_of(name, path.relative_to(images))) for path, name in photographs.items()]
    taken = {pair.mask for pair in found}
    for source in find_photographs([images], images):  # scanners name DICOM files IM0001, or by a UID
        name = Path(source.name)
        mask = None if name.suffix.lower() in SUFFIXES else mask_of(name, name.with_suffix(""))
        if mask and mask not in taken:
            found.append(Pair(images / name, name, mask))
    return sorted(found, key=lambda pair: (pair.image.name, pair.image))
