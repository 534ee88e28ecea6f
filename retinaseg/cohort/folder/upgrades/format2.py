"""Formats 1 and 2 remembered no settings, and kept no hashes of the files that they wrote."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from retinaseg.catalogue.row import Row
from retinaseg.cohort.folder.files import CHANGES, EXTRAS, TABLE, set_aside
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.settings import MODEL_SETTINGS
from retinaseg.cohort.folder.stamps import Stamp, file_digest

EARLIER_OUTPUTS = {
    TABLE: rb"^\xef\xbb\xbfpath,subject,visit,eye,eye_source,error,warnings,",
    "columns.csv": rb"^\xef\xbb\xbfcolumn,definition,unit,type,",
    "report.html": rb"<title>retinaseg report</title>",
    "run.json": rb'^{\s+"version": "[^"]+",\s+"finished": "[^"]+",\s+"settings": {\s+"models"',
}
WRITING_SECONDS = 30  # if a run took longer to write its outputs, the later ones are merely kept as copies


def upgrade_format_2(journal: Journal, say: Callable[[str], object]) -> None:
    journal.execute("""UPDATE rows SET stamp = json_set(
        json_remove(stamp, '$.orders'), '$.tasks', json_extract(stamp, '$.orders')
    ) WHERE json_extract(stamp, '$.orders') NOT NULL""")
    # These journals stored the HTTP API's advice, where their tables showed the command's.
    journal.execute("UPDATE rows SET row = replace(row, 'send it with force=true', 'run the command with --force')")
    _recover_settings(journal)
    outputs = list(_earlier_outputs(journal.out))
    _adopt_unedited(journal, outputs)
    if journal.out / "run.json" in outputs:
        _read_record(journal)
    _keep_changes(journal, say)


def _settings_of(stamp: Stamp, row: Row) -> dict[str, object]:
    settings: dict[str, object] = {MODEL_SETTINGS[task]: options.model for task, options in stamp.tasks.items()}
    settings |= {extra: any(map(row.get, columns)) for extra, columns in EXTRAS.items()}
    settings |= next(iter(stamp.tasks.values())).model_dump(include={"force", "precision"})
    if "disc-cup" in stamp.tasks:
        settings["cup_style"] = stamp.tasks["disc-cup"].cup_style
    return settings


def _recover_settings(journal: Journal) -> None:
    """The folder takes the settings that most of its rows have."""
    seen: dict[str, Counter[object]] = defaultdict(Counter)
    for state in journal.states():
        if state.stamp and state.has_masks and state.place.listed:
            for name, value in _settings_of(state.stamp, journal.row(state.name)).items():
                seen[name][value] += 1
    tasks = [task for task, name in MODEL_SETTINGS.items() if name in seen]
    if tasks:
        settings = {name: counts.most_common(1)[0][0] for name, counts in seen.items()}
        settings["task"] = tasks[0] if len(tasks) == 1 else None
        settings["dicom"] = True in seen["dicom"]  # only the DICOM photographs have such files
        journal.put_setting("folder", settings)


def _start_of(file: Path) -> bytes:
    if not file.is_file():
        return b""
    with file.open("rb") as stream:
        return stream.read(1 << 16)


def _earlier_outputs(out: Path) -> Iterator[Path]:
    """The files that an earlier release wrote, recognised by their text."""
    for name, pattern in EARLIER_OUTPUTS.items():
        if re.search(pattern, _start_of(out / name)):
            yield out / name
    parquet = out / "results.parquet"
    if parquet.is_file():
        with parquet.open("rb") as stream, suppress(pa.ArrowException):
            if all(b"definition" in (field.metadata or {}) for field in pq.read_schema(stream)):
                yield parquet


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
        settings = journal.setting("folder")
        if settings:
            journal.put_setting("folder", settings | {"manifest": record["settings"]["manifest"]})
        methods = journal.out / "methods.txt"
        if record["methods"] == methods.read_text("utf-8").strip():
            journal.put_output(methods.name, file_digest(methods))


def _keep_changes(journal: Journal, say: Callable[[str], object]) -> None:
    """Format 2 flagged changes without aligning the photographs, so its table can't be written again."""
    file = journal.out / CHANGES
    if _start_of(file).startswith(b"\xef\xbb\xbfsubject,eye,visit,earlier_visit,path,earlier_path,"):
        kept = set_aside(file)
        say(f"Visits are now compared after aligning them. The earlier {CHANGES} is kept as {kept.name}.")
