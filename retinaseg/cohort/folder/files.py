"""The files of a result folder: where they lie, and how they are written without harm to the user's own."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePosixPath

from retinaseg.catalogue.row import Row
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.stamps import digest, file_digest
from retinaseg.files.photographs import COMPARISONS, CROPS, MAPS, OBJECTS, SEGMENTS

TABLE, CHANGES = "results.csv", "changes.csv"
MASKS = ("vessel", "artery", "vein", "disc", "cup")
# By the column that names a file: its folder, and what follows the photograph's name.
PICTURES = {f"{kind}_mask": ("masks", f"{kind}.png") for kind in MASKS}
PICTURES |= {"overlay": ("overlays", "jpg"), "disc_crop": (CROPS, "jpg")}
# The files that are written on request, by the flag that asks for them.
EXTRAS = {
    "probabilities": {f"{kind}_probability": (MAPS, f"{kind}.png") for kind in ("vessel", "artery", "disc", "cup")},
    "dicom": {"dicom_seg": (OBJECTS, "seg.dcm"), "dicom_sr": (OBJECTS, "sr.dcm")},
    "segments": {"segments_file": (SEGMENTS, "parquet")},
}
FILES = PICTURES | {column: place for files in EXTRAS.values() for column, place in files.items()}
LONGEST_NAME = 200  # bytes, so that an ending still fits in a file name


def _name_in(folder: str, name: str, ending: str) -> str:
    """The photograph's name keeps its extension, so that eye.jpg and eye.png don't overwrite each other's files."""
    path = PurePosixPath(name)
    if len(encoded := os.fsencode(path.name)) > LONGEST_NAME:
        path = path.with_name(f"{path.name[:40]}-{digest(encoded)[:12]}")
    return f"{folder}/{path}.{ending}"


def file_name(name: str, column: str) -> str:
    folder, ending = FILES[column]
    return _name_in(folder, name, ending)


def comparison_name(earlier: str, later: str) -> str:
    return _name_in(COMPARISONS, later, f"{digest(earlier.encode())[:8]}.jpg")


def has_files(row: Row, columns: Iterable[str], out: Path) -> bool:
    """Whether every file that the row names in these columns exists. A power cut can leave empty ones."""
    files = [out / row[column] for column in columns if row.get(column)]
    return all(file.is_file() and file.stat().st_size for file in files)


def set_aside(file: Path) -> Path:
    """Renames a file that can't be written again from the journal."""
    names = (file.with_suffix(f".earlier-{k}{file.suffix}") for k in count(1))
    return file.replace(next(name for name in names if not name.exists()))


class FolderWriter:
    """Writes into a result folder. A file that the user has put there or edited is set aside, never overwritten."""

    def __init__(self, journal: Journal, say: Callable[[str], object]) -> None:
        self._journal, self._say = journal, say

    def _is_ours(self, name: str) -> bool:
        return self._journal.output_sha256(name) == file_digest(self._journal.out / name)

    def _set_aside(self, file: Path) -> None:
        self._say(f"Warning: {file} is your own file, or was edited. It is kept as {set_aside(file).name}.")

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Gives the path for one of the cohort's files, which the block writes."""
        if (file := self._journal.out / name).is_file() and not self._is_ours(name):
            self._set_aside(file)
        yield file
        self._journal.put_output(name, file_digest(file))

    def write(self, name: str, content: bytes) -> None:
        file = self._journal.out / name
        # The start of the same content is what a killed run left behind.
        if file.is_file() and not content.startswith(file.read_bytes()) and not self._is_ours(name):
            self._set_aside(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        self._journal.put_output(name, digest(content))

    def remove(self, name: str) -> None:
        if (file := self._journal.out / name).is_file() and self._is_ours(name):
            file.unlink()

    def replace_files(self, output_name: str, old_row: Row, contents: Mapping[str, bytes]) -> Row:
        """Leaves a photograph with these files, and none of its old ones. Returns the cells that name them."""
        names = {column: file_name(output_name, column) for column in contents}
        old = set(filter(None, map(old_row.get, FILES)))
        for name in old:
            if not self._journal.output_sha256(name):  # formats 1 and 2 kept no hashes
                (self._journal.out / name).unlink(missing_ok=True)
            self.remove(name)
        for column, name in names.items():
            self.write(name, contents[column])
        return names
