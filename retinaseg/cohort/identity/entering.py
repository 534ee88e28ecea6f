"""Enters a run into the journal, before anything is segmented."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from retinaseg.cohort.examples import Examples, counted
from retinaseg.cohort.folder.erasing import erase_photograph, erase_results
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import AbsentLine, Place, State, is_known
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.folder.upgrades.format1 import find_files
from retinaseg.cohort.identity import manifest_lines
from retinaseg.cohort.identity.deleted import erase_withdrawn, find_deleted, settle_deleted
from retinaseg.cohort.identity.names import folders_above, name_missing_lines, name_rows
from retinaseg.cohort.identity.recognising import FoundFile, follow_moved_folders, recognise
from retinaseg.cohort.identity.waiting_lines import give_waiting_lines
from retinaseg.files.entry import Entry
from retinaseg.files.photographs import PhotographFile

# A file with one of these errors gave no picture, so it counts as a photograph that has not arrived yet.
UNREAD = {"corrupt_image", "unsupported_format", "image_too_large", "image_too_small", "file_too_large"}
UNREAD |= {"unreadable_file"}


@dataclass(frozen=True)
class Permissions:
    """What the user allows this one run to discard. The folder remembers neither."""

    replace: bool = False  # a row of the run may take another picture or another subject
    erase_deleted: bool = False  # every row whose photograph is gone is erased


def _has_nothing_to_keep(state: State) -> bool:
    return bool(state.errors & UNREAD) or not (state.has_masks or state.place.has_line or state.place.patient)


def _forget_unread_file(journal: Journal, name: str) -> None:
    """The row's line waits for a photograph again, and may go to the file's new content."""
    place = journal.place(name)
    if place.entry and place.batch:
        journal.add_absent(AbsentLine(place.entry, place.batch, damaged_file=str(place.file)))
    erase_results(journal, name)
    journal.put_place(name, Place(file=place.file, output_name=place.output_name, successor_of=place.successor_of))


def _undo_succession(journal: Journal, found: FoundFile) -> None:
    """An earlier run gave the file's new content a row of its own. It now replaces the row that the file had before."""
    predecessor = journal.place(found.row).successor_of if found.row else None
    if found.row and predecessor:
        place = journal.place(predecessor)
        if place.archived and place.file == journal.place(found.row).file:
            erase_photograph(journal, found.row)
            found.row = None
            found.previous_row = predecessor


def _settle_changed_files(journal: Journal, files: Sequence[FoundFile], replace: bool) -> int:
    """Decides what becomes of each row whose file now holds something else. Returns how many results are replaced."""
    if replace:
        for found in files:
            _undo_succession(journal, found)
    recognised = {found.row for found in files}
    replaced = 0
    for found in files:
        if not found.previous_row or found.previous_row in recognised:
            continue
        previous = journal.state(found.previous_row)
        if not found.row and replace:
            replaced += previous.has_masks
            erase_results(journal, previous.name)
            journal.update_place(previous.name, patient=None)
        elif not found.row and _has_nothing_to_keep(previous):
            _forget_unread_file(journal, previous.name)
        else:
            journal.update_place(previous.name, archived=True, listed=previous.place.listed and previous.has_row)
            continue
        found.row = previous.name
        found.previous_row = None
    return replaced


def _enter_files(journal: Journal, files: Sequence[FoundFile]) -> None:
    for found in files:
        assert found.row
        changes: dict[str, object] = {"file": found.file, "listed": True, "archived": False}
        if found.previous_row:
            changes["successor_of"] = found.previous_row
        if found.size is not None:
            changes |= {"size": found.size, "mtime_ns": found.mtime_ns}
        journal.update_place(found.row, **changes)
    journal.start_run((found.row, found.is_verified) for found in files if found.row)


def warn_of_reused_files(journal: Journal, say: Callable[[str], object]) -> None:
    """Called after segmenting, since a DICOM file may itself say whose its new content is."""
    unassigned = Examples()
    swapped = Examples()
    for state in journal.states():
        if state.in_run and state.place.successor_of:
            cases = swapped if is_known(state.place.owner[0]) else unassigned
            cases.add(repr(state.name))
    if unassigned:
        say(
            f"Warning: these files held other photographs before, whose results are kept. The new photographs have "
            f"rows of their own, with no subject: {unassigned} (file_reused). Give their --manifest, or give --replace "
            "if they are to take the place of the earlier ones."
        )
    if swapped:
        say(
            f"Warning: these photographs have moved to paths that other photographs had, and keep their subjects: "
            f"{swapped} (file_reused). To go by the manifest's paths, give the --manifest with --replace."
        )


def enter_run(
    journal: Journal,
    paths: Sequence[Path],
    given: Sequence[PhotographFile],
    asked: FolderSettings,
    lines: Sequence[Entry],
    permissions: Permissions,
    say: Callable[[str], object],
) -> None:
    """`given` are the photographs that were found in `paths`, and `lines` are those of `asked.manifest`."""
    folders = folders_above(given[0])
    find_files(journal, [source.file for source in given], folders)
    follow_moved_folders(journal, folders)
    files = recognise([source.file for source in given], journal)
    replaced = _settle_changed_files(journal, files, permissions.replace)
    known_names = {found.row for found in files}
    name_rows(files, folders, journal)
    _enter_files(journal, files)
    if replaced:
        say(f"Replaced the results of {counted(replaced, 'photograph')}, because the photograph has changed.")

    sources = [PhotographFile(found.file, str(found.row)) for found in files]
    differing = (new.name for new, old in zip(sources, given, strict=True) if new.name != old.name)
    renamed = Examples(repr(name) for name in differing if name not in known_names)
    if renamed:
        say(f"Named to fit the rows that this folder has: {renamed}.")

    deleted = find_deleted(journal, paths, say)
    run = manifest_lines.RunPhotographs(sources, given, deleted)
    if asked.manifest:
        manifest_lines.apply_manifest(journal, asked.manifest, lines, run, permissions.replace, say)
    elif asked.given("manifest"):
        manifest_lines.forget_manifest(journal)
    else:
        manifest_lines.apply_remembered_manifest(journal, run, say)
    erased = erase_withdrawn(journal, deleted, permissions.erase_deleted, say)
    overwritten = [found.previous_row for found in files if found.previous_row]
    settle_deleted(journal, paths, deleted - erased, overwritten, say)
    if not asked.given("manifest"):
        give_waiting_lines(journal, sources, given, say)
    name_missing_lines(journal)
