import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import retinaseg
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.readings import read
from service.cli import app
from tests.support.corrections import canvas_mask, zipped
from tests.support.pictures import fundus, jpeg, saved


@pytest.fixture(scope="module")
def analyser():
    return retinaseg.Analyser()


@pytest.fixture(scope="module")
def corrected(analyser):
    return analyser.analyse(jpeg(), task="disc-cup", cup_style=0.7)


@pytest.fixture
def calibrate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, ["calibrate", *line.split()])


def test_an_archive_of_corrections_gives_back_their_style(calibrate, corrected, tmp_path):
    disc, cup = corrected.disc_mask, corrected.cup_mask
    photographs = dict.fromkeys([*"abcde", "turned"], jpeg()) | {"torn": jpeg()[:99]}
    photographs["blurred"] = saved(cv2.GaussianBlur(fundus(), (0, 0), 9), "JPEG")
    members = {f"images/{name}.jpg": content for name, content in photographs.items()}
    members |= dict.fromkeys((f"masks/{name}.png" for name in photographs), canvas_mask(disc, cup))
    zipped(tmp_path / "corrections.zip", members | {"masks/turned.png": canvas_mask(disc.T, cup.T)})
    output = calibrate("corrections.zip --json new/found.json").output
    found = json.loads((tmp_path / "new/found.json").read_text())
    assert found["cup_style"] == pytest.approx(0.7, abs=0.025) and f"--cup-style {found['cup_style']}" in output
    assert found["cases"][0]["after"] == corrected.cdr.vertical and len(found["cases"]) == 5
    for said in ("blurred.jpg: It is too poor", "torn.jpg: The picture file is damaged", "its mask is 640 x 664"):
        assert said in output
    assert (tmp_path / "calibration.html").read_text().count("Each dot is a photograph") == 1


def test_grades_that_the_style_in_use_meets_give_no_gain(calibrate, corrected, tmp_path):
    for name in "abcde":
        (tmp_path / f"{name}.jpg").write_bytes(jpeg())
    (tmp_path / "g.csv").write_text("Image;Ann\n" + "".join(f"{name};{corrected.cdr.vertical}\n" for name in "abcde"))
    result = calibrate(". --grades g.csv --column ann --cup-style 0.7 --out page.html")
    assert result.exit_code == 0 and "No gain: keep the cup style 0.7." in result.output
    assert "--cup-style" not in result.output + (tmp_path / "page.html").read_text()


def test_a_photograph_with_no_cup_is_left_out(analyser, corrected, monkeypatch, tmp_path):
    cupless = replace(corrected, disc_cup=replace(corrected.disc_cup, cup_mask=np.zeros_like(corrected.cup_mask)))
    monkeypatch.setattr(analyser, "analyse", lambda *_, **__: cupless)
    assert "No cup was found" in read(Graded("a", tmp_path, 0.3), analyser).reason


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (". --grades g.csv --disc-cup-model disc-cup-ag-net", "learnt no single cup style"),
        ("a.jpg", "neither a folder nor a whole zip"),
        ("g.csv", "FOLDER --grades g.csv"),
        (".", "with --grades"),
        (". --column cdr", "no CSV file"),
        (". --grades g.csv --column nope", "no column 'nope'"),
        (". --grades g.csv --column few", "Usable: 1."),
        (". --grades g.csv --cup-style broad", "narrow, wide, or a number"),
        (". --grades g.csv --out g.csv", "end in .html"),
    ],
)
def test_what_cannot_work_says_why(calibrate, tmp_path, line, said):
    for name in "abcde":
        (tmp_path / f"{name}.jpg").touch()
    (tmp_path / "g.csv").write_text("path,cdr,few\na,0.5,0.5\n" + "".join(f"{name},0.5\n" for name in "bcde"))
    result = calibrate(line)
    assert result.exit_code == 1 and said in result.output and not (tmp_path / "calibration.html").exists()
