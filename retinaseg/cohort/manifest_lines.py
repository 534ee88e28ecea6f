"""Gives each photograph its line of the manifest: of the one that the run was given, or of the remembered one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.journal import AbsentLine, Journal, Place
from retinaseg.cohort.folder.stamps import file_digest, measuring_options
from retinaseg.files.entry import Entry
from retinaseg.files.manifest import manifest_lines
from retinaseg.files.matching import Finder, match
from retinaseg.files.photographs import Source


def _has_line(place: Place) -> bool:
    return bool(place.entry and (place.entry.line or not place.entry.is_blank))  # format 1 kept no line numbers


def apply_manifest(
    journal: Journal,
    manifest: Path | None,
    lines: Sequence[Entry],
    sources: Sequence[Source],
    given: Sequence[Source],
    say: Callable[[str], object],
) -> None:
    """Replaces the lines of the run's photographs. With no manifest, they lose their lines.

    `given` are the `sources` under the names that they would have in a new folder. A row outside the run takes its new
    line too, unless that line would change its measurements.
    """
    others = [Source(s.place.file or Path(s.name), s.name) for s in journal.states() if s.place.listed and not s.in_run]
    matched, missing = match(lines, [*sources, *others], manifest, given) if manifest else ({}, [])
    unnamed, stale = Examples(), Examples()
    for state in (state for state in journal.states() if state.in_run or state.name in matched):
        entry, tasks = matched.get(state.name, Entry()), state.stamp.tasks.values() if state.stamp else ()
        if not state.in_run and any(measuring_options(task) != measuring_options(entry) for task in tasks):
            stale.add(repr(state.name))
            continue
        if is_unnamed := bool(manifest) and state.name not in matched:
            unnamed.add(repr(state.name))
        if (place := replace(state.place, entry=entry, not_in_manifest=is_unnamed)) != state.place:
            journal.put_place(state.name, place)
    if missing:
        say(f"Warning: no photograph fits the manifest's {Examples(repr(e.path) for e in missing)} (missing_file).")
    if unnamed:
        say(f"Warning: the manifest has no line for {unnamed} (not_in_manifest).")
    if stale:
        say(f"Warning: the manifest has another eye, pixel size or axial length for {stale}. Run them too.")

    origin = str(manifest.absolute()) if manifest else None
    absent = list(journal.absent()) if others else []
    if absent:  # another batch's lines stay, until they are given again or their photographs turn up
        finder, restated = Finder(sources, Path()), {line.path for line in lines}
        absent = [line for line in absent if line.manifest != origin and line.entry.path not in restated]
        absent = [line for line in absent if not finder.find(line.entry.path, 1)]
    journal.put_absent([*absent, *(AbsentLine(origin, entry) for entry in missing)])
    journal.put_setting("manifest_path", origin)
    journal.put_setting("manifest_sha256", manifest and file_digest(manifest))


def _added_lines(journal: Journal, say: Callable[[str], object]) -> Iterator[AbsentLine]:
    """The lines that the remembered manifest has gained since it was given."""
    if not (origin := journal.setting("manifest_path")) or not (file := Path(origin)).is_file():
        return
    if file_digest(file) != journal.setting("manifest_sha256"):
        say(f"Warning: {file} has changed. Its new lines are used. To apply its other changes, give it as --manifest.")
        known = {place.entry.path for _, place in journal.places() if place.entry}
        known |= {line.entry.path for line in journal.absent()}
        yield from (AbsentLine(origin, entry) for entry in manifest_lines(file, say) if entry.path not in known)


def keep_manifest(
    journal: Journal, sources: Sequence[Source], given: Sequence[Source], say: Callable[[str], object]
) -> None:
    """Every photograph keeps its line. One that has none takes a line that has named no photograph so far."""
    waiting, lacking = [*journal.absent(), *_added_lines(journal, say)], set()
    has_manifest, paths, holders = bool(waiting), {line.entry.path for line in waiting}, []
    for state in journal.states():
        if _has_line(state.place):
            has_manifest = True
            holders += [state] if state.place.entry and state.place.entry.path in paths else []
        elif state.in_run:
            lacking.add(state.name)
    folder = Path(journal.setting("manifest_path") or "").parent
    named = (source for pair in zip(sources, given, strict=True) if pair[0].name in lacking for source in set(pair))
    finder, names = Finder(named, folder), {source.file: source.name for source in sources if source.name in lacking}
    # A deleted photograph keeps its line, so that no other photograph with the same file name can take it.
    is_back = {(state.place.entry.path, state.place.entry.line): state.in_run for state in holders if state.place.entry}
    absent = []
    for line in waiting:
        if (key := (line.entry.path, line.entry.line)) in is_back:
            absent += [] if is_back[key] else [line]
        elif len(found := {names[source.file] for source in finder.find(line.entry.path, 3)}) == 1 and found <= lacking:
            lacking -= found
            name = found.pop()
            journal.put_place(name, replace(journal.place(name), entry=line.entry, not_in_manifest=False))
        else:
            absent.append(line)
    journal.put_absent(absent)
    new = [name for name in sorted(lacking) if not journal.place(name).entry]
    for name in new:
        journal.put_place(name, replace(journal.place(name), entry=Entry(), not_in_manifest=has_manifest))
    if new and has_manifest:
        say(f"Warning: this folder's manifest has no line for {Examples(map(repr, new))} (not_in_manifest).")
