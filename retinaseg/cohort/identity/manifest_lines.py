"""Gives each photograph its line of the manifest: of the one that the run was given, or of the remembered one."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import AbsentLine, Batch, Place, State, is_known
from retinaseg.cohort.folder.stamps import file_digest, measuring_options
from retinaseg.cohort.identity.revisions import Revisions, changes_owner, find_revisions, line_key
from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.files.manifest import read_manifest
from retinaseg.files.matching import Finder, match
from retinaseg.files.photographs import PhotographFile

REFUSED = (
    "these lines fit only photographs that this folder has from another batch, or under other subjects or visits: {}. "
    "Were their own photographs never exported? Only if the lines do mean those earlier photographs, run those with "
    "--replace."
)


@dataclass(frozen=True)
class RunPhotographs:
    sources: Sequence[PhotographFile]  # under their names in the table
    given: Sequence[PhotographFile]  # the same, under the names that they would have in a new folder
    deleted: set[str]  # the rows whose photographs this run has found to be deleted


@dataclass
class _Notes:
    """The cases of each message that applying a manifest prints."""

    refused: Examples = field(default_factory=Examples)
    corrected: Examples = field(default_factory=Examples)
    stale: Examples = field(default_factory=Examples)
    unnamed: Examples = field(default_factory=Examples)
    unapplied: int = 0  # differences that wait for the manifest to be given


def _has_left_its_path(state: State, run: RunPhotographs) -> bool:
    place = state.place
    return place.renamed or place.archived or not place.listed or state.name in run.deleted


def _may_take_over(state: State, line: Entry, holder: Place, batch: Batch) -> bool:
    """Whether a photograph of the run may take a line that is already the line of another row, the `holder`."""
    if not is_known(line.subject):
        return True
    if state.place.entry and state.place.has_line:
        return line_key(state.place.entry) == line_key(line) and not state.place.renamed
    if state.place.successor_of:
        return False
    earlier = holder.batch
    is_another_manifest = not earlier or (earlier.manifest != batch.manifest and earlier.sha256 != batch.sha256)
    return is_another_manifest or not holder.listed


def _repeated_lines(
    journal: Journal, lines: Sequence[Entry], batch: Batch, run: RunPhotographs, may_replace: bool
) -> dict[str, Entry]:
    """The lines that repeat the line of a row that is renamed or outside the run, by that row.

    Such a line stays with its photograph, and doesn't pass to whatever its path names now.
    """
    rows_by_line = {
        line_key(state.place.entry): state.name
        for state in journal.states()
        if state.place.entry and (state.place.renamed or not state.in_run)
    }
    if not rows_by_line:
        return {}
    finder = Finder(run.sources, Path(batch.manifest).parent)
    repeated = {}
    for line in lines:
        name = rows_by_line.pop(line_key(line), None)
        if not name:
            continue
        holder = journal.place(name)
        rivals = [journal.state(source.name) for source in finder.find(line.path, 2)]
        if not any(may_replace or _may_take_over(rival, line, holder, batch) for rival in rivals):
            repeated[name] = line
        elif holder.entry and not holder.listed:  # its photograph has been supplied again, so it is not missing
            journal.update_place(name, entry=replace(holder.entry, line=0))
    return repeated


def _sort_lines(
    journal: Journal,
    lines: Sequence[Entry],
    outside_the_run: Sequence[PhotographFile],
    run: RunPhotographs,
    manifest: Path,
    repeats_rows: bool,
) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """Sorts out the lines that a row outside the run fits only because a camera has reused its name.

    Returns the lines that mean a photograph of the run, those that mean none, and those that may mean any.
    `repeats_rows` is true if the manifest also covers rows outside the run, and so may mean them.
    """
    if not outside_the_run:
        return [], [], list(lines)
    inside = Finder([*run.sources, *run.given], manifest.parent)
    outside = Finder(outside_the_run, manifest.parent)

    def is_another_patients(namesake: PhotographFile, line: Entry) -> bool:
        state = journal.state(namesake.name)
        return is_known(state.place.owner[0]) and not _is_at_written_path(state, line, manifest)

    for_the_run, missing, undecided = [], [], []
    for line in lines:
        namesakes = outside.find(line.path, 2)
        fits_the_run = bool(inside.find(line.path, 1))
        if not fits_the_run and len(namesakes) > 1:
            missing.append(line)
        elif fits_the_run and namesakes and not repeats_rows and all(is_another_patients(n, line) for n in namesakes):
            for_the_run.append(line)
        else:
            undecided.append(line)
    return for_the_run, missing, undecided


def _claims(
    journal: Journal, batch: Batch, lines: Sequence[Entry], run: RunPhotographs, may_replace: bool, is_given: bool
) -> tuple[dict[str, Entry], list[Entry]]:
    """Returns the line that names each row, and the lines that name none."""
    manifest = Path(batch.manifest)
    claims = _repeated_lines(journal, lines, batch, run, may_replace)
    repeated_numbers = {line.line for line in claims.values()}
    other_lines = [line for line in lines if line.line not in repeated_numbers]
    outside_the_run = [
        PhotographFile(state.place.file or Path(state.name), state.name)
        for state in journal.states()
        if not (state.in_run or state.name in claims or _has_left_its_path(state, run))
    ]
    for_the_run, missing, undecided = _sort_lines(journal, other_lines, outside_the_run, run, manifest, bool(claims))
    may_match_none = len(undecided) < len(lines) or not is_given
    for own_lines, candidates in ((for_the_run, run.sources), (undecided, [*run.sources, *outside_the_run])):
        if not own_lines:
            continue
        matched, unmatched = match(own_lines, candidates, manifest, run.given, may_match_none)
        # A renamed photograph may have one line for its old path and another for its new one.
        missing += unmatched + [line for name, line in matched.items() if name in claims]
        claims = matched | claims
    return claims, missing


def _is_at_written_path(state: State, line: Entry, manifest: Path) -> bool:
    """Whether the line's path leads from the manifest's folder to a file that still holds the row's photograph."""
    file = Path(os.path.abspath(manifest.parent / line.path.replace("\\", "/")))
    return file == state.place.file and (state.stamp.describes(file) if state.stamp else file.exists())


def _may_take_line(state: State, line: Entry, manifest: Path, revisions: Revisions, may_replace: bool) -> bool:
    """Whether a line that names a row's file can be trusted to mean that row's photograph."""
    old = state.place.entry if state.place.has_line else None
    is_revised = state.place.batch in revisions.corrected
    if state.in_run:
        return may_replace or is_revised or not changes_owner(old, line)
    # Outside the run, the line may mean a photograph of the same name that was never exported.
    if not old:
        return _is_at_written_path(state, line, manifest)
    if is_revised and old.path == line.path:
        return True
    if changes_owner(old, line):
        return is_revised and _is_at_written_path(state, line, manifest)
    gains_a_subject = is_known(line.subject) and not is_known(old.subject)
    return not gains_a_subject or _is_at_written_path(state, line, manifest)


def _give_line(journal: Journal, state: State, line: Entry, batch: Batch, is_given: bool, notes: _Notes) -> None:
    """A row that has a line takes the new one only if the manifest was given, and not merely remembered."""
    old = state.place.entry if state.place.has_line else None
    tasks = state.stamp.tasks.values() if state.stamp else ()
    if old and not is_given:
        notes.unapplied += replace(old, line=line.line) != line
        line = replace(old, line=line.line)
    elif not state.in_run and any(measuring_options(task) != measuring_options(line) for task in tasks):
        notes.stale.add(repr(state.name))
        line = old or Entry()
    elif old and changes_owner(old, line):
        notes.corrected.add(repr(state.name))
    if not line.path:
        return
    place = replace(state.place, entry=line, batch=batch, not_in_manifest=False, line_removed=False)
    if is_given:
        place = replace(place, above_blank_subject=False)
    if state.in_run and (not place.renamed or _names_file(line, state)):
        place = replace(place, renamed=False, successor_of=None)
    if place != state.place:
        journal.put_place(state.name, place)


def _names_file(line: Entry, state: State) -> bool:
    assert state.place.file
    return bool(Finder([PhotographFile(state.place.file, state.name)], Path()).find(line.path, 1))


def _leave_without_line(journal: Journal, state: State, is_removed: bool, is_given: bool, notes: _Notes) -> None:
    """A row that no line names keeps the line that it has, unless the user has removed that line."""
    place = state.place
    if is_removed:
        place = replace(place, line_removed=True)
        notes.unapplied += state.in_run and not is_given
    if state.in_run and is_given and (place.line_removed or not place.has_line):
        place = replace(place, entry=Entry(), batch=None, not_in_manifest=True)
        notes.unnamed.add(repr(state.name))
    if place != state.place:
        journal.put_place(state.name, place)


def _say_notes(missing: Sequence[Entry], notes: _Notes, say: Callable[[str], object]) -> None:
    if notes.refused:
        say(f"Warning: {REFUSED.format(notes.refused)} For now, the lines count as missing_file.")
    if missing:
        paths = Examples(repr(line.path) for line in missing)
        say(f"Warning: no photograph fits the manifest's {paths} (missing_file).")
    if notes.corrected:
        say(f"The manifest has corrected the subject or the visit of {notes.corrected}.")
    if notes.unnamed:
        say(f"Warning: the manifest has no line for {notes.unnamed} (not_in_manifest).")
    if notes.stale:
        say(f"Warning: the manifest has another eye, pixel size or axial length for {notes.stale}. Run them too.")


def apply_manifest(
    journal: Journal,
    manifest: Path,
    lines: Sequence[Entry],
    run: RunPhotographs,
    may_replace: bool,
    say: Callable[[str], object],
    is_given: bool = True,
) -> None:
    """Gives the rows their lines, and notes the lines that name no photograph. The lines of other batches stay."""
    batch = Batch(str(manifest.absolute()), file_digest(manifest))
    claims, missing = _claims(journal, batch, lines, run, may_replace, is_given)
    paths = {line.path for line in lines}
    revisions = find_revisions(journal, batch, lines, claims, paths)
    notes = _Notes()
    refused = []
    for state in journal.states():
        line = claims.get(state.name)
        if line and _may_take_line(state, line, manifest, revisions, may_replace):
            _give_line(journal, state, line, batch, is_given, notes)
            continue
        if line:
            refused.append(line)
            notes.refused.add(f"{line.path!r} on line {line.line}")
        old = state.place.entry
        is_removed = not line and state.place.batch in revisions.replaced and bool(old and old.path not in paths)
        _leave_without_line(journal, state, is_removed, is_given, notes)
    if is_given and refused and len(refused) == len(claims):
        raise UsageError(f"{manifest}: {REFUSED.format(notes.refused)}")

    keys = {line_key(line) for line in lines}
    kept = [
        absent
        for absent in journal.absent()
        if absent.batch not in revisions.replaced
        and line_key(absent.entry) not in keys
        and not (absent.batch in revisions.corrected and absent.entry.path in paths)
    ]
    new_absent = sorted([*missing, *refused], key=lambda line: line.line)
    journal.put_absent([*kept, *(AbsentLine(line, batch) for line in new_absent)])
    journal.put_setting("batch", batch)
    journal.put_setting("has_unapplied_changes", bool(notes.unapplied))
    _say_notes(missing, notes, say)


def apply_remembered_manifest(journal: Journal, run: RunPhotographs, say: Callable[[str], object]) -> None:
    """If the manifest's file has changed since it was given, uses its new lines. No row changes the line it has."""
    remembered = journal.setting("batch")
    if not remembered:
        return
    manifest = Path(remembered["manifest"])
    has_changed = manifest.is_file() and file_digest(manifest) != remembered["sha256"]
    if has_changed:
        lines = read_manifest(manifest, say)
        apply_manifest(journal, manifest, lines, run, may_replace=False, say=say, is_given=False)
    if journal.setting("has_unapplied_changes"):
        say(
            f"Warning: {manifest} has changed. Its new lines are used. "
            "To apply its other changes, give it as --manifest."
        )
    elif has_changed:
        say(f"{manifest} has changed, and its new lines are used.")


def forget_manifest(journal: Journal) -> None:
    """The run's photographs lose their lines, and no photograph counts as missing any more."""
    for state in journal.states():
        if state.in_run or not state.place.listed:
            journal.update_place(state.name, entry=Entry(), batch=None, not_in_manifest=False, successor_of=None)
    journal.put_absent([])
    journal.put_setting("batch", None)
    journal.put_setting("has_unapplied_changes", False)
