"""`images/` and `masks/` folders, alone or under `train/`, `validation/` and `test/`, matched by name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import InvalidParameter
from retinaseg.files.photographs import SYSTEM, find_photographs

Split = Literal["train", "validation", "test"]
SPLITS: dict[str, Split] = {
    "train": "train", "training": "train", "val": "validation", "valid": "validation", "validation": "validation",
    "test": "test", "testing": "test",
}  # fmt: skip
MASK_ENDING = re.compile(r"[ _.-]?(mask|label|seg|gt|manual1?|vessels?)$", re.IGNORECASE)


@dataclass(frozen=True)
class Pair:
    image: Path
    name: Path  # within images/, without the extension
    mask: Path | None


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


def folded(name: Path | str) -> str:
    """As Windows and macOS compare names: in any case, and with either form of an accent."""
    return unicodedata.normalize("NFC", str(name)).lower()


def parts(root: Path) -> list[tuple[Path, Split]]:
    """The folders that should hold images/ and masks/. Zipping or unpacking often wraps them in one more."""
    inside = [path for path in sorted(root.iterdir()) if path.is_dir() and not path.name.startswith(".")]
    inside = [path for path in inside if path.name.lower() not in SYSTEM]
    if splits := [(path, SPLITS[path.name.lower()]) for path in inside if path.name.lower() in SPLITS]:
        return splits
    is_wrapper = len(inside) == 1 and not inside[0].is_symlink() and not child(root, "images")
    within = parts(inside[0]) if is_wrapper else []
    return within if any(child(part, "images") for part, _ in within) else [(root, "train")]


def require_distinct(names: Iterable[Path | str], folder: Path) -> None:
    if twice := [str(name) for name, count in Counter(names).items() if count > 1]:
        raise InvalidParameter(f"{folder}: several files are named {', '.join(twice)}. Keep one of each.")


def pairs(part: Path) -> list[Pair]:
    """Each photograph of images/, in name order, with its mask if masks/ has one."""
    images, masks = child(part, "images"), child(part, "masks", "labels")
    if images is None or masks is None:
        raise InvalidParameter(f"{part} needs the folders images/ and masks/")
    photographs = {path: path.relative_to(images).with_suffix("") for path in pictures(images)}
    drawn = {path: path.relative_to(masks).with_suffix("") for path in pictures(masks)}
    for names in (photographs, drawn):
        require_distinct(names.values(), part)
    exact = {name: path for path, name in drawn.items()}
    loose = {folded(MASK_ENDING.sub("", str(name))): path for path, name in drawn.items()}
    loose |= {folded(name): path for path, name in drawn.items()}

    def mask_of(*names: Path) -> Path | None:
        return next(filter(None, (exact.get(name) or loose.get(folded(name)) for name in names)), None)

    found = [Pair(path, name, mask_of(name, path.relative_to(images))) for path, name in photographs.items()]
    taken = {pair.mask for pair in found}
    for source in find_photographs([images], images):  # scanners name DICOM files IM0001, or by a UID
        name = Path(source.name)
        if name.suffix.lower() not in SUFFIXES and (mask := mask_of(name, name.with_suffix(""))) and mask not in taken:
            found.append(Pair(images / name, name, mask))
    return sorted(found, key=lambda pair: (pair.image.name, pair.image))
