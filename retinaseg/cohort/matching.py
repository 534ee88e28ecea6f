"""Which photograph a manifest's path names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from retinaseg.cohort.entry import Entry
from retinaseg.cohort.files import Source
from retinaseg.errors import UsageError


def _parts(path: str) -> tuple[str, ...]:
    """As Windows and macOS compare them: either slash, any case, either form of an accent."""
    plain = unicodedata.normalize("NFC", path).casefold()
    return tuple(part for part in re.split(r"[\\/]", plain) if part not in ("", ".", ".."))


class Finder:
    """A path is taken from the run's folder, else from the manifest's, else as the files whose paths end so."""

    def __init__(self, sources: Sequence[Source], folder: Path) -> None:
        self._folder = folder
        self._exact = {str(source.file): source for source in sources} | {source.name: source for source in sources}
        self._by_ending: dict[tuple[str, ...], list[Source]] = defaultdict(list)
        self._by_name: dict[tuple[str, ...], list[Source]] = defaultdict(list)
        for source in sources:
            self._by_name[_parts(source.name)].append(source)
            for parts in {_parts(str(source.file)), _parts(str(source.file.with_suffix("")))}:
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].append(source)

    def find(self, written: str) -> list[Source]:
        path, parts = written.replace("\\", "/"), _parts(written)
        found = [self._exact[key] for key in (path, str(self._folder / path)) if key in self._exact][:1]
        found = found or self._by_name.get(parts) or self._by_ending.get(parts, [])
        if not found and re.match(r"[A-Za-z]:/|/", path) and not os.path.exists(path):
            # From another machine: the end of it is the run's name.
            found = next((self._by_name[parts[k:]] for k in range(len(parts)) if parts[k:] in self._by_name), [])
        return found


def match(
    entries: Sequence[Entry], sources: Sequence[Source], file: Path, given: Sequence[Source] = ()
) -> tuple[dict[str, Entry], list[Entry]]:
    """The entries by their photographs' names, and those that name no photograph.

    Where a run adds to a result folder, `sources` are all of the folder's, and `given` are the run's own, named from
    the run's folder. The manifest may be written for either.
    """
    folder = file.absolute().parent
    finder, by_file = Finder(sources, folder), {source.file: source for source in sources}
    lines = [(entry, finder.find(entry.path)) for entry in entries]
    named = {found[0].file for _, found in lines if len(found) == 1}
    unnamed = Finder([source for source in given if source.file not in named], folder)

    matched: dict[str, Entry] = {}
    missing = []
    for entry, found in lines:
        if own := [by_file[source.file] for source in unnamed.find(entry.path)]:
            rivals = [*found, *own] if len(found) == 1 else own
            found = [source for source in rivals if source.file == folder / entry.path.replace("\\", "/")] or rivals
        if len(found) > 1:
            names = " and ".join(source.name for source in found[:2])
            raise UsageError(f"{file}, line {entry.line}: {entry.path} may be {names}. Give more of its path.")
        if not found:
            missing.append(entry)
        elif (first := matched.setdefault(found[0].name, entry)) is not entry:
            raise UsageError(f"{file}: lines {first.line} and {entry.line} both name {found[0].name}. Keep one.")
    if entries and not matched:
        raise UsageError(f"{file} names none of the photographs: it has {entries[0].path}, they {sources[0].name}.")
    return matched, missing
