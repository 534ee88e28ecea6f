"""Upgrades the result folders of earlier releases.

Format 1 (release 0.1) had only the journal's `rows`. It recognised a file by its size and time, and only results.csv
had the manifest's columns. Format 2 (releases 0.2 and 0.3) added `places` and `absent`. Format 3 adds the rest.
"""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from model_store.imaging.decoding.dicom import is_dicom
from model_store.manifest import Task
from retinaseg.cohort.folder.files import CHANGES, EXTRAS, TABLE, set_aside
from retinaseg.cohort.folder.journal import FORMAT_VERSION, AbsentLine, Journal, Place, State
from retinaseg.cohort.folder.settings import MODEL_SETTINGS
from retinaseg.cohort.folder.stamps import Stamp, TaskOptions, file_digest
from retinaseg.files.entry import Entry
from retinaseg.files.writing import cell

# Shipped with format 1 and unchanged since. The name of any other checkpoint doesn't prove which weights it had.
SHIPPED = {"vessel-ag-net:1", "vessel-m-net:1", "vessel-std-net:1", "disc-cup-ag-net:1", "disc-cup-std-net:1"}
# TIFF and JPEG 2000. The release that wrote format 1 misread some of these files, and some DICOM files.
MISREAD = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")
UNDECODED = {"corrupt_image", "unsupported_format", "image_too_small"}
EARLIER_OUTPUTS = {
    TABLE: rb"^\xef\xbb\xbfpath,subject,visit,eye,eye_source,error,warnings,",
    "columns.csv": rb"^\xef\xbb\xbfcolumn,definition,unit,type,",
    "report.html": rb"<title>retinaseg report</title>",
    "run.json": rb'^{\s+"version": "[^"]+",\s+"finished": "[^"]+",\s+"settings": {\s+"models"',
}
WRITING_SECONDS = 30  # if a run took longer to write its outputs, the later ones are merely kept as copies


def upgrade(journal: Journal, say: Callable[[str], object]) -> None:
    if journal.format == FORMAT_VERSION:
        return
    with journal.transaction():
        _from_format_1(journal, say)
        if journal.format:  # 0 is a new folder
            _recover_settings(journal)
            _adopt_unedited(journal, outputs := list(_earlier_outputs(journal.out)))
            if journal.out / "run.json" in outputs:
                _read_record(journal)
            _keep_changes(journal, say)
        # Earlier journals stored the HTTP API's advice, where their tables showed the command's.
        journal.execute("UPDATE rows SET row = replace(row, 'send it with force=true', 'run the command with --force')")
        journal.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _recover_settings(journal: Journal) -> None:
    """Earlier formats remembered no settings, so the folder takes those that most of its rows have."""
    seen: dict[str, Counter[object]] = defaultdict(Counter)
    for state in journal.states():
        if state.stamp and state.has_masks and state.place.listed:
            tasks, row = state.stamp.tasks, journal.row(state.name)
            found: dict[str, object] = {MODEL_SETTINGS[task]: options.model for task, options in tasks.items()}
            found |= {extra: any(map(row.get, columns)) for extra, columns in EXTRAS.items()}
            found |= next(iter(tasks.values())).model_dump(include={"force", "precision"})
            found |= {"cup_style": tasks["disc-cup"].cup_style} if "disc-cup" in tasks else {}
            for name, value in found.items():
                seen[name][value] += 1
    if done := [task for task, name in MODEL_SETTINGS.items() if name in seen]:
        settings = {name: counts.most_common(1)[0][0] for name, counts in seen.items()}
        journal.put_setting(
            "folder", settings | {"task": None if done[1:] else done[0], "dicom": True in seen["dicom"]}
        )


def _earlier_outputs(out: Path) -> Iterator[Path]:
    """Earlier formats kept no hashes of the files that they wrote, so those are recognised by their text."""
    for name, pattern in EARLIER_OUTPUTS.items():
        if (file := out / name).is_file():
            with file.open("rb") as stream:
                if re.search(pattern, stream.read(1 << 16)):
                    yield file
    if (file := out / "results.parquet").is_file():
        with file.open("rb") as stream, suppress(pa.ArrowException):
            if all(b"definition" in (field.metadata or {}) for field in pq.read_schema(stream)):
                yield file


def _adopt_unedited(journal: Journal, outputs: list[Path]) -> None:
    """A run wrote its outputs together, so one that is newer than the others was edited."""
    written = {file: file.stat().st_mtime for file in outputs}
    for file, time in written.items():
        if time <= min(written.values()) + WRITING_SECONDS:
            journal.put_output(file.name, file_digest(file))


def _read_record(journal: Journal) -> None:
    """run.json shows whether methods.txt was edited, and it has the manifest's name, though not its folder."""
    with suppress(ValueError, KeyError, OSError):
        record = json.loads((journal.out / "run.json").read_bytes())
        if settings := journal.setting("folder"):
            journal.put_setting("folder", settings | {"manifest": record["settings"]["manifest"]})
        if record["methods"] == (file := journal.out / "methods.txt").read_text("utf-8").strip():
            journal.put_output(file.name, file_digest(file))


def _keep_changes(journal: Journal, say: Callable[[str], object]) -> None:
    """Format 2 flagged changes without aligning the photographs, so its table can't be written again."""
    if (file := journal.out / CHANGES).is_file():
        with file.open("rb") as stream:
            is_ours = stream.readline().startswith(b"\xef\xbb\xbfsubject,eye,visit,earlier_visit,path,earlier_path,")
        if is_ours:
            say(
                f"Visits are now compared after aligning them. The earlier {CHANGES} is kept as {set_aside(file).name}."
            )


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
    return Entry(
        path=line["path"],
        line=int(number[1]) if number else 0,
        subject=line["subject"],
        visit=line["visit"],
        eye=("left" if line["eye"] == "left" else "right") if line["eye_source"] == "caller" else None,
        pixel_size_um=next(iter(stamp.tasks.values())).pixel_size_um if stamp else None,
        others=dict(list(line.items())[list(line).index("error_detail") + 1 :]),
    )


def _from_format_1(journal: Journal, say: Callable[[str], object]) -> None:
    """Copies each photograph's manifest entry from results.csv into the journal, since format 1 kept it only there."""
    if not (
        stamps := dict(journal.execute("SELECT name, stamp FROM rows WHERE name NOT IN (SELECT name FROM places)"))
    ):
        return
    table, lines = journal.out / TABLE, []
    try:
        lines = _lines(table) if table.exists() else []
    except (ValueError, csv.Error):
        kept = set_aside(table)
        say(f"Warning: {table} was edited, so its subjects and visits can't be taken over. It is kept as {kept.name}.")
    by_path = {line["path"]: line for line in lines if line["error"] != "missing_file"}
    if lines and (lost := sum(str(cell(name)) not in by_path for name in stamps)):
        say(f"The journal has {lost} rows that {table} lacks. To fill in their subjects, give the --manifest again.")
    for name, text in stamps.items():
        stamp, place = _stamp(text), Place()
        if line := by_path.get(str(cell(name))):
            place = Place(None, _entry(line, stamp), "not_in_manifest" in line["warnings"].split())
        journal.put_row(name, stamp, journal.row(name))
        journal.put_place(name, place)
    journal.put_absent(AbsentLine("", _entry(line, None)) for line in lines if line["error"] == "missing_file")


def format_1_row_holds(state: State, now: Stamp, content: bytes) -> bool:
    """Whether a row of format 1 is known to come from this file, with the options and the weights of `now`."""
    if not (then := state.stamp) or then.sha256 or (then.size, then.mtime_ns) != (now.size, now.mtime_ns):
        return False
    if content.startswith(MISREAD) or is_dicom(content) or state.errors & UNDECODED:
        return False
    without_weights = {task: options.model_copy(update={"weights": None}) for task, options in now.tasks.items()}
    return then.tasks == without_weights and {options.model for options in then.tasks.values()} <= SHIPPED
