"""Gives each photograph its name in the table, when a run goes into a result folder that has rows already.

A row keeps its name for good, however its photograph is reached, and no other photograph takes that name. A name is a
path from some folder, which is called its root here.
"""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import Path

from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.stamps import Stamp, digest
from retinaseg.files.photographs import Source, printable

SAMPLE = 12  # photographs whose content is compared, to recognise a folder as the cohort's
COMPRESSED = {".jpg", ".jpeg", ".png", ".webp", ".jp2"}  # uncompressed files of one camera all have the same size


def _root(file: Path | None, name: str) -> Path | None:
    return file.parents[name.count("/")] if file and printable(file.as_posix()).endswith(f"/{name}") else None


def _name(file: Path, root: Path) -> str:
    return printable(file.relative_to(root).as_posix())


def is_missing(file: Path) -> bool:
    try:
        file.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _looks_like(stamp: Stamp, file: Path) -> bool:
    """Format 1 has no hash, and a copy loses the file's time, so the size may have to do."""
    if not stamp.sha256 and file.suffix.lower() in COMPRESSED:
        return os.path.getsize(file) == stamp.size
    return stamp.describes(file)


def _found_in(folder: Path, names: Sequence[str], journal: Journal) -> Sequence[str]:
    """The rows that belong to the folder, if it holds most of these rows' photographs, or links in their place."""
    is_file = {name: os.path.isfile(folder / name) for name in names}
    readable = [name for name in names if is_file[name]]
    here = [name for name in names if is_file[name] or os.path.islink(folder / name)]
    if not readable or 2 * len(here) <= len(names):
        return []
    sample = (journal.state(name) for name in readable[:: max(1, len(readable) // SAMPLE)])
    alike = [_looks_like(state.stamp, folder / state.name) for state in sample if state and state.stamp]
    if 2 * sum(alike) < len(alike):
        return []
    if journal.place(names[0]).file:
        return here
    # A table of format 1 came from one run, so its rows are either all from this folder or all from elsewhere.
    tabled = {name for name in names if journal.place(name).entry}
    return names if 2 * len(tabled.intersection(here)) > len(tabled) else [*here, *set(names) - tabled]


def _follow_moves(journal: Journal, folders: Sequence[Path]) -> None:
    """Updates the rows' files where one of the `folders` is their root: moved, copied, or unknown as in format 1."""
    elsewhere: dict[Path | None, list[str]] = defaultdict(list)
    for name, place in journal.places():
        if ((root := _root(place.file, name)) or not place.file) and root not in folders:
            elsewhere[root].append(name)
    known = {str(place.file) for _, place in journal.places()} if elsewhere else set()
    for names in elsewhere.values():
        for folder in folders:
            if found := _found_in(folder, names, journal):
                for name in (name for name in found if str(folder / name) not in known):
                    journal.put_place(name, replace(journal.place(name), file=folder / name))
                break


def _recognised(files: Sequence[Path], journal: Journal) -> list[str | None]:
    """For each file, the name of its row: by the file itself, or else by its content and the end of its path."""
    real = lru_cache(os.path.realpath)
    by_file = {f"{real(file.parent)}/{file.name}": name for name, place in journal.places() if (file := place.file)}
    names = [by_file.pop(f"{real(file.parent)}/{file.name}", None) for file in files]
    taken = set(names)
    free = {name for name, at in journal.places() if name not in taken and (not at.file or is_missing(at.file))}
    for index, file in ((index, file) for index, file in enumerate(files) if free and not names[index]):
        for name in (name for folder in reversed(file.parents) if (name := _name(file, folder)) in free):
            if (state := journal.state(name)) and state.stamp and state.stamp.describes(file):
                names[index] = name
                free.remove(name)
                break
    return names


def _folded(name: str) -> str:
    """Names that Windows and macOS take for the same file are equal in this form."""
    return unicodedata.normalize("NFC", name).casefold()


def _new_names(files: Sequence[Path], folders: Sequence[Path], journal: Journal, kept: set[str]) -> Iterator[str]:
    """From the nearest root under which no name is taken. Only within one root may two names differ by case alone."""
    roots: dict[Path | None, Path | None] = {}
    exact, folded = set(), {}
    for state in journal.states():
        own_root = roots.setdefault(found := _root(file := state.place.file, state.name), found)
        if state.has_masks or state.name in kept or (file and not is_missing(file)):
            exact.add(state.name)
            folded[_folded(state.name)] = own_root
    nearest = next((folder for folder in folders if folder in roots), folders[0])
    for root in (nearest, *nearest.parents):
        names = (_name(file, root) for file in files if exact)
        if not any(name in exact or folded.get(_folded(name), root) != root for name in names):
            return (_name(file, root) for file in files)
    prefix = next(f"{k}/" for k in count(2) if not any(name.startswith(f"{k}/") for name in exact))
    return (prefix + _name(file, root) for file in files)


def name_photographs(given: Sequence[Source], journal: Journal) -> list[Source]:
    """The run's photographs under their names in the result folder. The journal learns where each file now lies."""
    base = _root(given[0].file, given[0].name) or given[0].file.parent
    _follow_moves(journal, folders := (base, *base.parents))
    names = _recognised([source.file for source in given], journal)
    new = [source.file for source, name in zip(given, names, strict=True) if not name]
    new_names = _new_names(new, folders, journal, set(filter(None, names))) if new else iter(())
    sources, first_spelling = [], {_folded(name): name for name, _ in journal.places()} if new else {}
    for source, known in zip(given, names, strict=True):
        place = journal.place(name := known or next(new_names))
        if not known and first_spelling.setdefault(_folded(name), name) != name:  # or their masks could be one file
            place = replace(place, output_name=f"{name}-{digest(name.encode())[:8]}")
        if place.file != source.file or not place.listed:
            journal.put_place(name, replace(place, file=source.file, listed=True))
        sources.append(source if name == source.name else Source(source.file, name))
    return sources


def format_1_duplicates(journal: Journal) -> Iterator[str]:
    """Format 1 gave a photograph a second row when it was reached through another folder."""
    if unplaced := {name for name, place in journal.places() if not place.file}:
        for file in (place.file for _, place in journal.places() if place.file):
            for name in unplaced.intersection(_name(file, folder) for folder in file.parents):
                if (state := journal.state(name)) and state.stamp and state.stamp.describes(file):
                    yield name
