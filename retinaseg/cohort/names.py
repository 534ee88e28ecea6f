"""Which row is whose, when a run goes into a result folder that has rows already.

A row keeps its name for good, however its photograph is reached, and no other photograph takes it.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, count
from pathlib import Path

from retinaseg.cohort.folder.journal import Record
from retinaseg.cohort.shelves import Shelf, Spool, path_key, shelved
from retinaseg.files.photographs import Source, printable

SAMPLE = 12  # photographs whose content is compared, to tell that a folder is the cohort's
TELLING_SIZES = {".jpg", ".jpeg", ".png", ".webp", ".jp2"}  # uncompressed files of one camera all have one size

Records = dict[str, Record]
AnyRecords = Mapping[str, Record]  # in memory or on a shelf


def _home(file: Path | None, name: str) -> Path | None:
    """The folder that a name is taken from."""
    if file and printable(file.as_posix()).endswith(f"/{name}"):
        return file.parents[name.count("/")]
    return None


def _endings(file: Path) -> list[str]:
    """The shortest first."""
    return [printable(file.relative_to(folder).as_posix()) for folder in file.parents]


def _is_gone(file: Path) -> bool:
    try:
        file.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _looks_like(record: Record, file: Path) -> bool:
    """Format 1 has no hash, and a copy loses the file's time."""
    assert record.stamp
    if not record.stamp.sha256 and file.suffix.lower() in TELLING_SIZES:
        return os.path.getsize(file) == record.stamp.size
    return record.stamp.is_of(file)


def _found_in(folder: Path, group: Sequence[Record]) -> Sequence[Record]:
    """The rows that are the folder's, if it holds most of the group's photographs."""
    here = Spool(record for record in group if os.path.isfile(folder / record.name))
    stamped = Spool(record for record in here if record.stamp)
    sample = stamped[:: max(1, len(stamped) // SAMPLE)]
    if 2 * len(here) <= len(group) or 2 * sum(_looks_like(r, folder / r.name) for r in sample) < len(sample):
        return []
    if not group[0].place.file:
        # A table of format 1 was one run's, so its rows are all from here or all from elsewhere.
        tabled = 2 * sum(bool(r.place.entry) for r in here) > sum(bool(r.place.entry) for r in group)
        here.extend(record for record in group if tabled or not record.place.entry)
    return here


def _moved(records: AnyRecords, base: Path) -> Iterator[tuple[str, Path]]:
    """The rows' files, where the run's folder or one above it is the cohort's, moved, copied or not yet known."""
    above, known = (base, *base.parents), shelved()
    groups: dict[Path | None, Spool[Record]] = defaultdict(Spool)
    for record in records.values():
        known[str(record.place.file)] = None
        if ((home := _home(record.place.file, record.name)) or not record.place.file) and home not in above:
            groups[home].append(record)
    for group in groups.values():
        for folder in above:
            if found := _found_in(folder, group):
                yield from ((r.name, folder / r.name) for r in found if str(folder / r.name) not in known)
                break


def _placed(record: Record, **changes: object) -> Record:
    return replace(record, place=replace(record.place, **changes))  # type: ignore[arg-type]


def _recognised(sources: Sequence[Source], records: AnyRecords) -> Shelf[str]:
    """By file, the names of the photographs that have a row: by that file, or by their content and their path's end."""
    real = lru_cache(os.path.realpath)
    by_file = Shelf((f"{real(file.parent)}/{file.name}", r.name) for r in records.values() if (file := r.place.file))
    names: Shelf[str] = Shelf()
    taken = shelved()
    for file in (source.file for source in sources if by_file):
        if (name := by_file.get(f"{real(file.parent)}/{file.name}")) and name not in taken:
            names[str(file)], taken[name] = name, None
    for file in (source.file for source in sources if len(taken) < len(records) and str(source.file) not in names):
        for record in (records[name] for name in reversed(_endings(file)) if name in records):
            is_free = record.name not in taken and (not record.place.file or _is_gone(record.place.file))
            if is_free and record.stamp and record.stamp.is_of(file):
                names[str(file)], taken[record.name] = record.name, None
                break
    return names


def _new_name(files: Sequence[Path], folder: Path, taken: Iterable[str]) -> Callable[[Path], str]:
    """From the nearest folder that gives the files names of their own. Case can't tell them apart, on most disks."""

    def name(home: Path, file: Path) -> str:
        return printable(file.relative_to(home).as_posix())

    folded = shelved(map(str.casefold, taken if files else ()))
    for home in (folder, *folder.parents):
        if not folded or not any(name(home, file).casefold() in folded for file in files):
            return partial(name, home)
    prefix = next(f"{k}/" for k in count(2) if not any(held.startswith(f"{k}/") for held in folded))
    return lambda file: prefix + name(home, file)


def shelved_names(given: Sequence[Source], records: AnyRecords) -> tuple[Spool[Source], Shelf[Record]]:
    """The run's photographs under their names in the result folder, and the records with their present files."""
    base = _home(given[0].file, given[0].name) or given[0].file.parent
    located = Shelf(records.items())
    located.update((name, _placed(records[name], file=file)) for name, file in _moved(records, base))
    names, above = _recognised(given, located), (base, *base.parents)
    new = Spool(source.file for source in given if str(source.file) not in names)
    homes = {home for r in (located.values() if new else ()) if (home := _home(r.place.file, r.name)) in above}
    root = next((folder for folder in above if folder in homes), base)
    held = (r.name for r in located.values() if r.pictured or (r.place.file and not _is_gone(r.place.file)))
    new_name = _new_name(new, root, chain(held, names.values()))
    sources = Spool(Source(source.file, names.get(str(source.file)) or new_name(source.file)) for source in given)
    for source in sources:
        if (record := located.get(source.name)) and record.place.file != source.file:
            located[source.name] = _placed(record, file=source.file)
    return sources, located


def _doubles(records: AnyRecords) -> Iterator[str]:
    """Format 1 gave a photograph a second row when it was reached through another folder."""
    if any(not record.place.file for record in records.values()):
        for file in (record.place.file for record in records.values() if record.place.file):
            for other in (records[name] for name in _endings(file) if name in records):
                if not other.place.file and other.stamp and other.stamp.is_of(file):
                    yield other.name


def shelved_without_removed(records: AnyRecords, sources: Sequence[Source], paths: Sequence[Path]) -> AnyRecords:
    """Takes out of the table the rows of what was deleted from a folder that the run has searched."""
    folders = {Path(os.path.abspath(path)) for path in paths if path.is_dir()}
    run, removed = shelved(source.name for source in sources), shelved(_doubles(records))
    for name in (name for name in records if name not in run):
        file = records[name].place.file
        # The row of a folder that could not be listed gives way to those of its photographs.
        if file and folders & {file, *file.parents} and (_is_gone(file) or os.path.isdir(file)):
            removed[name] = None
    if not removed:
        return records
    return Shelf((name, _placed(r, listed=False) if name in removed else r) for name, r in records.items())


def spooled_in_order(records: AnyRecords) -> Spool[Record]:
    """The table's rows."""
    names = Shelf((path_key(name), name) for name in records)
    return Spool(record for name in names.under() if (record := records[name]).place.listed)


def name_sources(given: Sequence[Source], records: Records) -> tuple[list[Source], Records]:
    sources, located = shelved_names(given, records)
    return list(sources), dict(located)


def unlist_removed(records: Records, sources: Sequence[Source], paths: Sequence[Path]) -> Records:
    return dict(shelved_without_removed(records, sources, paths))


def in_order(records: Records) -> list[Record]:
    return list(spooled_in_order(records))
