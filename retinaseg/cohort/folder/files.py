"""The files of a result folder: where they lie, and how they are written without harm to the user's own."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath

from retinaseg.catalogue.row import Row
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.stamps import digest, file_digest
from retinaseg.files.photographs import COMPARISONS, CROPS, MAPS, OBJECTS, SEGMENTS

TABLE = "results.csv"
CHANGES = "changes.csv"
DRAFT = ".retinaseg-draft"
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
    encoded = os.fsencode(path.name)
    if len(encoded) > LONGEST_NAME:
        path = path.with_name(f"{path.name[:40]}-{digest(encoded)[:12]}")
    return f"{folder}/{path}.{ending}"


def file_name(name: str, column: str) -> str:
    folder, ending = FILES[column]
    return _name_in(folder, name, ending)


def comparison_name(later: str, comparison: str) -> str:
    """`comparison` is any text that tells this comparison from the later photograph's others."""
    return _name_in(COMPARISONS, later, f"{digest(comparison.encode())[:8]}.jpg")


def has_files(row: Row, columns: Iterable[str], out: Path) -> bool:
    """Whether every file that the row names in these columns exists. A power cut can leave empty ones."""
    files = [out / row[column] for column in columns if row.get(column)]
    return all(file.is_file() and file.stat().st_size for file in files)


def set_aside(file: Path) -> Path:
    """Renames a file that can't be written again from the journal, and returns its new path."""
    names = (file.with_suffix(f".earlier-{k}{file.suffix}") for k in count(1))
    return file.replace(next(name for name in names if not name.exists()))


class FolderWriter:
    """Writes into a result folder. A file that the user has put there or edited is set aside, never overwritten."""

    def __init__(self, journal: Journal, say: Callable[[str], object]) -> None:
        self._journal = journal
        self._out = journal.out
        self._say = say
        self._finish_killed_writing()

    def _finish_killed_writing(self) -> None:
        """A kill may have come between putting a file in its place and noting its hash."""
        pending = self._journal.setting("pending_output")
        if pending:
            name, sha256 = pending
            if (self._out / name).is_file() and file_digest(self._out / name) == sha256:
                self._journal.put_output(name, sha256)
            self._journal.put_setting("pending_output", None)
        for draft in self._out.glob(f"*{DRAFT}*"):
            draft.unlink()

    def _is_ours(self, name: str) -> bool:
        return self._journal.output_sha256(name) == file_digest(self._out / name)

    def _set_aside_users_file(self, name: str) -> None:
        """Frees this name if its file is one that the user has put there or edited."""
        file = self._out / name
        if file.is_file() and not self._is_ours(name):
            self._say(f"Warning: {file} is your own file, or was edited. It is kept as {set_aside(file).name}.")

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Gives a path for the block to write. That file then becomes the cohort's file of this name."""
        draft = self._out / DRAFT
        try:
            yield draft
            sha256 = file_digest(draft)
            self._journal.put_setting("pending_output", [name, sha256])
            self._set_aside_users_file(name)
            draft.replace(self._out / name)
            self._journal.put_output(name, sha256)
        finally:
            with suppress(OSError):
                draft.unlink()

    def write(self, name: str, content: bytes) -> None:
        file = self._out / name
        # A file that holds the start of the same content is what a killed run left behind.
        if file.is_file() and not content.startswith(file.read_bytes()):
            self._set_aside_users_file(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        self._journal.put_output(name, digest(content))

    def remove(self, name: str) -> None:
        """Deletes one of the cohort's tables, unless the user has edited it."""
        if (self._out / name).is_file() and self._is_ours(name):
            (self._out / name).unlink()

    def remove_picture(self, name: str) -> bool:
        """Deletes a mask, overlay or other output file, and the folders that this empties.

        If the user has edited the file, it is kept and the result is False. An empty file counts as unedited, because
        a power cut can leave one.
        """
        file = self._out / name
        has_hash = self._journal.output_sha256(name) is not None  # result folders of formats 1 and 2 kept no hashes
        is_edited = has_hash and file.is_file() and file.stat().st_size > 0 and not self._is_ours(name)
        self._journal.drop_output(name)
        if is_edited:
            return False
        if file.is_file():
            file.unlink()
        self._remove_empty_folders(name)
        return True

    def _remove_empty_folders(self, name: str) -> None:
        """Removes the empty subfolders above a file that is gone, because a folder may be named after a person."""
        with suppress(OSError):
            for folder in PurePosixPath(name).parents[:-2]:
                (self._out / folder).rmdir()

    def replace_files(self, output_name: str, old_row: Row, contents: Mapping[str, bytes]) -> Row:
        """Leaves a photograph with these files, and none of its old ones. Returns the cells that name them."""
        for column in FILES:
            if old_row.get(column):
                self.remove_picture(old_row[column])
        names = {column: file_name(output_name, column) for column in contents}
        for column, name in names.items():
            self.write(name, contents[column])
        return names

    def move_files(self, output_name: str, row: Row) -> Row:
        """Renames the files in `row` after the photograph's new `output_name`. Returns their new names, by column."""
        names = {column: file_name(output_name, column) for column in FILES if row.get(column)}
        for column, name in names.items():
            old_name = row[column]
            if old_name == name or not (self._out / old_name).is_file():
                continue
            self._set_aside_users_file(name)
            (self._out / name).parent.mkdir(parents=True, exist_ok=True)
            (self._out / old_name).replace(self._out / name)
            self._journal.put_output(name, self._journal.output_sha256(old_name) or file_digest(self._out / name))
            self._journal.drop_output(old_name)
            self._remove_empty_folders(old_name)
        return names
