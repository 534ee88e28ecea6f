"""What becomes of a row whose photograph is gone.

| The photograph | Its row |
|---|---|
| was deleted from among the rest of its batch | leaves the table, and returns with the photograph |
| was overwritten, or cleared away with its whole batch | stays in the table |
| is gone, and the user has removed its line of the manifest too | is erased |
"""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.erasing import erase_photograph
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import Place


def is_missing(file: Path | None) -> bool:
    try:
        if file:
            file.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def is_gone(place: Place) -> bool:
    return place.archived or not place.listed or is_missing(place.file)


def _may_be_offline(file: Path) -> bool:
    """A missing file's disk may only be away: it then lies behind a broken link, or under an empty mount point."""
    nearest = next(folder for folder in (*file.parents, Path()) if os.path.lexists(folder))
    try:
        with os.scandir(nearest) as entries:
            return next(entries, None) is None
    except OSError as error:
        return not isinstance(error, NotADirectoryError)


def _searched_folders(paths: Sequence[Path]) -> set[Path]:
    return {Path(os.path.abspath(path)) for path in paths if path.is_dir()}


def _lies_in(file: Path | None, folders: set[Path]) -> bool:
    return file is not None and not folders.isdisjoint((file, *file.parents))


def find_deleted(journal: Journal, paths: Sequence[Path], say: Callable[[str], object]) -> set[str]:
    """The table's rows whose photographs have been deleted from a folder that this run has searched."""
    folders = _searched_folders(paths)
    deleted = set()
    offline = Examples()
    for state in journal.states():
        file = state.place.file
        if state.in_run or state.place.archived or not state.place.listed or not (file and _lies_in(file, folders)):
            continue
        if is_missing(file) and _may_be_offline(file):
            offline.add(repr(state.name))
        # A folder that could not be listed has a row, which gives way to the rows of its photographs.
        elif is_missing(file) or os.path.isdir(file):
            deleted.add(state.name)
    if offline:
        say(
            f"Warning: these photographs lie behind a broken link or in an empty folder, so their disk may be offline: "
            f"{offline}. Their rows stay. To drop them, delete that link or folder."
        )
    return deleted


def erase_withdrawn(journal: Journal, deleted: set[str], erase_all: bool, say: Callable[[str], object]) -> set[str]:
    """Erases the rows whose photographs and lines are both gone, and returns their names."""
    erased = []
    for state in journal.states():
        place = state.place
        if state.in_run:
            continue
        is_known_to_be_gone = state.name in deleted or place.archived or not place.listed
        if (place.line_removed and is_gone(place)) or (erase_all and is_known_to_be_gone):
            erase_photograph(journal, state.name)
            erased.append(state.name)
    if erased:
        names = set(erased)
        for name, place in journal.places():
            if place.successor_of in names:
                journal.update_place(name, successor_of=None)
        say(f"Erased from the result folder, with their lines and pictures: {Examples(map(repr, erased))}.")
    return set(erased)


def settle_deleted(
    journal: Journal,
    paths: Sequence[Path],
    deleted: set[str],
    overwritten: Iterable[str],
    say: Callable[[str], object],
) -> None:
    """A user deletes single photographs to exclude them. A whole batch goes when a card or a folder is cleared."""
    if not deleted:
        return
    folders = _searched_folders(paths)
    remaining_batches = {
        state.place.batch
        for state in journal.states()
        if state.in_run and state.has_row and state.place.listed and _lies_in(state.place.file, folders)
    }
    for name in overwritten:
        place = journal.place(name)
        if place.archived:
            remaining_batches.discard(place.batch)
    archived = Examples()
    left_out = Examples()
    referred = Examples()
    for name in sorted(deleted):
        state = journal.state(name)
        has_result = state.has_masks or (state.has_row and state.place.has_line)
        if has_result and state.place.batch not in remaining_batches:
            journal.update_place(name, archived=True)
            archived.add(repr(name))
            continue
        left_out.add(repr(name))
        if journal.findings(name).get("eye_referral") == "refer":
            referred.add(repr(name))
        if state.has_masks or state.place.has_line:
            journal.update_place(name, listed=False)
        else:
            erase_photograph(journal, name)
    if left_out:
        say(f"No longer among the photographs, and so left out of the table: {left_out}.")
    if referred:
        say(f"Warning: these showed referred eyes, which may now lose that mark: {referred}. Restore them to keep it.")
    if archived:
        say(f"These were cleared away with their batch, and keep their rows: {archived}. --erase-deleted erases them.")
