import csv

import cv2
import pytest
import typer
from typer.testing import CliRunner

from retinaseg.catalogue.figures import Study
from retinaseg.repeatability.pairing import Pair
from retinaseg.visits import MEASURES, ComparisonNumbers, judge, read_thresholds
from retinaseg.visits.records import Change
from service.commands.repeatability import repeatability
from tests.support.cohort import StandIn, write
from tests.support.pictures import fundus, saved

app = typer.Typer()
app.command()(repeatability)


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def pairs(folder, names, first="{}_1.jpg", second="{}_2.jpg"):
    """The k-th eye's CDR is k tenths, and then a tenth more."""
    forms = list(enumerate((first, second), 1))
    return write(folder, {form.format(name): f"0.{k + j} {name}" for k, name in enumerate(names) for j, form in forms})


@pytest.fixture(autouse=True)
def backend(request, monkeypatch):
    if "slow" not in request.keywords:
        monkeypatch.setattr("service.commands.repeatability._compare", compared)
        return StandIn(monkeypatch)


def compared(pair, rows, _):
    """The CDR changes as the rows say. A pair whose name starts with x shows two eyes."""
    earlier, later = (row.get("cdr_vertical") for row in rows)
    if pair.name.startswith("x") or later is None:
        return ComparisonNumbers(same_eye=later and False)
    change = Change(earlier=earlier, later=later, change=later - earlier, uncertainty=0, smallest_change=0)
    not_judged = dict.fromkeys(MEASURES[1:], "withheld")
    return ComparisonNumbers(same_eye=True, changes={"cdr_vertical": change}, not_judged=not_judged)


def test_the_table_the_files_and_resuming(tmp_path, backend):
    folder, out = pairs(tmp_path / "in", "abc"), tmp_path / "out"
    said = run(folder, "--out", out)
    found = Study.model_validate_json((out / "repeatability.json").read_text()).columns["cdr_vertical"]
    assert (found.icc, found.pairs, found.share, found.smallest_change) == (0.667, 3, 1, 0.196)
    assert next(line for line in said.splitlines() if line.startswith("cdr_vertical")).split()[1] == "0.67"
    with (out / "repeatability.csv").open(encoding="utf-8-sig") as file:
        assert {row["column"]: row["icc"] for row in csv.DictReader(file)}["cdr_vertical"] == "0.667"
    backend.sent = []
    assert run(folder, "--out", out).endswith(said)  # after a bar for checking the stored files
    assert not backend.sent


@pytest.mark.parametrize(
    "forms",
    [
        ("{}-1.JPG", "{}-2.png"),
        ("{}/1.jpg", "{}/2.jpg"),
        ("Eye {} (1).jpg", "eye {} (2).jpg"),
        ("{}_01.tif", "{}_02.tif"),
    ],
)
def test_names_as_people_write_them_and_nothing_left_behind(tmp_path, monkeypatch, forms):
    monkeypatch.chdir(tmp_path)
    assert "3 pairs from 3 subjects" in run(pairs(tmp_path / "in", "abc", *forms))
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_half_keeps_a_subjects_eyes_together(tmp_path, backend):
    folder = pairs(tmp_path, ["a_OD", "a_OS", "b_OD", "b_OS", "c_OD", "d_left", "d_right"])
    assert "4 pairs from 2 subjects" in run(folder, "--half", "second")
    assert len(backend.sent) == 8
    assert "3 pairs from 2 subjects" in run(folder, "--half", "first")


def test_strays_copies_and_failures(tmp_path):
    more = {"a_3.jpg": "0.1", "d_1.jpg": "0.2", "e_1.jpg": "0.3", "e_2.jpg": "0.3"}
    said = run(write(pairs(tmp_path, "abc"), more | {"f_1.jpg": "0.5", "f_2.jpg": "corrupt_image"}))
    assert "no partner, and are left out: a_3.jpg, d_1.jpg" in said
    assert "partners, and are left out: e_2.jpg" in said
    assert next(line for line in said.splitlines() if line.startswith("cdr_vertical")).split()[-3:-1] == ["3", "88%"]


def test_a_refusal_comes_before_any_work(tmp_path, backend):
    assert "ends in _1 and _2" in run(tmp_path, status=1)
    assert "Found: 2" in run(pairs(tmp_path, "ab"), status=1)
    assert "a_1.jpg and a_1.png are both" in run(write(pairs(tmp_path, "abc"), {"a_1.png": "0.9"}), status=1)
    assert not backend.sent


def test_a_noisy_camera_gets_wider_thresholds_and_a_mix_up_has_no_part_in_them(tmp_path):
    files = {f"{k}_{shot}.jpg": f"0.{3 + 2 * ((k + shot) % 2)} {k}" for k in range(12) for shot in (1, 2)}
    folder, out = write(tmp_path / "in", files | {"x_1.jpg": "0.1", "x_2.jpg": "0.9"}), tmp_path / "out"
    said, own = run(folder, "--out", out), read_thresholds(out / "thresholds.json")
    assert "different eyes, and are left out: x_1.jpg" in said
    assert "--thresholds" in said
    assert Study.model_validate_json((out / "repeatability.json").read_text()).columns["cdr_vertical"].pairs == 12
    assert own.pairs == {"cdr_vertical": 12, "rim_narrowest": 0, "artery_calibre": 0, "vein_calibre": 0}
    step = compared(Pair("", "", ()), ({"cdr_vertical": 0.3}, {"cdr_vertical": 0.5}), None)
    assert judge(step).changed == ["cdr_vertical"]
    assert judge(step, own).changed == []


@pytest.mark.slow
def test_real_pairs_are_aligned_and_a_mirrored_one_is_another_eye(tmp_path):
    def turned(degrees):
        height, width = fundus().shape[:2]
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        return cv2.warpAffine(fundus(), turn, (width, height))

    files = {"a_1": fundus(), "a_2": turned(4), "b_1": turned(-3), "b_2": turned(2), "c_1": turned(1)}
    files["c_2"] = fundus()[:, ::-1]
    said = run(write(tmp_path, {f"{name}.png": saved(picture) for name, picture in files.items()}))
    assert "different eyes, and are left out: c_1.png." in said
    assert [line.split()[1] for line in said.splitlines() if line.endswith("too few pairs")] == ["2"] * 4
