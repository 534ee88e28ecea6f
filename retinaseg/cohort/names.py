"""Which row is whose, when a run goes into a result folder that has rows already.

A row keeps its name for good, however its photograph is reached, and no other photograph takes it.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path, PurePosixPath

from retinaseg.cohort.files import Source, printable
from retinaseg.cohort.journal import Record

SAMPLE = 12  # photographs whose content is compared, to tell that a folder is the cohort's
TELLING_SIZES = {".jpg", ".jpeg", ".png", ".webp", ".jp2"}  # uncompressed files of one camera all have one size

Records = dict[str, Record]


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


def _found_in(folder: Path, group: list[Record]) -> list[Record]:
    """The rows that are the folder's, if it holds most of the group's photographs."""
    here = [record for record in group if os.path.isfile(folder / record.name)]
    stamped = [record for record in here if record.stamp]
    sample = stamped[:: max(1, len(stamped) // SAMPLE)]
    if 2 * len(here) <= len(group) or 2 * sum(_looks_like(r, folder / r.name) for r in sample) < len(sample):
        return []
    if group[0].place.file:
        return here
    # A table of format 1 was one run's, so its rows are all from here or all from elsewhere.
    tabled = 2 * sum(bool(record.place.entry) for record in here) > sum(bool(record.place.entry) for record in group)
    return here + [record for record in group if tabled or not record.place.entry]


def _moved(records: Records, base: Path) -> Iterator[tuple[str, Path]]:
    """The rows' files, where the run's folder or one above it is the cohort's, moved, copied or not yet known."""
    groups, known = defaultdict(list), {record.place.file for record in records.values()}
    for record in records.values():
        if (home := _home(record.place.file, record.name)) or not record.place.file:
            groups[home].append(record)
    above = (base, *base.parents)
    for group in (group for home, group in groups.items() if home not in above):
        for folder in above:
            if found := _found_in(folder, group):
                yield from ((r.name, folder / r.name) for r in found if folder / r.name not in known)
                break


def _placed(record: Record, **changes: object) -> Record:
    return replace(record, place=replace(record.place, **changes))  # type: ignore[arg-type]


def _recognised(sources: Sequence[Source], records: Records) -> dict[Path, str]:
    """The names of the photographs that have a row: by their file, or else by their content and their path's end."""
    real = cache(os.path.realpath)
    by_file = {(real(file.parent), file.name): name for name, r in records.items() if (file := r.place.file)}
    names = {s.file: name for s in sources if (name := by_file.pop((real(s.file.parent), s.file.name), None))}
    taken = set(names.values())
    for source in (source for source in sources if source.file not in names):
        for record in (records[name] for name in reversed(_endings(source.file)) if name in records):
            is_free = record.name not in taken and (not record.place.file or _is_gone(record.place.file))
            if is_free and record.stamp and record.stamp.is_of(source.file):
                names[source.file] = record.name
                taken.add(record.name)
                break
    return names


def _new_names(files: list[Path], folder: Path, taken: set[str]) -> dict[Path, str]:
    """From the nearest folder that gives names of their own. Case can't tell them apart, on most disks."""
    taken = {name.casefold() for name in taken}
    for home in (folder, *folder.parents):
        names = {file: printable(file.relative_to(home).as_posix()) for file in files}
        if taken.isdisjoint(name.casefold() for name in names.values()):
            return names
    prefix = next(f"{k}/" for k in count(2) if not any(name.startswith(f"{k}/") for name in taken))
    return {file: prefix + name for file, name in names.items()}


def name_sources(given: Sequence[Source], records: Records) -> tuple[list[Source], Records]:
    """The run's photographs under their names in the result folder, and the records with their present files."""
    base = _home(given[0].file, given[0].name) or given[0].file.parent
    records = records | {name: _placed(records[name], file=file) for name, file in _moved(records, base)}
    names = _recognised(given, records)
    homes = {_home(record.place.file, name) for name, record in records.items()}
    root = next((folder for folder in (base, *base.parents) if folder in homes), base)
    held = {name for name, r in records.items() if r.pictured or (r.place.file and not _is_gone(r.place.file))}
    names |= _new_names([s.file for s in given if s.file not in names], root, held | set(names.values()))
    records |= {name: _placed(records[name], file=file) for file, name in names.items() if name in records}
    return [Source(source.file, names[source.file]) for source in given], records


def _doubles(records: Records) -> Iterator[str]:
    """Format 1 gave a photograph a second row when it was reached through another folder."""
    if any(not record.place.file for record in records.values()):
        for file in (record.place.file for record in records.values() if record.place.file):
            for other in (records[name] for name in _endings(file) if name in records):
                if not other.place.file and other.stamp and other.stamp.is_of(file):
                    yield other.name


def unlist_removed(records: Records, sources: Sequence[Source], paths: Sequence[Path]) -> Records:
    """Takes out of the table the rows of what was deleted from a folder that the run has searched."""
    folders = {Path(os.path.abspath(path)) for path in paths if path.is_dir()}
    run, removed = {source.name for source in sources}, set(_doubles(records))
    for name, record in records.items():
        file = record.place.file
        # The row of a folder that could not be listed gives way to those of its photographs.
        if file and name not in run and folders & {file, *file.parents} and (_is_gone(file) or os.path.isdir(file)):
            removed.add(name)
    return records | {name: _placed(records[name], listed=False) for name in removed}


def in_order(records: Records) -> list[Record]:
    """The table's rows."""
    return sorted((record for record in records.values() if record.place.listed), key=lambda r: PurePosixPath(r.name))
