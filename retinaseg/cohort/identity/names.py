"""Gives each photograph its name in the table. A name is the file's path from some folder, which is called its root.

A row keeps its name however its photograph is reached, unless the file itself is renamed. No two rows have one name.
"""

import re
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePosixPath

from retinaseg.cohort.folder.files import file_name
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.stamps import digest
from retinaseg.cohort.identity.recognising import FoundFile, root_of
from retinaseg.files.photographs import PhotographFile, printable


def folders_above(source: PhotographFile) -> list[Path]:
    """The folder that the run's photographs share, and then the folders above it."""
    shared = root_of(source.file, source.name) or source.file.parent
    return [shared, *shared.parents]


def _path_from(root: Path, file: Path) -> str:
    return printable(file.relative_to(root).as_posix())


def _folded(name: str) -> str:
    """Names that Windows and macOS take for the same file are equal in this form."""
    return unicodedata.normalize("NFC", name).casefold()


def _numbered(name: str, taken: Container[str]) -> str:
    """The name or, if it is taken, the first free one of `IMG_1~2.jpg`, `IMG_1~3.jpg` and so on."""
    if name not in taken:
        return name
    extension = PurePosixPath(name).suffix
    names = (f"{name.removesuffix(extension)}~{number}{extension}" for number in count(2))
    return next(name for name in names if name not in taken)


def _unnumbered(name: str) -> str:
    return re.sub(r"~\d+(?=(\.[^./]*)?$)", "", name)


def _root(file: Path | None, name: str) -> Path | None:
    return root_of(file, name) or root_of(file, _unnumbered(name))


def _new_names(files: Sequence[Path], folders: Sequence[Path], journal: Journal, released: set[str]) -> list[str]:
    """Names the files from the nearest root under which no name belongs to a row from another root.

    A name that an earlier photograph at the same path has kept gets a number. `released` are names that are free again.
    """
    roots: dict[Path | None, Path | None] = {}  # holds each root once, to save memory
    taken = set()
    root_by_folded_name = {}
    for name, place in journal.places():
        root = _root(place.file, name)
        root = roots.setdefault(root, root)
        if name not in released:
            taken.add(name)
            root_by_folded_name[_folded(name)] = root

    def is_free(root: Path) -> bool:
        return all(root_by_folded_name.get(_folded(_path_from(root, file)), root) == root for file in files)

    nearest = next((folder for folder in folders if folder in roots), folders[0])
    candidates = (nearest, *nearest.parents)
    new_root = next(filter(is_free, candidates), candidates[-1]) if taken else nearest
    names = []
    for file in files:
        names.append(_numbered(_path_from(new_root, file), taken))
        taken.add(names[-1])
    return names


def _output_name(name: str, overlays: set[str]) -> str | None:
    """Another name for a row's pictures, if its own would give the same files as another row's on some file system."""
    output_name = name
    while _folded(file_name(output_name, "overlay")) in overlays:
        output_name = f"{name}-{digest(output_name.encode())[:8]}"
    overlays.add(_folded(file_name(output_name, "overlay")))
    return None if output_name == name else output_name


def name_rows(files: Sequence[FoundFile], folders: Sequence[Path], journal: Journal) -> None:
    """Gives a row to each file that has none, and renames the rows whose files were renamed."""

    def is_renamed(found: FoundFile, name: str) -> bool:
        return not _root(found.file, name) and found.file != journal.place(name).file

    unnamed = [found for found in files if not found.row or is_renamed(found, found.row)]
    if not unnamed:
        return
    released = {found.row for found in unnamed if found.row}
    names = _new_names([found.file for found in unnamed], folders, journal, released)
    overlays = set()
    for state in journal.states():
        overlays.add(_folded(file_name(state.place.output_name or state.name, "overlay")))
        overlays.add(_folded(state.overlay or ""))

    new_names = {found.row: name for found, name in zip(unnamed, names, strict=True) if found.row}
    journal.rename(new_names)
    for found, name in zip(unnamed, names, strict=True):
        place = replace(journal.place(name), output_name=_output_name(name, overlays), renamed=bool(found.row))
        journal.put_place(name, place)
        found.row = name
    for found in files:
        if found.previous_row in new_names:
            found.previous_row = new_names[found.previous_row]


def name_missing_lines(journal: Journal) -> None:
    """A line that names no photograph has a row of the table too, under a name that no other row has."""
    lines = list(journal.absent())
    if not lines:
        return
    taken = {name for name, _ in journal.places()}
    named = []
    for line in lines:
        named.append(replace(line, name=_numbered(line.entry.path, taken)))
        taken.add(named[-1].name)
    journal.put_absent(named)
