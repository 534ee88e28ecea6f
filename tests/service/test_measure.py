import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import retinaseg
from retinaseg.cohort.table import columns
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
    assert re.search(r"cdr_vertical +0\.50", output) and "--eye right" in output and "vessel" not in output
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
    manifest = b"Image;Eye;Fovea X;Fovea Y;Patient;cdr_vertical\n2.jpg;OS;20,5;140;p7;0,7\n9.jpg;OD;;;;"
    output = measure(f"{flags} --out new/out.csv --eye right --manifest m.csv", files | {"m.csv": manifest}).output
    one, two = (table("new/out.csv")[name.format(k)] for k in (1, 2))
    assert [float(row["cdr_vertical"]) for row in (one, two)] == pytest.approx([0.5, 0.75], abs=0.01)
    assert [two[key] for key in ("eye", "fovea_x", "subject", "manifest_cdr_vertical")] == ["left", "20.5", "p7", "0,7"]
    assert one["eye"] == "right" and "not_in_manifest" in one["warnings"] and "line 3" in output
    assert list(one)[:-1] == [column for column in columns(["vessel", "disc-cup"]) if column in one]


def test_a_bad_set_gets_its_row_and_the_rest_are_measured(measure):
    files = {f"d/{name}.png": DISC for name in ("=1+1", "alone", "small", "torn")} | {"field.png": DISC | True}
    files |= {"c/=1+1.png": CUP, "c/small.png": CUP[:200], "c/torn.png": saved(CUP)[:60]}
    output = measure("--disc d --cup c --field field.png --out out.csv", files).output
    rows = table()
    errors = {"'=1+1": "", "alone": "", "small": "invalid_parameter", "torn": "corrupt_image"}
    assert {name: row["error"] for name, row in rows.items()} == errors and rows["'=1+1"]["cdr_vertical"]
    assert rows["alone"]["warnings"] == "no_cup_mask" and "4 rows, 2 with an error" in output


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "at least one of --vessel"),
        ("--vessel d --cup c --out out.csv", "Give --disc too"),
        ("--disc d/a.png --disc-cup d/a.png", "not both"),
        ("--disc-cup m.csv", "can't be read"),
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
    ],
)
def test_what_cannot_work_says_why(measure, line, said):
    files = dict.fromkeys(("d/a.png", "c/b.png", "twice/a.png", "twice/a_mask.png"), DISC)
    result = measure(line, files | {"m.csv": b"path;fovea_x;fovea_y\na;1,024;100"})
    assert result.exit_code == 1 and said in result.output and not Path("out.csv").exists()
