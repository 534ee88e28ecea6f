"""A rerun must never lose a result, or change one without being asked to."""

import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest

from model_store.imaging import encoding, overlay
from retinaseg.cohort.own_outputs import OwnOutput, refuse_own_pixels
from tests.support.cohort import column, pictures_match_the_table, rows_of, write
from tests.support.pictures import ellipse, fundus, opened


def files_of(out):
    return {file: file.read_bytes() for file in out.rglob("[!.]*.*") if file.name != "run.json"}


def test_a_rerun_with_no_flags_changes_nothing_and_a_new_photograph_gets_the_same_settings(stand_in, photos, tmp_path):
    write(photos, {"m.csv": "path,subject,visit,eye\nod.jpg,A,1,R\nlater/od.jpg,A,2,R\nnew.jpg,B,1,L\n"})
    flags = "--cup-style", "0.74", "--force", "--task", "disc-cup", "--disc-cup-model", "new", "--precision", "float32"
    stand_in.run(photos, "--out", out := tmp_path / "out", "--manifest", photos / "m.csv", *flags)
    before = files_of(out)
    (photos / "m.csv").unlink()
    said = stand_in.run(photos, "--out", out)
    assert stand_in.sent == []
    assert files_of(out) == before
    assert out / "changes.csv" in before
    assert "remembers --force --cup-style 0.74 --task disc-cup --disc-cup-model new:1" in said
    assert "--precision float32" in said

    stand_in.run(write(photos, {"new.jpg": "0.1"}), "--out", out)
    (new,) = (row for row in rows_of(out) if row["path"] == "new.jpg")
    assert [new[name] for name in ("subject", "eye", "cup_style", "disc_cup_model")] == ["B", "left", "0.74", "new:1"]
    assert stand_in.sent == ["0.1"]
    assert "vessel_model" not in new
    assert stand_in.settings.precision == "float32"


@pytest.mark.parametrize(
    "flags",
    [
        ["--cup-style", "wide"],
        ["--force"],
        ["--keep-doubtful"],
        ["--disc-cup-model", "new"],
        ["--precision", "float32"],
    ],
)
def test_a_flag_given_for_some_photographs_does_not_spread_to_the_other_rows(stand_in, photos, out, flags):
    assert "Replaced the results of 1 photograph, because a model" in stand_in.run(
        photos / "later", "--out", out, *flags
    )
    before = rows_of(out)
    stand_in.run(photos, "--out", out)
    assert stand_in.sent == []
    assert rows_of(out) == before
    stand_in.run(photos, "--out", out, "--forget", flags[0].removeprefix("--"))
    assert stand_in.sent == ["0.6"]


def test_the_manifest_can_be_forgotten(stand_in, photos, out):
    stand_in.run(photos, "--out", out, "--forget", "manifest")
    assert column(out, "subject") == dict.fromkeys(["later/od.jpg", "od.jpg", "os.jpg"], "")
    assert "Use one of: force, keep-doubtful, cup-style, task" in stand_in.run(
        photos, "--out", out, "--forget", "it", status=1
    )


def test_an_edited_manifest_gives_its_new_lines_and_is_named(stand_in, photos, out):
    write(photos, {"new.jpg": "0.1", "m.csv": "path,subject,eye\nod.jpg,Z,R\nnew.jpg,N,L\n"})
    assert "m.csv has changed" in stand_in.run(photos, "--out", out)
    assert column(out, "subject").items() >= {"od.jpg": "A", "os.jpg": "A", "new.jpg": "N"}.items()


def test_a_deleted_photographs_line_waits_for_it_and_for_no_namesake(stand_in, photos, out, tmp_path):
    before = rows_of(out)
    (photos / "os.jpg").unlink()
    stand_in.run(photos, "--out", out)
    assert column(out, "error")["os.jpg"] == "missing_file"
    stand_in.run(write(tmp_path / "stick", {"os.jpg": "0.9"}), "--out", out)
    assert (column(out, "subject")["stick/os.jpg"], column(out, "warnings")["stick/os.jpg"]) == ("", "not_in_manifest")
    stand_in.run(write(photos, {"os.jpg": "0.3"}), "--out", out)
    assert [row for row in rows_of(out) if row["path"] != "stick/os.jpg"] == before


@pytest.mark.parametrize("way", ["a linked file", "a linked folder", "a mount point"])
def test_a_disk_that_is_offline_costs_no_row_and_no_mask(stand_in, tmp_path, way):
    photos, disk = write(tmp_path / "photos", {"a.jpg": "0.1"}), write(tmp_path / "disk", {"b.jpg": "0.2"})
    if way == "a linked file":
        (photos / "b.jpg").symlink_to(disk / "b.jpg")
    elif way == "a linked folder":
        (photos / "more").symlink_to(disk)
    else:
        disk = disk.rename(photos / "more")
    stand_in.run(photos, "--out", out := tmp_path / "out")
    before = files_of(out)
    disk.rename(tmp_path / "away")
    if way == "a mount point":
        disk.mkdir()
    assert "b.jpg'" in stand_in.run(photos, "--out", out).partition("Warning")[2]
    assert files_of(out) == before
    (tmp_path / "away").replace(disk)
    assert "Warning" not in stand_in.run(photos, "--out", out)
    assert stand_in.sent == []
    assert files_of(out) == before


@pytest.mark.parametrize("carry", [shutil.move, partial(shutil.copytree, symlinks=True)])
def test_a_cohort_that_moves_while_a_disk_is_offline_gets_no_second_row(stand_in, tmp_path, carry):
    photos, disk = write(tmp_path / "photos", {"a.jpg": "0.1"}), write(tmp_path / "disk", {"b.jpg": "0.2"})
    (photos / "b.jpg").symlink_to(disk / "b.jpg")
    stand_in.run(photos, "--out", out := tmp_path / "out")
    before, away = rows_of(out), disk.rename(tmp_path / "away")
    carry(photos, moved := tmp_path / "moved")
    assert "keep their earlier results: 'b.jpg'" in stand_in.run(moved, "--out", out)
    assert rows_of(out) == before
    away.rename(disk)
    stand_in.run(moved, "--out", out)
    assert stand_in.sent == []
    assert rows_of(out) == before


def test_a_backend_that_fails_costs_no_row_and_the_command_says_so(stand_in, photos, out):
    before, stand_in.failure = rows_of(out), "timeout"
    assert "keep their earlier results" in stand_in.run(photos, "--out", out, "--cup-style", "wide", status=1)
    assert rows_of(out) == before
    assert pictures_match_the_table(out)


TOP = ["report.html", "methods.txt", "run.json", "results.csv", "results.parquet", "columns.csv"]


@pytest.mark.parametrize("when", ["before the first run", "after it"])
def test_no_file_of_the_users_is_overwritten(stand_in, photos, tmp_path, when):
    out, mine = tmp_path / "out", {name: f"my {name}" for name in [*TOP, "masks/od.jpg.cup.png"]}
    if when == "after it":
        stand_in.run(photos, "--out", out)
    said = stand_in.run(photos, "--out", write(out, mine), "--cup-style", "wide")
    assert said.count("It is kept as") == len(mine)
    assert "kept as" not in stand_in.run(photos, "--out", out, "--force")
    assert sorted(file.read_text() for file in out.rglob("*.earlier-*")) == sorted(mine.values())


def test_copies_of_our_masks_and_overlays_are_left_out(stand_in, photos, out):
    before = rows_of(out)
    shutil.copytree(out / "masks", photos / "copies")
    shutil.copy(out / "overlays/od.jpg.jpg", photos / "renamed.jpg")
    for _ in range(2):
        assert "masks or overlays, not photographs" in stand_in.run(photos, "--out", out)
        assert stand_in.sent == []
        assert rows_of(out) == before


def test_an_overlay_that_was_saved_again_is_known_by_its_colours(stand_in, tmp_path):
    shape = fundus().shape[:2]
    disc, cup, vessel = ellipse(shape, (98, 293), (48, 48)), ellipse(shape, (98, 293), (20, 20)), np.zeros(shape, bool)
    vessel[100:500, 100:500] = np.arange(400) % 50 < 6
    drawn = {
        "a.png": overlay.vessel_overlay(fundus(), vessel, ~vessel),
        "b.png": overlay.vessel_overlay(fundus(), vessel, None),
        "c.tif.jpg": overlay.disc_cup_overlay(fundus(), disc, cup),
    }
    for name, picture in drawn.items():
        with pytest.raises(OwnOutput):
            refuse_own_pixels(name, opened(encoding.jpeg(picture)))
    with pytest.raises(OwnOutput):
        refuse_own_pixels("d.png", np.dstack([vessel * np.uint8(255)] * 3))

    pixels = {b"0.1": fundus(), b"0.2": fundus()[..., ::-1], b"0.3": drawn["a.png"]}
    analyse = stand_in.analyse

    def with_pixels(content, *more):
        result = analyse(content, *more)
        return replace(result, retina=replace(result.retina, pixels=pixels[content]))

    stand_in.analyse = with_pixels
    stand_in.run(write(tmp_path, {"eye.jpg.jpg": "0.1", "swapped.jpg": "0.2", "x.png": "0.3"}), "--out", tmp_path)
    assert column(tmp_path, "cdr_vertical") == {"eye.jpg.jpg": "0.1", "swapped.jpg": "0.2"}


@pytest.mark.parametrize("stopped", [True, False])
def test_names_that_differ_only_in_case_stay_as_they_are(stand_in, tmp_path, stopped):
    files = {"Eye.jpg": "0.1", "eye.jpg": "0.2", "z.jpg": "0.3"}
    photos, out, stand_in.parallel = write(tmp_path / "photos", {"Eye.jpg": "0.1"}), tmp_path / "out", 1
    if stopped:
        stand_in.run(write(photos, files | {"eye.jpg": "unknown_model"}), "--out", out, status=1)
    else:
        stand_in.run(photos, "--out", out)
    stand_in.run(write(photos, files), "--out", out)
    assert column(out, "cdr_vertical") == files
    assert pictures_match_the_table(out)
    assert len({name.casefold() for name in column(out, "cup_mask").values()}) == 3


def test_a_manifests_numbers_are_numeric_in_parquet_and_its_identifiers_are_text(stand_in, tmp_path):
    cells = {
        "age": ("61", "NA", [61, None]),
        "iop": ("14.5", "-2", [14.5, -2]),
        "hba1c": ("6,5", "1,250", [6.5, 1.25]),
        "cost": ("1,500", "20", ["1,500", "20"]),
        "code": ("010", "11", ["010", "11"]),
        "barcode": ("1234567890123456789", "1", ["1234567890123456789", "1"]),
        "well": ("1E5", "2E3", ["1E5", "2E3"]),
        "subject": ("7", "8", ["7", "8"]),
    }
    lines = [["path", *cells], *([f"{k}.jpg", *(texts[k] for texts in cells.values())] for k in range(2))]
    write(tmp_path, {"0.jpg": "0.1", "1.jpg": "0.2", "m.csv": "\n".join(map(";".join, lines))})
    stand_in.run(tmp_path, "--out", tmp_path, "--manifest", tmp_path / "m.csv")
    table = pq.read_table(tmp_path / "results.parquet")
    assert table.select(list(cells)).to_pydict() == {name: values for name, (*_, values) in cells.items()}
    assert str(table["age"].type) == "int64"
    assert column(tmp_path, "hba1c")["0.jpg"] == "6,5"


def test_the_manifests_axial_length_corrects_the_pixel_size_and_is_remembered(stand_in, tmp_path):
    manifest = "path,Study ID,pixel_size_um,Axial length (mm)\na.jpg,007,10,{}\nb.jpg,008,10,\n"
    write(tmp_path, {"a.jpg": "0.1", "b.jpg": "0.2", "m.csv": manifest.format(24)})
    stand_in.run(tmp_path, "--out", tmp_path, "--manifest", tmp_path / "m.csv")
    stand_in.run(
        write(tmp_path, {"m.csv": manifest.format(26.218)}), "--out", tmp_path, "--manifest", tmp_path / "m.csv"
    )
    assert stand_in.sent == ["0.1"]
    stand_in.run(tmp_path, "--out", tmp_path)
    table = pq.read_table(tmp_path / "results.parquet", columns=["subject", "pixel_size_um", "axial_length_mm"])
    assert stand_in.sent == []
    assert list(table.to_pydict().values()) == [["007", "008"], [11, 10], [26.218, None]]
