"""Result folders of format 1, whose journal knew a file only by size and time, and nothing of the manifest."""

import csv
import json
import re
from collections.abc import Callable
from pathlib import Path

from model_store.imaging.decoding.dicom import is_dicom
from model_store.manifest import Task
from retinaseg.cohort.folder.journal import Absent, Journal, Place, Record
from retinaseg.cohort.folder.stamps import Order, Stamp
from retinaseg.cohort.outputs.table import TABLE, set_aside
from retinaseg.files.entry import Entry
from retinaseg.files.writing import cell

# Shipped with format 1 and unchanged since. Of any other checkpoint, a name doesn't prove the weights.
SHIPPED = {"vessel-ag-net:1", "vessel-m-net:1", "vessel-std-net:1", "disc-cup-ag-net:1", "disc-cup-std-net:1"}
# TIFF and JPEG 2000. The release that wrote format 1 misread some of these files, and some DICOM files.
MISREAD = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")
UNDECODED = {"corrupt_image", "unsupported_format", "image_too_small"}


def _stamp(text: str | None) -> Stamp | None:
    if not text or not text.startswith("["):
        return None
    size, mtime_ns, asked = json.loads(text)
    orders: dict[Task, Order] = {"vessel" if "measure" in one else "disc-cup": Order(**one) for one in asked}
    return Stamp(size=size, mtime_ns=mtime_ns, orders=orders)


def _lines(table: Path) -> list[dict[str, str]]:
    """Raises ValueError for a table that is no longer as it was written."""
    with table.open(encoding="utf-8-sig", newline="") as stream:
        header, *rows = csv.reader(stream)
    if not {"path", "subject", "visit", "eye", "eye_source", "error", "warnings", "error_detail"} <= set(header):
        raise ValueError("columns are missing")
    return [dict(zip(header, cells, strict=True)) for cells in rows if cells]


def _entry(line: dict[str, str], stamp: Stamp | None) -> Entry:
    others = dict(list(line.items())[list(line).index("error_detail") + 1 :])
    number = re.match(r"Line (\d+) of the manifest", line["error_detail"])
    return Entry(
        line["path"],
        int(number[1]) if number else 0,
        line["subject"],
        line["visit"],
        ("left" if line["eye"] == "left" else "right") if line["eye_source"] == "caller" else None,
        next(iter(stamp.orders.values())).pixel_size_um if stamp else None,
        others,
    )


def migrate(journal: Journal, out: Path, say: Callable[[str], object]) -> None:
    """Gives each row of format 1 its place, from the table, which alone has the manifest's columns."""
    if not (stamps := journal.unplaced()):
        return
    table, lines = out / TABLE, []
    try:
        lines = _lines(table) if table.exists() else []
    except (ValueError, csv.Error):
        kept = set_aside(table)
        say(f"Warning: {table} was edited, so its subjects and visits can't be taken over. It is kept as {kept.name}.")
    by_path = {line["path"]: line for line in lines if line["error"] != "missing_file"}
    if lines and (lost := sum(str(cell(name)) not in by_path for name in stamps)):
        say(f"The journal has {lost} rows that {table} lacks. To fill in their subjects, give the --manifest again.")
    with journal.transaction():
        for name, text in stamps.items():
            stamp, place = _stamp(text), Place()
            if line := by_path.get(str(cell(name))):
                place = Place(None, _entry(line, stamp), "not_in_manifest" in line["warnings"].split())
            journal.put(name, stamp.model_dump_json() if stamp else None, journal.row(name))
            journal.put_place(name, place)
        journal.put_absent([Absent("", _entry(line, None)) for line in lines if line["error"] == "missing_file"])


def still_holds(record: Record, now: Stamp, content: bytes) -> bool:
    """Whether a row of format 1 is known to be what segmenting would give `now`."""
    if not (then := record.stamp) or then.sha256 or (then.size, then.mtime_ns) != (now.size, now.mtime_ns):
        return False
    if content.startswith(MISREAD) or is_dicom(content) or record.errors & UNDECODED:
        return False
    unweighed = {task: order.model_copy(update={"weights": None}) for task, order in now.orders.items()}
    return then.orders == unweighed and {order.model for order in then.orders.values()} <= SHIPPED
