"""Enters a run into the journal: which photographs it has, their names, and which photographs have left the cohort."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.journal import AbsentLine, Journal
from retinaseg.cohort.names import format_1_duplicates, is_missing, name_photographs
from retinaseg.files.photographs import Source


def _is_offline(file: Path) -> bool:
    """A missing file's disk may only be away: it then lies behind a broken link, or under an empty mount point."""
    nearest = next(folder for folder in (*file.parents, Path()) if os.path.lexists(folder))
    try:
        with os.scandir(nearest) as entries:
            return next(entries, None) is None
    except OSError as error:
        return not isinstance(error, NotADirectoryError)


def _unlist_deleted(journal: Journal, paths: Sequence[Path], say: Callable[[str], object]) -> None:
    """Takes a row out of the table if its photograph was deleted from a folder that this run has searched."""
    folders = {Path(os.path.abspath(path)) for path in paths if path.is_dir()}
    duplicates, removed, offline = set(format_1_duplicates(journal)), Examples(), Examples()
    for state in (state for state in journal.states() if state.place.listed and not state.in_run):
        file, entry = state.place.file, state.place.entry
        if state.name not in duplicates:
            if not file or not folders & {file, *file.parents}:
                continue
            if is_missing(file) and _is_offline(file):
                offline.add(repr(state.name))
                continue
            # A folder that could not be listed has a row, which gives way to the rows of its photographs.
            if not (is_missing(file) or os.path.isdir(file)):
                continue
            if entry and entry.line:
                journal.add_absent(AbsentLine(journal.setting("manifest_path"), entry))
        journal.put_place(state.name, replace(state.place, listed=False))
        removed.add(repr(state.name))
    if removed:
        say(f"No longer among the photographs, and so left out of the table: {removed}.")
    if offline:
        say(
            f"Warning: these photographs lie behind a broken link or in an empty folder, so their disk may be offline: "
            f"{offline}. Their rows stay. To drop them, delete that link or folder."
        )


def enter_photographs(
    journal: Journal, paths: Sequence[Path], given: Sequence[Source], say: Callable[[str], object]
) -> list[Source]:
    """`given` are the photographs that were found in `paths`. Returns them under their names in the table."""
    sources = name_photographs(given, journal)
    journal.start_run(source.name for source in sources)
    if renamed := Examples(repr(new.name) for new, old in zip(sources, given, strict=True) if new.name != old.name):
        say(f"Named to fit the rows that this folder has: {renamed}.")
    _unlist_deleted(journal, paths, say)
    return sources
