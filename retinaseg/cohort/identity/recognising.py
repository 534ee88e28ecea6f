"""Finds the row that each of a run's files already has. The content decides, and the path only says where to look."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import State
from retinaseg.cohort.folder.stamps import file_digest
from retinaseg.cohort.threads import run_in_threads
from retinaseg.files.photographs import printable

SAMPLE = 12  # photographs whose content is compared, to recognise a folder as the cohort's
READING_THREADS = 4
FEW_FILES = 20  # so few are read without threads or a progress bar


@dataclass(slots=True)
class FoundFile:
    """One of the run's files, and what is known of it so far."""

    file: Path
    size: int | None = None  # None if it can't be read
    mtime_ns: int | None = None
    sha256: str | None = None  # computed only where the file may hold a photograph that has a row
    row: str | None = None  # the name of its photograph's row
    is_verified: bool = False  # its hash is the one in that row's stamp
    previous_row: str | None = None  # the row of another photograph, which this file held until now


def ends_with(file: Path, name: str) -> bool:
    return printable(file.as_posix()).endswith(f"/{name}")


def root_of(file: Path | None, name: str) -> Path | None:
    """The folder from which the row's name is the file's path, if there is one."""
    return file.parents[name.count("/")] if file and ends_with(file, name) else None


def _is_copy_of_root(folder: Path, names: Sequence[str], journal: Journal) -> bool:
    """Whether the folder holds most of these rows' photographs under their names, or links in their place."""
    readable = [name for name in names if os.path.isfile(folder / name)]
    present = sum(os.path.lexists(folder / name) for name in names)
    if not readable or 2 * present <= len(names):
        return False
    sample = [journal.state(name) for name in readable[:: max(1, len(readable) // SAMPLE)]]
    alike = [state.stamp.describes(folder / state.name) for state in sample if state.stamp]
    if not alike:  # nothing has been segmented yet, so only the files' sizes and times are known
        looks = [(_look_at(folder / state.name), state.place) for state in sample]
        alike = [(found.size, found.mtime_ns) == (place.size, place.mtime_ns) for found, place in looks]
    return 2 * sum(alike) >= len(alike)


def _is_other_photograph(file: Path, state: State) -> bool:
    """Whether a row that has no hash yet is known to differ from the file, because its own file is still there."""
    own_file = state.place.file
    if state.stamp or not own_file:
        return False
    try:
        return not filecmp.cmp(file, own_file, shallow=False)
    except OSError:
        return False


def follow_moved_folders(journal: Journal, folders: Sequence[Path]) -> None:
    """Updates the rows' files where one of the `folders` is a moved or copied root of theirs.

    This also reaches the rows that the run doesn't, and those that have not been segmented yet.
    """
    names_by_root = defaultdict(list)
    for name, place in journal.places():
        root = root_of(place.file, name)
        if root and root not in folders and not place.archived:
            names_by_root[root].append(name)
    if not names_by_root:
        return
    taken = {str(place.file) for _, place in journal.places() if not place.archived}
    for names in names_by_root.values():
        new_root = next((folder for folder in folders if _is_copy_of_root(folder, names, journal)), None)
        if not new_root:
            continue
        for name in names:
            file = new_root / name
            if os.path.lexists(file) and str(file) not in taken and not _is_other_photograph(file, journal.state(name)):
                journal.update_place(name, file=file, mtime_ns=None)  # a copy has another time


def _look_at(file: Path) -> FoundFile:
    try:
        status = file.stat()
    except OSError:
        return FoundFile(file)
    return FoundFile(file, status.st_size, status.st_mtime_ns)


def _add_hashes(files: Sequence[FoundFile]) -> None:
    def add_hash(found: FoundFile) -> None:
        with suppress(OSError):  # segmenting reports a file that can't be read
            found.sha256 = file_digest(found.file)

    if len(files) <= FEW_FILES:
        for found in files:
            add_hash(found)
    else:
        run_in_threads("Checking files", iter(files), len(files), add_hash, lambda _: None, lambda: READING_THREADS)


def _is_unchanged(found: FoundFile, state: State) -> bool:
    """A file that can't be read for the moment counts as unchanged, so that its row stays."""
    if not found.sha256:
        return True
    if state.stamp:
        return found.sha256 == state.stamp.sha256
    return state.place.size in (None, found.size) and state.place.mtime_ns in (None, found.mtime_ns)


def _recognise_in_place(files: Sequence[FoundFile], journal: Journal) -> None:
    """Checks each file against the row that was last seen at its path."""
    real_folder = lru_cache(os.path.realpath)

    def location(file: Path) -> str:
        return f"{real_folder(file.parent)}/{file.name}"

    rows_by_location = {
        location(place.file): name for name, place in journal.places() if place.file and not place.archived
    }
    for found in files:
        found.previous_row = rows_by_location.pop(location(found.file), None)
    _add_hashes([found for found in files if found.previous_row])
    for found in files:
        if not found.previous_row:
            continue
        state = journal.state(found.previous_row)
        if _is_unchanged(found, state):
            found.row = state.name
            found.is_verified = bool(found.sha256 and state.stamp)
            found.previous_row = None


def _has_moved_to(found: FoundFile, state: State) -> bool:
    """Whether a file with a row's content is that row's photograph, and not a duplicate of it."""
    if ends_with(found.file, state.name) or found.file == state.place.file:
        return True
    is_still_in_place = state.stamp and state.place.file and state.stamp.describes(state.place.file)
    return state.has_masks and not is_still_in_place  # two files without a picture, such as empty ones, may be alike


def _recognise_elsewhere(files: Sequence[FoundFile], journal: Journal) -> None:
    """Looks for the remaining rows' photographs among the remaining files."""
    unknown = [found for found in files if not found.row]
    recognised = {found.row for found in files}
    sizes = set()
    names_by_hash = defaultdict(list)
    for state in journal.states() if unknown else ():
        if state.name not in recognised and state.stamp and state.stamp.sha256:
            sizes.add(state.stamp.size)
            names_by_hash[state.stamp.sha256].append(state.name)
    _add_hashes([found for found in unknown if found.size in sizes and not found.sha256])
    for found in unknown:
        names = names_by_hash.get(found.sha256 or "", [])
        for name in sorted(names, key=lambda name: not ends_with(found.file, name)):
            if _has_moved_to(found, journal.state(name)):
                names.remove(name)
                found.row = name
                found.is_verified = True
                break


def recognise(files: Sequence[Path], journal: Journal) -> list[FoundFile]:
    found = [_look_at(file) for file in files]
    _recognise_in_place(found, journal)
    _recognise_elsewhere(found, journal)
    return found
