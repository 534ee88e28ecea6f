import errno
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from retinaseg.cohort.folder.journal import Journal
from retinaseg.files.photographs import JOURNAL
from tests.support.cohort import column, rows_of, write


@pytest.mark.parametrize("method", ["write_bytes", "write_text", "replace", "mkdir"])
@pytest.mark.parametrize(
    ("number", "said"),
    [(errno.ENOSPC, "is full"), (errno.EDQUOT, "is full"), (errno.EROFS, "read-only"), (errno.EACCES, "permission")],
)
def test_a_folder_that_takes_no_more_is_named_and_the_run_resumes(
    stand_in, photos, out, monkeypatch, method, number, said
):
    def refusing(path, *_, **__):
        raise OSError(number, os.strerror(number), str(path))

    write(photos, {"od.jpg": "0.8"})
    with monkeypatch.context() as patch:
        patch.setattr(Path, method, refusing)
        assert said in stand_in.run(photos, "--out", out, "--manifest", photos / "m.csv", "--replace", status=1)
    assert len(rows_of(out)) == 4
    assert not list(out.glob("*.part"))
    stand_in.run(photos, "--out", out, "--manifest", photos / "m.csv", "--replace")
    assert column(out, "cdr_vertical")["od.jpg"] == "0.8"
    assert set(stand_in.sent) <= {"0.8"}


@pytest.mark.parametrize(
    ("pragma", "said"),
    [
        ("max_page_count = 1", "is full"),
        ("query_only = 1", "read-only"),
    ],
)
def test_a_database_that_takes_no_more(stand_in, photos, out, monkeypatch, pragma, said):
    def limited(file, connect=sqlite3.connect, **options):
        connection = connect(file, **options)
        connection.execute(f"PRAGMA {pragma}")
        return connection

    write(photos, {f"{k}.jpg": "0.1" for k in range(12)})
    monkeypatch.setattr(sqlite3, "connect", limited)
    output = stand_in.run(photos, "--out", out, status=1)
    assert said in output
    assert "nother run" not in output


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"not a database" * 99,
        lambda content: content[: len(content) // 2],
        lambda content: content[:4096] + bytes(4096) + content[8192:],
        lambda content: content.replace(b'"error": ', b'"error"; '),
    ],
    ids=["overwritten", "cut", "a page lost", "a row garbled"],
)
def test_a_damaged_journal_is_named_and_the_advice_works(stand_in, photos, out, damage):
    before = (out / "results.csv").read_bytes()
    write(out, {JOURNAL: damage((out / JOURNAL).read_bytes())})
    output = stand_in.run(photos, "--out", out, status=1)
    assert "is damaged" in output
    assert "nother run" not in output
    (out / JOURNAL).unlink()
    stand_in.run(photos / "od.jpg", "--out", out)
    assert (out / "results.earlier-1.csv").read_bytes() == before
    assert len(rows_of(out)) == 1


@pytest.mark.parametrize("step", ["before the rename", "after the rename"])
def test_a_table_that_a_killed_run_wrote_is_not_taken_for_the_users(stand_in, photos, out, monkeypatch, step):
    def killed(draft, target, replace=Path.replace):
        if Path(target).name != "results.csv":
            return replace(draft, target)
        if step == "after the rename":
            replace(draft, target)
        write(out, {f".{draft.name}.part": "what a kill leaves behind"})
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", killed)
        stand_in.run(write(photos, {"new.jpg": "0.1"}), "--out", out, status=130)
    assert "your own file" not in stand_in.run(photos, "--out", out)
    assert [file.name for file in out.glob(".*")] == [JOURNAL]


def test_a_second_run_is_named(stand_in, photos, out):
    with closing(Journal(out)):
        assert "Another run" in stand_in.run(photos, "--out", out, status=1)


def test_a_newer_folder_is_left_alone(stand_in, photos, out):
    with closing(sqlite3.connect(out / JOURNAL)) as journal:
        journal.execute("PRAGMA user_version = 99")
    assert "newer retinaseg" in stand_in.run(photos, "--out", out, status=1)


def test_a_file_in_the_way_is_named(stand_in, photos):
    assert "stands where a folder must" in stand_in.run(photos, "--out", photos / "m.csv/out", status=1)
