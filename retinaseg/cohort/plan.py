"""Enters a run into the journal: which photographs it has, which have left the cohort, and their manifest lines."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.journal import AbsentLine, Journal
from retinaseg.cohort.names import format_1_duplicates, is_deleted, name_photographs
from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.files.manifest import read_manifest
from retinaseg.files.matching import Finder, match
from retinaseg.files.photographs import Source, find_photographs


def find_inputs(
    paths: Sequence[Path], out: Path, manifest: Path | None, say: Callable[[str], object]
) -> tuple[list[Source], list[Entry]]:
    """The run's photographs, and the manifest's lines. Inputs that can't be used leave no result folder behind."""
    if not (given := find_photographs(paths, out)):
        raise UsageError(f"No photographs were found in {', '.join(map(str, paths))}.")
    lines = read_manifest(manifest, say) if manifest else []
    if manifest and not out.exists():
        match(lines, given, manifest)
    return given, lines


def _unlist_deleted(journal: Journal, paths: Sequence[Path], say: Callable[[str], object]) -> None:
    """Takes a row out of the table if its photograph was deleted from a folder that this run has searched."""
    folders = {Path(os.path.abspath(path)) for path in paths if path.is_dir()}
    duplicates, removed = set(format_1_duplicates(journal)), Examples()
    for state in (state for state in journal.states() if state.place.listed and not state.in_run):
        file = state.place.file
        # A folder that could not be listed has a row, which gives way to the rows of its photographs.
        is_gone = file and folders & {file, *file.parents} and (is_deleted(file) or os.path.isdir(file))
        if is_gone or state.name in duplicates:
            journal.put_place(state.name, replace(state.place, listed=False))
            removed.add(repr(state.name))
    if removed:
        say(f"No longer among the photographs, and so left out of the table: {removed}.")


def _apply_lines(journal: Journal, lines: dict[str, Entry], has_manifest: bool, say: Callable[[str], object]) -> None:
    """A row outside the run takes its new line too, unless that line would change its measurements."""
    unnamed, stripped, stale = Examples(), Examples(), Examples()
    for state in journal.states():
        entry, tasks = lines.get(state.name), state.stamp.tasks.values() if state.stamp else ()
        if state.in_run:
            if not entry and has_manifest:
                unnamed.add(repr(state.name))
            elif not entry and not (state.place.entry or Entry()).is_blank:
                stripped.add(repr(state.name))
        elif not entry:
            continue
        elif any((task.eye, task.pixel_size_um) != (entry.eye, entry.pixel_size_um) for task in tasks):
            stale.add(repr(state.name))
            continue
        place = replace(state.place, entry=entry or Entry(), not_in_manifest=has_manifest and not entry)
        if place != state.place:
            journal.put_place(state.name, place)
    if unnamed:
        say(f"Warning: the manifest has no line for {unnamed} (not_in_manifest).")
    if stripped:
        say(f"Warning: with no --manifest, the table loses what an earlier one said of {stripped}.")
    if stale:
        say(f"Warning: the manifest has another eye or pixel size for {stale}. Run them too, to apply it.")


def plan_run(
    journal: Journal,
    paths: Sequence[Path],
    given: Sequence[Source],
    manifest: Path | None,
    lines: Sequence[Entry],
    say: Callable[[str], object],
) -> None:
    sources = name_photographs(given, journal)
    journal.start_run(source.name for source in sources)
    if renamed := Examples(repr(new.name) for new, old in zip(sources, given, strict=True) if new.name != old.name):
        say(f"Named to fit the rows that this folder has: {renamed}.")
    _unlist_deleted(journal, paths, say)

    others = [Source(s.place.file or Path(s.name), s.name) for s in journal.states() if s.place.listed and not s.in_run]
    matched, missing = match(lines, [*sources, *others], manifest, given) if manifest else ({}, [])
    if missing:
        say(f"Warning: no photograph fits the manifest's {Examples(repr(e.path) for e in missing)} (missing_file).")
    _apply_lines(journal, matched, bool(manifest), say)

    origin, absent = str(manifest and manifest.absolute()), list(journal.absent()) if others else []
    if absent:  # another batch's lines stay, until they are given again or their photographs turn up
        finder, restated = Finder(sources, Path()), {line.path for line in lines}
        absent = [line for line in absent if line.manifest != origin and line.entry.path not in restated]
        absent = [line for line in absent if not finder.find(line.entry.path, 1)]
    journal.put_absent([*absent, *(AbsentLine(origin, entry) for entry in missing)])
