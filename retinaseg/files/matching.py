"""Which photograph a manifest's path names."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from pathlib import Path

from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.files.photographs import Source


def _parts(path: str) -> tuple[str, ...]:
    """As Windows and macOS compare them: either slash, any case, either form of an accent."""
    plain = unicodedata.normalize("NFC", path).casefold()
    return tuple(part for part in re.split(r"[\\/]", plain) if part not in ("", ".", ".."))


def _backwards(parts: Sequence[str]) -> str:
    """So that the paths that end alike begin alike."""
    return "".join(f"{part}/" for part in reversed(parts))


def _starting_with(index: Sequence[tuple[str, int]], prefix: str, most: int | None) -> list[int]:
    following = (index[place] for place in range(bisect_left(index, (prefix, -1)), len(index)))
    return [number for _, number in islice(takewhile(lambda item: item[0].startswith(prefix), following), most)]


class Finder:
    """A path is taken from the run's folder, else from the manifest's, else as the files whose paths end so."""

    def __init__(self, sources: Iterable[Source], folder: Path) -> None:
        self._folder, self._sources = folder, list(sources)
        numbered = list(enumerate(self._sources))
        self._exact = {path: index for index, source in numbered for path in (str(source.file), source.name)}
        self._by_name = sorted((f"{_backwards(_parts(source.name))}/", index) for index, source in numbered)
        self._by_ending = sorted(
            (_backwards(_parts(path)), index)
            for index, source in numbered
            for path in {str(source.file), os.path.splitext(source.file)[0]}
        )

    def _named(self, parts: Sequence[str], most: int | None) -> list[int]:
        return _starting_with(self._by_name, f"{_backwards(parts)}/", most)

    def find(self, written: str, most: int | None = None) -> list[Source]:
        """Two are enough to show that a path is ambiguous, and it may fit every photograph."""
        path, parts = written.replace("\\", "/"), _parts(written)
        found = [index for key in (path, str(self._folder / path)) if (index := self._exact.get(key)) is not None][:1]
        if parts and not found:
            found = self._named(parts, most) or _starting_with(self._by_ending, _backwards(parts), most)
        if not found and re.match(r"[A-Za-z]:/|/", path) and not os.path.exists(path):
            # From another machine: the end of it is the run's name.
            found = next(filter(None, (self._named(parts[k:], most) for k in range(len(parts)))), [])
        return [self._sources[index] for index in sorted(found)]


def match(
    entries: Sequence[Entry], sources: Sequence[Source], file: Path, given: Sequence[Source] = ()
) -> tuple[dict[str, Entry], list[Entry]]:
    """The entries by their photographs' names, and those that name no photograph.

    Where a run adds to a result folder, `sources` are all of the folder's, and `given` are the run's own, named from
    the run's folder. The manifest may be written for either.
    """
    folder = file.absolute().parent
    finder = Finder(sources, folder)
    lines = [(entry, finder.find(entry.path, 2)) for entry in entries]
    named = {str(found[0].file) for _, found in lines if len(found) == 1}
    unnamed = Finder((source for source in given if str(source.file) not in named), folder)

    matched: dict[str, Entry] = {}
    missing: list[Entry] = []
    for entry, found in lines:
        if own := [finder.find(str(source.file))[0] for source in unnamed.find(entry.path, 2)]:
            rivals = [*found, *own] if len(found) == 1 else own
            found = [source for source in rivals if source.file == folder / entry.path.replace("\\", "/")] or rivals
        if len(found) > 1:
            names = " and ".join(source.name for source in found[:2])
            raise UsageError(f"{file}, line {entry.line}: {entry.path} may be {names}. Give more of its path.")
        if not found:
            missing.append(entry)
        elif first := matched.get(found[0].name):
            raise UsageError(f"{file}: lines {first.line} and {entry.line} both name {found[0].name}. Keep one.")
        else:
            matched[found[0].name] = entry
    if entries and not matched:
        raise UsageError(f"{file} names none of the photographs: it has {entries[0].path}, they {sources[0].name}.")
    return matched, missing
