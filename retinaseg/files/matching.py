"""Which photograph a manifest's path names."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from pathlib import Path

from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry, tidy
from retinaseg.files.photographs import PhotographFile


def _parts(path: str) -> tuple[str, ...]:
    """A path's parts as Windows and macOS compare them: with either slash, any case, and either form of an accent."""
    folded = unicodedata.normalize("NFC", tidy(path)).casefold()
    return tuple(part for part in re.split(r"[\\/]", folded) if part not in ("", ".", ".."))


def _backwards(parts: Sequence[str]) -> str:
    """The parts in reverse order. In a sorted list of these, the paths that share an ending stand together."""
    return "".join(f"{part}/" for part in reversed(parts))


def _starting_with(index: Sequence[tuple[str, int]], prefix: str, most: int | None) -> list[int]:
    """The numbers of at most `most` items of the sorted `index` whose keys start with the prefix."""
    start = bisect_left(index, (prefix, -1))
    following = (index[place] for place in range(start, len(index)))
    fitting = takewhile(lambda item: item[0].startswith(prefix), following)
    return [number for _, number in islice(fitting, most)]


class Finder:
    """Looks for a path from the run's folder, then from the manifest's `folder`, then as the ending of any path."""

    def __init__(self, sources: Iterable[PhotographFile], folder: Path) -> None:
        self._folder = folder
        self._sources = list(sources)
        numbered = list(enumerate(self._sources))
        self._exact = {path: index for index, source in numbered for path in (str(source.file), source.name)}
        self._by_name = sorted((f"{_backwards(_parts(source.name))}/", index) for index, source in numbered)
        self._by_ending = sorted(
            (_backwards(_parts(path)), index)
            for index, source in numbered
            for path in {str(source.file), os.path.splitext(source.file)[0]}
        )

    def find(self, written: str, most: int | None = None) -> list[PhotographFile]:
        """The photographs that a path may name, up to `most`. Two are enough to show that the path is ambiguous."""
        return [self._sources[index] for index in sorted(self._indices(written.replace("\\", "/"), most))]

    def _named(self, parts: Sequence[str], most: int | None) -> list[int]:
        return _starting_with(self._by_name, f"{_backwards(parts)}/", most)

    def _indices(self, path: str, most: int | None) -> list[int]:
        for key in (path, str(self._folder / path)):
            if key in self._exact:
                return [self._exact[key]]
        parts = _parts(path)
        if not parts:
            return []
        found = self._named(parts, most) or _starting_with(self._by_ending, _backwards(parts), most)
        if found:
            return found
        is_from_another_machine = re.match(r"[A-Za-z]:/|/", path) and not os.path.exists(path)
        if is_from_another_machine:  # then its ending may be a photograph's name in this run
            for start in range(len(parts)):
                if found := self._named(parts[start:], most):
                    return found
        return []


def match(
    entries: Sequence[Entry],
    sources: Sequence[PhotographFile],
    file: Path,
    given: Sequence[PhotographFile] = (),
    may_match_none: bool = False,
) -> tuple[dict[str, Entry], list[Entry]]:
    """Returns the entries by their photographs' names, and the entries that name no photograph.

    Where a run adds to a result folder, `sources` are all of the folder's photographs, and `given` are the run's own,
    named from the run's folder. The manifest may be written for either.
    """
    folder = file.absolute().parent
    finder = Finder(sources, folder)
    lines = [(entry, finder.find(entry.path, 2)) for entry in entries]
    named = {str(found[0].file) for _, found in lines if len(found) == 1}
    unnamed = Finder((source for source in given if str(source.file) not in named), folder)

    matched: dict[str, Entry] = {}
    missing: list[Entry] = []
    for entry, found in lines:
        of_this_run = [finder.find(str(source.file))[0] for source in unnamed.find(entry.path, 2)]
        if of_this_run:
            rivals = [*found, *of_this_run] if len(found) == 1 else of_this_run
            from_manifest = folder / entry.path.replace("\\", "/")
            found = [source for source in rivals if source.file == from_manifest] or rivals
        if len(found) > 1:
            names = " and ".join(source.name for source in found[:2])
            raise UsageError(f"{file}, line {entry.line}: {entry.path} may be {names}. Give more of its path.")
        if not found:
            missing.append(entry)
        elif first := matched.get(found[0].name):
            raise UsageError(f"{file}: lines {first.line} and {entry.line} both name {found[0].name}. Keep one.")
        else:
            matched[found[0].name] = entry
    if entries and not matched and not may_match_none:
        raise UsageError(f"{file} names none of the photographs: it has {entries[0].path}, they {sources[0].name}.")
    return matched, missing
