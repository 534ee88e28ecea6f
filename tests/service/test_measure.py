import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import retinaseg
from retinaseg.cohort.tabulating.table import columns
from service.cli import app
from tests.support.corrections import canvas_mask
from tests.support.pictures import ellipse, saved

SHAPE = (300, 400)
DISC, CUP, LARGE_CUP = (ellipse(SHAPE, (200, 150), (radius, radius)) for radius in (80, 40, 60))
LINE = np.zeros(SHAPE, bool)
LINE[20:26, 50:350] = True


@pytest.fixture
def measure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else saved(content))
        return CliRunner().invoke(app, ["measure", *line.split()])

    return run


def table(name="out.csv"):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def test_json_is_the_librarys_result(measure):
    line = "--disc d.png --cup c.png --vessel v.png --eye Left --pixel-size-um 10 --fovea 380 160.5 --json"
    printed = measure(line, {"d.png": DISC, "c.png": CUP, "v.png": LINE}).stdout
    masks = {"disc": "d.png", "cup": "c.png", "vessel": "v.png"}
    expected = retinaseg.measure(**masks, eye="left", pixel_size_um=10, fovea=(380, 160.5))
    assert json.loads(printed) == expected.model_dump(mode="json", by_alias=True)


def test_a_table_of_a_mask_in_three_colours(measure):
    output = measure("--disc-cup m.png", {"m.png": canvas_mask(DISC, CUP)}).output
    assert re.search(r"cdr_vertical +0\.50", output)
    assert "--eye right" in output
    assert "vessel" not in output
    assert "No cup was found" in measure("--disc-cup m.png", {"m.png": canvas_mask(DISC, CUP & False)}).output


@pytest.mark.parametrize(
    ("flags", "disc", "cup", "name"),
    [
        ("--disc d --cup c", "d/{}.png", "c/{}.tif", "{}"),
        ("--disc d --cup c", "d/site/{}_Disc_mask.png", "c/Site/{}-cup.png", "site/{}"),
        ("--disc m --cup m", "m/{}.jpg.disc.png", "m/{}.jpg.cup.png", "{}.jpg"),
        ("--disc m --cup m", "m/{}/disc.png", "m/{}/cup.png", "{}"),
    ],
)
def test_folders_are_matched_by_name(measure, flags, disc, cup, name):
    files = {disc.format(1): DISC, disc.format(2): DISC, cup.format(1): CUP, cup.format(2): LARGE_CUP}
    manifest = b"Image;Eye;Fovea X;Fovea Y;Patient;cdr_vertical\n2.jpg;OS;20,5;140;p7;0,7\n9.jpg;OD;;;NA;"
    output = measure(f"{flags} --out new/out.csv --eye right --manifest m.csv", files | {"m.csv": manifest}).output
    one, two = (table("new/out.csv")[name.format(k)] for k in (1, 2))
    assert [float(row["cdr_vertical"]) for row in (one, two)] == pytest.approx([0.5, 0.75], abs=0.01)
    assert [two[key] for key in ("eye", "fovea_x", "subject", "manifest_cdr_vertical")] == ["left", "20.5", "p7", "0,7"]
    assert one["eye"] == "right"
    assert "not_in_manifest" in one["warnings"]
    assert "line 3" in output
    assert list(one)[:-1] == [column for column in columns(["vessel", "disc-cup"]) if column in one]


def test_a_bad_set_gets_its_row_and_the_rest_are_measured(measure):
    files = {f"d/{name}.png": DISC for name in ("=1+1", "alone", "small", "torn")} | {"field.png": DISC | True}
    files |= {"c/=1+1.png": CUP, "c/small.png": CUP[:200], "c/torn.png": saved(CUP)[:60]}
    output = measure("--disc d --cup c --field field.png --out out.csv", files).output
    rows = table()
    errors = {"'=1+1": "", "alone": "", "small": "invalid_parameter", "torn": "corrupt_image"}
    assert {name: row["error"] for name, row in rows.items()} == errors
    assert rows["'=1+1"]["cdr_vertical"]
    assert rows["alone"]["warnings"] == "no_cup_mask"
    assert "4 rows, 2 with an error" in output


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "at least one of --vessel"),
        ("--vessel d --cup c --out out.csv", "Give --disc too"),
        ("--disc d/a.png --disc-cup d/a.png", "not both"),
        ("--disc-cup m.csv", "in no format that is read"),
        ("--disc d/a.png --eye both", "'left'"),
        ("--disc d/a.png --out out.csv", "for folders"),
        ("--disc d", "--out"),
        ("--disc d --out out.csv --fovea 1 2", "--manifest"),
        ("--disc d --cup c/b.png --out out.csv", "is no folder"),
        ("--disc d --cup c --out out.csv", "compare d/a.png and c/b.png"),
        ("--disc d --cup d --out out.csv", "as in eye1_disc.png"),
        ("--disc twice --out out.csv", "several files are named a"),
        ("--disc d --out out.csv --manifest m.csv", "line 2: the fovea"),
        ("--disc d --out m.csv --manifest m.csv", "overwrite the manifest"),
        ("--artery veins --out out.csv", "No artery masks were found in veins. The names there tell of vein."),
        ("--disc d.zip", "Unpack it"),
        ("--disc d --cup d.zip --out out.csv", "Unpack it"),
    ],
)
def test_what_cannot_work_says_why(measure, line, said):
    files = dict.fromkeys(("d/a.png", "c/b.png", "twice/a.png", "twice/a_mask.png", "veins/a_vein.png", "d.zip"), DISC)
    result = measure(line, files | {"m.csv": b"path;fovea_x;fovea_y\na;1,024;100"})
    assert result.exit_code == 1
    assert said in result.output
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("flag", "names", "rows", "left_out"),
    [
        ("--disc", "p1_disc p2 p3_field", ["p1"], "p2"),
        ("--disc", "p1 p2 p3_cup", ["p1", "p2"], "p3_cup"),
        ("--disc", "p1_disc p1_cup", ["p1"], None),
        ("--disc-cup", "p1_disc p2", ["p1", "p2"], None),
    ],
)
def test_a_file_that_is_left_out_is_told(measure, flag, names, rows, left_out):
    output = measure(f"{flag} m --out out.csv", {f"m/{name}.png": DISC for name in names.split()}).output
    assert list(table()) == rows
    assert f"the first being m/{left_out}.png" in output if left_out else "Warning" not in output


def with_manifest(measure, headings, cells):
    manifest = f"path;{headings};age\na;{cells};60".encode()
    return measure("--disc d --out out.csv --manifest m.csv", {"d/a.png": DISC, "m.csv": manifest})


@pytest.mark.parametrize("form", ["fovea_{}", "fovea_{} (px)", "{} fovea in pixels"])
def test_the_foveas_headings_are_told_as_taken(measure, form):
    x, y = map(form.format, "xy")
    output = with_manifest(measure, f"{y};{x}", "140;20.125").output
    assert f"{x!r} as fovea_x, {y!r} as fovea_y. Passed through: 'age'.\n" in output
    assert "Warning" not in output
    assert [table()["a"][name] for name in ("fovea_x", "fovea_y", "age")] == ["20.125", "140.0", "60"]


@pytest.mark.parametrize(
    ("headings", "cells", "code", "said"),
    [
        ("fovea_x;fovea_y", "1.024;140", 1, "line 2: the fovea"),
        ("fovea_x;fovea_y", "0.2;0.55", 1, "line 2: the fovea"),
        ("fovea_x", "20", 1, "one fovea_y"),
        ("fovea_x (mm);fovea_y (mm)", "2;3", 0, "'fovea_x (mm)' is not used. The fovea is fovea_x and fovea_y"),
        ("fovea_x;fovea_y", "200;150", 0, "lies on the disc"),
    ],
)
def test_a_doubtful_fovea_is_not_taken_in_silence(measure, headings, cells, code, said):
    result = with_manifest(measure, headings, cells)
    assert result.exit_code == code
    assert said in result.output


def test_our_own_masks_pair_with_those_named_without_the_photographs_extension(measure):
    kinds = np.dstack([LINE, LINE & False, LINE[::-1]]) * np.uint8(255)
    files = {f"v/{name}.gif": saved(kinds, "GIF") for name in ("01_test", "two")}
    files |= {f"m/{name}.disc.png": DISC for name in ("01_test.tif", "two.jpg", "two.png")}
    measure("--artery-vein v --disc m --out out.csv", files)
    rows = table()
    assert list(rows) == ["01_test", "two", "two.jpg", "two.png"]
    assert "no_disc_mask" in rows["two"]["warnings"]
    assert rows["01_test"]["disc_area"]
    assert rows["01_test"]["artery_density"] == rows["01_test"]["vein_density"] != ""
