import shutil

import pytest

from tests.support.cohort import column, pictures_match_the_table, rows_of, write

CDRS = {"later/od.jpg": "0.6", "od.jpg": "0.7", "os.jpg": "0.3", "lost.jpg": ""}


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("photos/new.jpg", "new.jpg"),
        ("photos/later/os.jpg", "later/os.jpg"),
        ("stick/new.jpg", "new.jpg"),
        ("stick/od.jpg", "stick/od.jpg"),
        ("stick/OD.JPG", "stick/OD.JPG"),
    ],
)
def test_one_more_file_is_one_more_row(stand_in, photos, out, tmp_path, file, name):
    before = rows_of(out)
    write(tmp_path, {file: "0.1"})
    stand_in.run(tmp_path / file, "--out", out)
    assert stand_in.sent == ["0.1"]
    assert column(out, "cdr_vertical") == CDRS | {name: "0.1"}
    assert [row for row in rows_of(out) if row["path"] != name] == before
    assert pictures_match_the_table(out)
    assert "5 photographs" in (out / "report.html").read_text()

    stand_in.run(photos, tmp_path / file, "--out", out, "--manifest", photos / "m.csv")
    assert stand_in.sent == []
    assert column(out, "cdr_vertical") == CDRS | {name: "0.1"}


@pytest.mark.parametrize("part", ["later", "later/od.jpg", "..", "../link", "../link/later"])
def test_another_way_to_a_photograph_makes_no_second_row(stand_in, photos, out, part):
    before = rows_of(out)
    if "link" in part:
        (photos.parent / "link").symlink_to(photos)
    stand_in.run(photos / part, "--out", out, "--manifest", photos / "m.csv")
    assert stand_in.sent == []
    assert rows_of(out) == before


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_cohort_that_has_moved_keeps_its_rows(stand_in, photos, out, tmp_path, carry):
    carry(photos, moved := tmp_path / "moved")
    write(moved, {"os.jpg": "0.4"})
    stand_in.run(moved, "--out", out, "--manifest", moved / "m.csv")
    assert stand_in.sent == ["0.4"]
    assert column(out, "cdr_vertical") == CDRS | {"os~2.jpg": "0.4"}


def test_another_folder_with_the_same_names_replaces_nothing(stand_in, photos, out, tmp_path):
    shutil.rmtree(photos)
    stick = write(tmp_path / "stick", {"od.jpg": "0.1", "os.jpg": "0.2"})
    write(stick, {"m.csv": "path,subject,eye\nod.jpg,D,R\nos.jpg,D,L\n"})
    stand_in.run(stick, "--out", out, "--manifest", stick / "m.csv")
    assert column(out, "cdr_vertical") == CDRS | {"stick/od.jpg": "0.1", "stick/os.jpg": "0.2"}
    assert [(row["subject"], row["cdr_difference"], row["site"]) for row in rows_of(out)[1:5]] == [
        *[("A", "0.4", "Lund")] * 2,
        *[("D", "-0.1", "")] * 2,
    ]


def test_another_days_line_goes_to_its_own_photograph_wherever_the_manifest_lies(stand_in, out, tmp_path):
    write(tmp_path, {"stick/od.jpg": "0.1", "m.csv": "path,subject\nod.jpg,D\nos.jpg,E\n"})
    stand_in.run(tmp_path / "stick", "--out", out, "--manifest", tmp_path / "m.csv")
    expected = {"od.jpg": "A", "os.jpg": "A", "stick/od.jpg": "D", "os~2.jpg": "E"}
    assert column(out, "subject").items() >= expected.items()
    assert column(out, "error")["os~2.jpg"] == "missing_file"


def test_a_line_that_may_be_a_correction_or_a_new_photographs_stops_the_run(stand_in, out, tmp_path):
    write(tmp_path, {"stick/od.jpg": "0.1", "m.csv": "path,subject\nod.jpg,D\nos.jpg,A\n"})
    said = stand_in.run(tmp_path / "stick", "--out", out, "--manifest", tmp_path / "m.csv", status=1)
    assert "line 2: od.jpg may be od.jpg and stick/od.jpg" in said


def test_an_added_eye_is_paired_with_the_one_before(stand_in, photos, out):
    write(photos, {"later/os.jpg": "0.5", "m.csv": (photos / "m.csv").read_text() + "later/os.jpg,B,L,Oslo\n"})
    stand_in.run(photos / "later/os.jpg", "--out", out, "--manifest", photos / "m.csv")
    assert list(column(out, "cdr_difference").values()) == ["0.1", "0.1", "0.4", "0.4", ""]
    assert [row["error"] for row in rows_of(out)] == ["", "", "", "", "missing_file"]


def test_a_row_outside_the_run_takes_a_new_subject_but_no_new_eye(stand_in, photos, out):
    write(photos, {"m.csv": "path,subject,eye\nod.jpg,Z,R\nos.jpg,Z,R\nlater/od.jpg,B,R\n"})
    said = stand_in.run(photos / "later", "--out", out, "--manifest", photos / "m.csv")
    assert [(row["subject"], row["eye"]) for row in rows_of(out)] == [("B", "right"), ("Z", "right"), ("A", "left")]
    assert "another eye, pixel size or axial length for 'os.jpg'" in said


def test_a_missing_photograph_that_turns_up_has_one_row(stand_in, photos, out):
    stand_in.run(write(photos, {"lost.jpg": "0.2"}) / "lost.jpg", "--out", out)
    assert len(rows_of(out)) == 4
    assert column(out, "cdr_vertical") == CDRS | {"lost.jpg": "0.2"}


def test_a_deleted_photograph_leaves_the_table_when_its_folder_is_run(stand_in, photos, out):
    (photos / "os.jpg").unlink()
    stand_in.run(photos / "later", "--out", out)
    assert "os.jpg" in column(out, "path")
    assert "left out of the table: 'os.jpg'" in stand_in.run(photos, "--out", out, "--manifest", photos / "m.csv")
    assert column(out, "error")["os.jpg"] == "missing_file"
    stand_in.run(write(photos, {"os.jpg": "0.3"}), "--out", out, "--manifest", photos / "m.csv")
    assert stand_in.sent == []
    assert column(out, "cdr_vertical") == CDRS


def test_one_task_after_the_other_gives_both(stand_in, photos, tmp_path):
    out = tmp_path / "tasks"
    for task in ("vessel", "disc-cup", "vessel"):
        stand_in.run(photos, "--out", out, "--task", task)
    assert stand_in.sent == []
    assert pictures_match_the_table(out)
    assert [(row["cdr_vertical"], row["vessel_density"]) for row in rows_of(out)][1] == ("0.7", "0.1")
