"""Format 1 had only the journal's `rows`, and kept the manifest's columns only in results.csv.

It recognised a photograph by its size and time, and didn't record where the file lay. So its rows are upgraded in two
steps: `upgrade_format_1` at once, and `find_files` when a run first reaches their photographs.
"""

import csv
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from model_store.imaging.decoding.dicom import is_dicom
from model_store.imaging.photograph import Eye
from model_store.manifest import Task
from retinaseg.cohort.folder.files import TABLE, set_aside
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import Place, State
from retinaseg.cohort.folder.stamps import Stamp, TaskOptions, digest
from retinaseg.files.entry import Entry
from retinaseg.files.photographs import printable
from retinaseg.files.writing import cell

# Shipped with format 1 and unchanged since. The name of any other checkpoint doesn't prove which weights it had.
SHIPPED = {"vessel-ag-net:1", "vessel-m-net:1", "vessel-std-net:1", "disc-cup-ag-net:1", "disc-cup-std-net:1"}
# TIFF and JPEG 2000. The release that wrote format 1 misread some of these files, and some DICOM files.
MISREAD = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")
UNDECODED = {"corrupt_image", "unsupported_format", "image_too_small"}
COMPRESSED = {".jpg", ".jpeg", ".png", ".webp", ".jp2"}  # uncompressed files of one camera all have the same size


def _stamp(text: str | None) -> Stamp | None:
    if not text or not text.startswith("["):
        return None
    size, mtime_ns, asked = json.loads(text)
    tasks: dict[Task, TaskOptions] = {"vessel" if "measure" in one else "disc-cup": TaskOptions(**one) for one in asked}
    return Stamp(size=size, mtime_ns=mtime_ns, tasks=tasks)


def _lines(table: Path) -> list[dict[str, str]]:
    """Raises ValueError for a table that is no longer as it was written."""
    with table.open(encoding="utf-8-sig", newline="") as stream:
        header, *rows = csv.reader(stream)
    if not {"path", "subject", "visit", "eye", "eye_source", "error", "warnings", "error_detail"} <= set(header):
        raise ValueError("columns are missing")
    return [dict(zip(header, cells, strict=True)) for cells in rows if cells]


def _entry(line: dict[str, str], stamp: Stamp | None) -> Entry:
    number = re.match(r"Line (\d+) of the manifest", line["error_detail"])  # format 1 stored it nowhere else
    eye: Eye = "left" if line["eye"] == "left" else "right"
    headings = list(line)
    manifest_headings = headings[headings.index("error_detail") + 1 :]
    entry = Entry(
        path=line["path"],
        line=int(number[1]) if number else 0,
        subject=line["subject"],
        visit=line["visit"],
        eye=eye if line["eye_source"] == "caller" else None,
        pixel_size_um=next(iter(stamp.tasks.values())).pixel_size_um if stamp else None,
        others={heading: line[heading] for heading in manifest_headings},
    )
    return Entry(others=entry.others) if entry.is_blank and not number else entry


def _read_table(table: Path, say: Callable[[str], object]) -> list[dict[str, str]]:
    try:
        return _lines(table) if table.exists() else []
    except (ValueError, csv.Error):
        kept = set_aside(table)
        say(f"Warning: {table} was edited, so its subjects and visits can't be taken over. It is kept as {kept.name}.")
        return []


def upgrade_format_1(journal: Journal, say: Callable[[str], object]) -> None:
    """Copies each photograph's line of the manifest from results.csv into the journal, as format 2 has it."""
    stamps = dict(journal.execute("SELECT name, stamp FROM rows WHERE name NOT IN (SELECT name FROM places)"))
    if not stamps:
        return
    lines = _read_table(journal.out / TABLE, say)
    by_path = {line["path"]: line for line in lines if line["error"] != "missing_file"}
    lacking = sum(str(cell(name)) not in by_path for name in stamps)
    if lines and lacking:
        say(f"The journal has {lacking} rows that {TABLE} lacks. To fill in their subjects, give the --manifest again.")
    for name, text in stamps.items():
        stamp = _stamp(text)
        journal.put_row(name, stamp, journal.row(name))
        line = by_path.get(str(cell(name)))
        if line:
            not_in_manifest = "not_in_manifest" in line["warnings"].split()
            journal.put_place(name, Place(entry=_entry(line, stamp), not_in_manifest=not_in_manifest))
        else:
            journal.put_place(name, Place())
    for line in lines:
        if line["error"] == "missing_file":
            absent = {"manifest": "", "entry": vars(_entry(line, None))}
            journal.execute("INSERT INTO absent VALUES (?)", json.dumps(absent))


def _looks_alike(stamp: Stamp, file: Path) -> bool:
    """A copy loses a file's time, so the size has to do where it tells photographs apart."""
    status = file.stat()
    has_same_time = status.st_mtime_ns == stamp.mtime_ns
    return status.st_size == stamp.size and (has_same_time or file.suffix.lower() in COMPRESSED)


def _rows_from(folder: Path, states: Sequence[State]) -> Sequence[State]:
    """The rows that came from this folder. There are none unless it holds most of the rows' photographs."""
    here = [state for state in states if os.path.isfile(folder / state.name)]
    alike = [_looks_alike(state.stamp, folder / state.name) for state in here if state.stamp]
    if 2 * len(here) <= len(states) or 2 * sum(alike) < len(alike):
        return []
    # The table came from one run, so its rows are either all from this folder or all from elsewhere.
    in_table = [state for state in states if state.place.entry]
    in_table_and_here = [state for state in here if state.place.entry]
    if 2 * len(in_table_and_here) > len(in_table):
        return states
    return in_table_and_here + [state for state in states if not state.place.entry]


def _add_hash(journal: Journal, state: State, file: Path) -> None:
    """Completes a row's stamp, if the file is the row's photograph."""
    stamp = state.stamp
    try:
        status = file.stat()
        if not stamp or status.st_size != stamp.size:
            return
        content = file.read_bytes()
    except OSError:
        return
    may_be_misread = content.startswith(MISREAD) or is_dicom(content) or bool(state.errors & UNDECODED)
    has_known_weights = all(options.model in SHIPPED for options in stamp.tasks.values())
    is_outdated = status.st_mtime_ns != stamp.mtime_ns or may_be_misread or not has_known_weights
    completed = stamp.model_copy(update={"sha256": digest(content), "is_outdated": is_outdated})
    journal.put_row(state.name, completed, journal.row(state.name))


def _find_single_files(journal: Journal, files: Sequence[Path], unplaced: dict[str, State]) -> None:
    """Finds the remaining rows by the ends of the files' paths, and by their exact size and time."""
    placed = {place.file for _, place in journal.places() if place.file}
    for file in (*placed, *files):
        for folder in reversed(file.parents):
            state = unplaced.get(printable(file.relative_to(folder).as_posix()))
            if not (state and state.stamp and os.path.isfile(file)):
                continue
            status = file.stat()
            if (status.st_size, status.st_mtime_ns) != (state.stamp.size, state.stamp.mtime_ns):
                continue
            del unplaced[state.name]
            if file in placed:  # format 1 gave a photograph a second row when it was reached through another folder
                journal.update_place(state.name, listed=False)
            else:
                journal.update_place(state.name, file=file)
                placed.add(file)


def find_files(journal: Journal, files: Sequence[Path], folders: Sequence[Path]) -> None:
    """Gives rows of format 1 their files and hashes. `files` are the run's, and `folders` lie above all of them."""
    unfinished = """SELECT name FROM places JOIN rows USING (name) WHERE json_extract(place, '$.listed')
        AND (json_extract(place, '$.file') IS NULL OR (stamp NOT NULL AND json_extract(stamp, '$.sha256') IS NULL))"""
    states = [journal.state(name) for (name,) in journal.execute(unfinished).fetchall()]
    unplaced = {state.name: state for state in states if not state.place.file}
    if unplaced:
        taken = {place.file for _, place in journal.places()}
        for folder in folders:
            for state in _rows_from(folder, list(unplaced.values())):
                if folder / state.name not in taken and (state.place.entry or os.path.isfile(folder / state.name)):
                    journal.update_place(state.name, file=folder / state.name)
                    del unplaced[state.name]
        _find_single_files(journal, files, unplaced)
    for state in states:
        place = journal.place(state.name)
        if place.file and not place.archived:
            _add_hash(journal, state, place.file)
