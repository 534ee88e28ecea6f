import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cohort import column, rows_of, write

WRITTEN = Path(__file__).parent / "format1"
MANIFEST = """path,subject,visit,eye,pixel_size_um,width,site
Zoë/od.jpg,Zoë,1,R,18.5,=2+2,Malmö
Zoë/os.png,Zoë,1,,,,Lund
cut.jpg,B,1,L,,,
scan.tif,C,1,,,,
lost.jpg,X,2,L,,,Lund
"""
STARTS = {"cut.jpg": b"corrupt_image", "scan.tif": b"II*\0"}
DECODED_AGAIN = ["II*\0", "corrupt_image"]


def execute(out, script):
    with closing(sqlite3.connect(out / ".journal.sqlite")) as journal:
        journal.executescript(script)
        return journal.execute("SELECT name, stamp, row FROM rows").fetchall()


@pytest.fixture
def photos(tmp_path):
    return write(tmp_path / "photos", {"m.csv": MANIFEST})


@pytest.fixture
def out(stand_in, photos, tmp_path):
    """The folder as it was written, with files of the sizes and times in its stamps. The default has changed since."""
    stand_in.defaults = {"vessel-ag-net", "new"}
    out = write(tmp_path / "out", {"results.csv": (WRITTEN / "results.csv").read_bytes()})
    for name, stamp, row in execute(out, (WRITTEN / "journal.sql").read_text(encoding="utf-8")):
        size, time, _ = json.loads(stamp)
        os.utime(write(photos, {name: STARTS.get(name, b"0.9").ljust(size)}) / name, ns=(time, time))
        write(out, {file: "a picture" for key, file in json.loads(row).items() if key.endswith(("_mask", "overlay"))})
    return out


def as_written(out, but=()):
    """Whether each row that was written is there, with each of its cells."""
    now = {row["path"]: row for row in rows_of(out)}
    return all(row.items() <= now[row["path"]].items() for row in rows_of(WRITTEN) if row["path"] not in but)


def test_resuming_segments_only_what_may_have_been_misread(stand_in, photos, out):
    said = stand_in.run(photos, "--out", out, "--manifest", photos / "m.csv")
    assert stand_in.sent == DECODED_AGAIN
    assert "remembers --disc-cup-model disc-cup-ag-net:1" in said
    assert len(rows_of(out)) == 6
    assert as_written(out, but=("scan.tif", "cut.jpg"))

    before = (photos / "Zoë/od.jpg").stat()
    write(photos, {"Zoë/od.jpg": b"0.1".ljust(before.st_size)})
    os.utime(photos / "Zoë/od.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    stand_in.run(photos, "--out", out, "--manifest", photos / "m.csv")
    assert stand_in.sent == ["0.1"]


@pytest.mark.parametrize(("file", "name"), [("photos/Zoë/new.jpg", "Zoë/new.jpg"), ("usb/scan.tif", "usb/scan.tif")])
def test_one_more_file_keeps_every_cell(stand_in, out, tmp_path, file, name):
    stand_in.run(write(tmp_path, {file: b"0.1".ljust(1275020)}) / file, "--out", out)
    assert stand_in.sent == ["0.1"]
    assert len(rows_of(out)) == 7
    assert as_written(out)
    assert column(out, "disc_cup_model")[name] == "disc-cup-ag-net:1"


def test_a_table_that_one_file_had_cut_comes_back_whole(stand_in, photos, out):
    execute(out, "INSERT INTO rows SELECT 'od.jpg', stamp, row FROM rows WHERE name = 'Zoë/od.jpg'")
    header, *lines = (out / "results.csv").read_text(encoding="utf-8").splitlines()
    write(out, {"results.csv": f"{header}\n{lines[1].removeprefix('Zoë/')}\n"})
    stand_in.run(photos / "Zoë/os.png", "--out", out, "--manifest", photos / "m.csv")
    assert stand_in.sent == []
    assert len(rows_of(out)) == 6
    assert as_written(out, but=["'=no-disc.png"])


def test_a_killed_run_resumes(stand_in, photos, out):
    (out / "results.csv").unlink()
    execute(out, "DELETE FROM rows WHERE name = 'Zoë/os.png'")
    stand_in.run(photos, "--out", out, "--manifest", photos / "m.csv")
    assert stand_in.sent == ["0.9", *DECODED_AGAIN]
    assert len(rows_of(out)) == 6


def test_a_copy_without_the_files_times_is_segmented_into_the_same_rows(stand_in, photos, out, tmp_path):
    copy = shutil.copytree(photos, tmp_path / "copy", copy_function=shutil.copy)
    stand_in.run(copy, "--out", out, "--manifest", copy / "m.csv")
    assert len(stand_in.sent) == 5
    assert list(column(out, "path")) == list(column(WRITTEN, "path"))


@pytest.mark.parametrize(
    "change",
    [
        """row = '{"error": "unknown_model", "error_detail": "There is no model."}'""",
        "stamp = NULL",
        "stamp = replace(stamp, 'disc-cup-ag-net', 'new')",
    ],
    ids=["unknown model", "passing error", "a checkpoint of the user's"],
)
def test_what_is_not_known_to_hold_is_segmented_again(stand_in, photos, out, change):
    execute(out, f"DELETE FROM rows WHERE name != 'Zoë/os.png'; UPDATE rows SET {change}")
    stand_in.run(photos / "Zoë/os.png", "--out", out)
    assert stand_in.sent == ["0.9"]
    assert column(out, "cdr_vertical")["Zoë/os.png"] == "0.9"


def test_an_edited_table_is_kept(stand_in, photos, out):
    edited = (out / "results.csv").read_bytes().replace(b",", b";")
    said = stand_in.run(photos / "cut.jpg", "--out", write(out, {"results.csv": edited}))
    assert "was edited" in said
    assert (out / "results.earlier-1.csv").read_bytes() == edited
    assert len(rows_of(out)) == 5
