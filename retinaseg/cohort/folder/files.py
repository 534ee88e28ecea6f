"""Where each photograph's files lie in the result folder, and how they are written."""

import os
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path, PurePosixPath

from retinaseg.cohort.folder.stamps import digest
from retinaseg.files.photographs import MAPS, OBJECTS
from retinaseg.result.row import Row

TABLE = "results.csv"
MASKS = ("vessel", "artery", "vein", "disc", "cup")
# By the column that names a file: its folder, and what follows the photograph's name.
PICTURES = {f"{kind}_mask": ("masks", f"{kind}.png") for kind in MASKS} | {"overlay": ("overlays", "jpg")}
# The files that are written on request, by the flag that asks for them.
EXTRAS = {
    "probabilities": {f"{kind}_probability": (MAPS, f"{kind}.png") for kind in ("vessel", "artery", "disc", "cup")},
    "dicom": {"dicom_seg": (OBJECTS, "seg.dcm"), "dicom_sr": (OBJECTS, "sr.dcm")},
}
FILES = PICTURES | {column: place for files in EXTRAS.values() for column, place in files.items()}
LONGEST_NAME = 200  # bytes, so that an ending still fits in a file name


def file_name(name: str, column: str) -> str:
    """The photograph's name keeps its extension, so that eye.jpg and eye.png don't overwrite each other's files."""
    path, (folder, ending) = PurePosixPath(name), FILES[column]
    if len(encoded := os.fsencode(path.name)) > LONGEST_NAME:
        path = path.with_name(f"{path.name[:40]}-{digest(encoded)[:12]}")
    return f"{folder}/{path}.{ending}"


def has_files(row: Row, columns: Iterable[str], out: Path) -> bool:
    """Whether every file that the row names in these columns exists. A power cut can leave empty ones."""
    files = [out / row[column] for column in columns if row.get(column)]
    return all(file.is_file() and file.stat().st_size for file in files)


def replace_files(name: str, contents: Mapping[str, bytes], out: Path) -> Row:
    """Leaves the photograph with these files and no others. Returns the cells that name them."""
    for column in FILES:
        (out / file_name(name, column)).unlink(missing_ok=True)
    for column, content in contents.items():
        (file := out / file_name(name, column)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return {column: file_name(name, column) for column in contents}


def set_aside(file: Path) -> Path:
    """Renames a file that can't be written again from the journal."""
    names = (file.with_suffix(f".earlier-{k}{file.suffix}") for k in count(1))
    return file.replace(next(name for name in names if not name.exists()))
