import json
import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import retinaseg
from model_store.errors import CorruptImage, ResultWarning
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.readings import read
from retinaseg.files.archive import Contents
from service.cli import app
from tests.support.corrections import canvas_mask, zipped
from tests.support.pictures import ellipse, jpeg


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
    members = {f"images/{name}.jpg": content for name, content in photographs.items()}
    members |= dict.fromkeys((f"masks/{name}.png" for name in photographs), canvas_mask(disc, cup))
    zipped(tmp_path / "corrections.zip", members | {"masks/turned.png": canvas_mask(disc.T, cup.T)})
    output = calibrate("corrections.zip --json new/found.json").output
    found = json.loads((tmp_path / "new/found.json").read_text())
    assert found["cup_style"] == pytest.approx(0.7, abs=0.025)
    assert f"--cup-style {found['cup_style']}" in output
    assert found["cases"][0]["after"] == corrected.cdr.vertical
    assert len(found["cases"]) == 5
    for said in ("torn.jpg: The picture file is damaged", "its mask is 640 x 664"):
        assert said in output
    assert (tmp_path / "calibration.html").read_text().count("Each dot is a photograph") == 1


def test_grades_that_the_style_in_use_meets_give_no_gain(calibrate, corrected, tmp_path):
    for name in "abcde":
        (tmp_path / f"{name}.jpg").write_bytes(jpeg())
    (tmp_path / "g.csv").write_text("Image;Ann\n" + "".join(f"{name};{corrected.cdr.vertical}\n" for name in "abcde"))
    result = calibrate(". --grades g.csv --column ann --cup-style 0.7 --out page.html")
    assert result.exit_code == 0
    assert "No gain: keep the cup style 0.7." in result.output
    assert "--cup-style" not in result.output + (tmp_path / "page.html").read_text()


def test_a_photograph_with_no_cup_is_left_out(analyser, corrected, monkeypatch, tmp_path):
    cupless = replace(corrected, retina=replace(corrected.retina, cup=np.zeros_like(corrected.cup_mask)))
    monkeypatch.setattr(analyser, "analyse", lambda *_, **__: cupless)
    assert "No cup was found" in read(Graded("a", tmp_path, 0.3), Contents(tmp_path), analyser).problem


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (". --grades g.csv --disc-cup-model disc-cup-ag-net", "learnt no single cup style"),
        ("a.jpg", "neither a folder nor a whole zip"),
        ("g.csv", "FOLDER --grades g.csv"),
        (".", "with --grades"),
        (". --column cdr", "none is given"),
        (". --sensitivity 0.9", "none is given"),
        (". --grades g.csv --sensitivity 0.9", "name the diagnosis with --diagnosis"),
        (". --grades g.csv --sensitivity 90", "such as 0.9"),
        (". --grades g.csv --sensitivity 0.9 --specificity 0.9", "to meet both"),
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
    assert result.exit_code == 1
    assert said in result.output
    assert not (tmp_path / "calibration.html").exists()


@pytest.fixture
def clinic(corrected, monkeypatch, tmp_path):
    """Photographs without a network: each file holds its cup's radius, or what is wrong with it."""
    disc, warning = ellipse((120, 120), (60, 60), (50, 50)), ResultWarning("disc_unreadable", "The disc is dark.")

    def analyse(_, file, **__):
        if (text := file.read_text()) == "torn":
            raise CorruptImage("It is torn.")
        radius = 20 if text == "dark" else int(text)
        changes = {"cdr": corrected.cdr.model_copy(update={"vertical": radius / 50}), "cdr_percentile": 2.0 * radius}
        changes |= {"withheld": [warning.code], "warnings": [warning]} if text == "dark" else {}
        masks = {"disc": disc, "cup": ellipse(disc.shape, (60, 60), (radius, radius))}
        part = replace(corrected.disc_cup, numbers=corrected.disc_cup.numbers.model_copy(update=changes))
        return replace(corrected, disc_cup=part, retina=replace(corrected.retina, **masks))

    monkeypatch.setattr(retinaseg.Analyser, "analyse", analyse)
    eyes = [*((r, 1) for r in (22, 30, 32, 34, 36, "dark")), *((r, 0) for r in (10, 12, 14, 16, 24, "torn")), (9, "")]
    lines = ["path,glaucoma,reading"]
    for k, (content, diagnosis) in enumerate(eyes):
        (tmp_path / f"<{k}>.jpg").write_text(str(content))
        lines.append(f"<{k}>,{diagnosis},{(content / 50) ** 0.5 if isinstance(content, int) else 0.5}")
    (tmp_path / "g.csv").write_text("\n".join(lines))


def test_diagnoses_give_a_cut_off_the_retakes_and_the_next_command(calibrate, clinic, tmp_path):
    output = calibrate(". --grades g.csv --sensitivity 0.8 --json c.json").output
    found = json.loads((tmp_path / "c.json").read_text())["screening"]
    assert found["auc"]["value"] == 0.96
    assert [each["name"] for each in found["left_out"]] == ["<12>.jpg"]
    decisions = {
        "cases": {"refer": 4, "review": 0, "retake": 1, "passed": 1},
        "controls": {"refer": 0, "review": 0, "retake": 1, "passed": 5},
    }
    assert found["cdr_vertical"]["photographs"] == found["cdr_percentile"]["photographs"] == decisions
    page = (tmp_path / "calibration.html").read_text()
    for said in (
        "--cup-style narrow --refer-cdr 0.54",
        "--refer-percentile 54",
        "1 of 6 photographs of",
        retinaseg.NOTICE,
    ):
        assert said in output
        assert said in page
    assert "ROC curve" in page
    assert "The disc is dark." in page
    assert "It is torn." in page
    assert "<5>" not in page


def test_there_is_no_default_cut_off(calibrate, clinic):
    output = calibrate(". --grades g.csv").output
    assert "AUC of 0.960" in output
    assert "no default cut-off" in output
    assert "--refer" not in output


@pytest.mark.parametrize("how", ["--column reading", "--cup-style 0.5"])
def test_the_cut_off_is_in_the_style_that_the_next_command_uses(calibrate, clinic, how):
    output = calibrate(f". --grades g.csv --sensitivity 0.8 {how}").output
    style, cut_off = map(float, re.search(r"--cup-style (\S+) --refer-cdr (\S+)", output).groups())
    assert (style, cut_off) == pytest.approx((0.5, 0.54**0.5), abs=0.025)
    assert "--refer-percentile 54" in output


@pytest.mark.parametrize(("flag", "fitted_to"), [("", 11), ("--force", 12)])
def test_an_unreadable_disc_is_a_retake_and_sets_the_style_only_by_force(calibrate, clinic, tmp_path, flag, fitted_to):
    output = calibrate(f". --grades g.csv --column reading --sensitivity 0.8 --json c.json {flag}").output
    found = json.loads((tmp_path / "c.json").read_text())
    assert len(found["cases"]) == fitted_to
    assert ("Left out <5>.jpg: The disc is dark." in output) == (not flag)
    assert found["screening"]["cdr_vertical"]["photographs"]["cases"]["retake"] == 1


def test_a_readable_disc_counts_whatever_the_whole_pictures_grade(analyser, corrected, monkeypatch, tmp_path):
    quality = corrected.quality.model_copy(update={"grade": "reject"})
    numbers = corrected.disc_cup.numbers.model_copy(update={"quality": quality})
    overview = corrected.overview.model_copy(update={"quality": quality})
    rejected = replace(corrected, overview=overview, disc_cup=replace(corrected.disc_cup, numbers=numbers))
    monkeypatch.setattr(analyser, "analyse", lambda *_, **__: rejected)
    assert rejected.quality.grade == "reject"
    assert read(Graded("a", tmp_path), Contents(tmp_path), analyser).cdr == corrected.cdr.vertical
