"""Finds the photographs among the files and folders that a user names."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from model_store.imaging.decoding import SUFFIXES
from model_store.imaging.decoding.dicom import is_dicom
from model_store.imaging.decoding.raster import SIGNATURES

SYSTEM = {"thumbs.db", "desktop.ini", "dicomdir", "__macosx", "@eadir", "$recycle.bin", "system volume information"}
UNREAD_PICTURES = {".heic", ".heif", ".avif", ".jxl", ".cr2", ".nef", ".dng"}  # each gets a row that says so
SIGNATURE_BYTES = 132  # enough to tell a file's format: DICOM's signature follows 128 bytes
JOURNAL = ".journal.sqlite"  # marks a result folder
OBJECTS = "dicom-results"  # not "dicom", which is where many keep their photographs
MAPS = "probabilities"
CROPS = "disc-crops"
COMPARISONS = "disc-comparisons"
SEGMENTS = "vessel-segments"
OUTPUTS = ("masks", "overlays", MAPS, OBJECTS, CROPS, COMPARISONS, SEGMENTS)


@dataclass(frozen=True)
class PhotographFile:
    """A photograph on disk."""

    file: Path
    name: str  # the path in the table: from the folder that the given paths share


def printable(name: str) -> str:
    """A file name whose bytes are no UTF-8 keeps them, as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _is_photograph(file: Path) -> bool:
    """By its extension or, since scanners name DICOM files IM0001 or by a UID, by its first bytes."""
    if file.suffix.lower() in SUFFIXES | UNREAD_PICTURES:
        return file.is_file() or not file.exists()  # a broken link gets its row
    try:
        if not file.is_file():
            return False
        with file.open("rb") as content:
            start = content.read(SIGNATURE_BYTES)
    except OSError:
        return False
    return is_dicom(start) or start.startswith(SIGNATURES)


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith((".", "~$")) and name.lower() not in SYSTEM)


def _walk(folder: Path, unreadable: list[OSError], skipped: Iterable[Path] = ()) -> Iterator[Path]:
    """The visible files at any depth, without the pictures in a result folder. Links are followed."""
    seen = {str(path) for path in skipped}
    for root, folders, files in os.walk(folder, onerror=unreadable.append, followlinks=True):
        real = os.path.realpath(root)
        if real in seen:  # a loop of links, or this run's results
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in _visible(folders) if not (JOURNAL in files and name in OUTPUTS)]
        yield from (Path(root, name) for name in _visible(files))


def pictures(folder: Path, pattern: str = ".*") -> list[Path]:
    """The files with a picture's extension whose stems match, in the order of their names. They may be masks."""
    found = (file for file in _walk(folder, []) if file.suffix.lower() in SUFFIXES)
    matching = (file for file in found if re.fullmatch(pattern, file.stem, re.IGNORECASE))
    return sorted(matching, key=lambda file: (file.name, file))


def _photographs_in(folder: Path, out: Path) -> Iterator[Path]:
    unreadable: list[OSError] = []
    yield from filter(_is_photograph, _walk(folder, unreadable, (out / name for name in OUTPUTS)))
    yield from (Path(error.filename) for error in unreadable)  # each gets a row that says so


def find_photographs(paths: Sequence[Path], out: Path) -> list[PhotographFile]:
    given = [Path(os.path.abspath(path)) for path in paths]
    base = os.path.commonpath([path if path.is_dir() else path.parent for path in given])
    found: set[Path] = set()
    for path in given:
        found.update(_photographs_in(path, out.resolve()) if path.is_dir() else [path])
    files = sorted(found, key=lambda file: file.as_posix().split("/"))
    return [PhotographFile(file, printable(file.relative_to(base).as_posix())) for file in files]
