"""Gives a photograph that arrives late the line of the manifest that has been waiting for it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import AbsentLine, Batch
from retinaseg.files.entry import Entry
from retinaseg.files.matching import Finder
from retinaseg.files.photographs import PhotographFile


def _base_folder(file: Path, written_path: str) -> Path:
    """The folder from which a line's path leads to the file."""
    depth = len(PurePosixPath(written_path.replace("\\", "/")).parts)
    return file.parents[min(depth, len(file.parents)) - 1]


def _expected_folders(journal: Journal) -> dict[Batch, set[Path]]:
    """For each batch, the folders where a late photograph of that batch would arrive.

    A batch has none once its files have been overwritten or cleared away, since a new file is then another batch's.
    """
    folders: dict[Batch, set[Path]] = defaultdict(set)
    closed = set()
    for _, place in journal.places():
        if place.batch and place.entry and place.file:
            folders[place.batch].add(_base_folder(place.file, place.entry.path))
            if place.archived:
                closed.add(place.batch)
    for line in journal.absent():
        folders[line.batch].add(Path(line.batch.manifest).parent)
    return {batch: own for batch, own in folders.items() if batch not in closed}


def _is_late_arrival(file: Path, line: AbsentLine, expected: dict[Batch, set[Path]]) -> bool:
    if line.batch not in expected:
        return False
    is_absolute = line.entry.path.startswith("/") or PureWindowsPath(line.entry.path).is_absolute()
    return is_absolute or str(file) == line.damaged_file or _base_folder(file, line.entry.path) in expected[line.batch]


def give_waiting_lines(
    journal: Journal, sources: Sequence[PhotographFile], given: Sequence[PhotographFile], say: Callable[[str], object]
) -> None:
    """Where no manifest was given, a new photograph may take a line that has named no photograph so far."""
    new = {state.name for state in journal.states() if state.in_run and not state.place.entry}
    if not new:
        return
    waiting = list(journal.absent())
    has_manifest = bool(waiting) or any(place.has_line for _, place in journal.places())
    if waiting:
        names = {source.file: source.name for source in sources if source.name in new}
        under_both_names = {source for source in (*sources, *given) if source.file in names}
        finder = Finder(sorted(under_both_names, key=lambda source: source.name), Path())
        expected = _expected_folders(journal)
        lines_by_name = defaultdict(list)
        for index, line in enumerate(waiting):
            files = {source.file for source in finder.find(line.entry.path)}
            files = {file for file in files if _is_late_arrival(file, line, expected)}
            if len(files) == 1:
                lines_by_name[names[files.pop()]].append(index)
        taken = {indices[0]: name for name, indices in lines_by_name.items() if len(indices) == 1}
        for index, name in taken.items():
            journal.update_place(name, entry=waiting[index].entry, batch=waiting[index].batch, successor_of=None)
            new.remove(name)
        journal.put_absent(line for index, line in enumerate(waiting) if index not in taken)
    for name in new:
        journal.update_place(name, entry=Entry(), not_in_manifest=has_manifest)
    if new and has_manifest:
        unnamed = Examples(map(repr, sorted(new)))
        say(f"Warning: this folder's manifest has no line for {unnamed} (not_in_manifest).")
