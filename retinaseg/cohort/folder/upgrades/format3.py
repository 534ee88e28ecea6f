"""Formats 1 to 3 didn't record which manifest a row's line came from, and accepted empty cells for subjects."""

import json
from dataclasses import replace

from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import AbsentLine, Batch, is_known
from retinaseg.files.entry import Entry


def _flag_lines_above_blank_subjects(journal: Journal) -> None:
    """An empty subject may have meant "as above", and then the person above must not pass on their other eye alone."""
    lines = [(place.entry, name) for name, place in journal.places() if place.entry and place.entry.line]
    blank = {entry.line for entry, _ in lines if not entry.subject}
    for entry, name in lines:
        if is_known(entry.subject) and entry.line + 1 in blank:
            journal.update_place(name, above_blank_subject=True)


def upgrade_format_3(journal: Journal) -> None:
    """All rows count as the batch of the manifest that was given last."""
    batch = Batch(journal.setting("manifest_path") or "", journal.setting("manifest_sha256") or "")
    if batch.manifest:
        journal.put_setting("batch", batch)
    absent = {}
    for (text,) in journal.execute("SELECT line FROM absent ORDER BY rowid").fetchall():
        line = json.loads(text)
        entry = Entry(**line["entry"])
        manifest = line["manifest"] or ""
        own_batch = batch if manifest == batch.manifest else Batch(manifest, "")
        absent[entry.path, entry.line, entry.subject] = AbsentLine(entry, own_batch, name=entry.path)
    for name, place in journal.places():
        if not (place.entry and place.has_line):
            continue
        # A deleted photograph's line was also among the absent lines, for as long as the table showed it.
        key = place.entry.path, place.entry.line, place.entry.subject
        shown_as_missing = None if place.listed else absent.pop(key, None)
        if place.listed or shown_as_missing:
            journal.update_place(name, batch=batch)
        else:
            journal.update_place(name, entry=replace(place.entry, line=0))
    journal.put_absent(absent.values())
    _flag_lines_above_blank_subjects(journal)
    journal.execute("DELETE FROM settings WHERE name IN ('manifest_path', 'manifest_sha256')")
