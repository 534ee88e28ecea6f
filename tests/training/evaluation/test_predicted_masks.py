"""`evaluate` on a folder of masks that another tool predicted."""

import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from model_store.imaging.decoding import read_photograph
from model_store.pipelines.locate import locate_unstretched
from model_store.pipelines.vessels import segment_vessels
from tests.support.drawn import drawn_vessels, write_pairs, write_set
from tests.support.pictures import ellipse
from training.cli import app
from training.datasets import read_set
from training.errors import TrainingError
from training.evaluation.predicted import PredictedMasks, match_masks


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("training.evaluation.report.RESAMPLES", 50)


def save(file, mask):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask).save(file)


def evaluate(*arguments, code=0):
    result = CliRunner().invoke(app, ["evaluate", *arguments, "--data", "data", "--out", "out"])
    assert result.exit_code == code, (result.output, result.exception)
    return " ".join(result.output.split())


def written(tmp_path, name="scores.json"):
    return json.loads((tmp_path / "out" / name).read_text())["sets"]["."]


def test_a_checkpoints_own_masks_score_exactly_as_it_does(tmp_path, store, run):
    write_set(tmp_path / "data/test", ["a"])
    model = store.paired(store.find("retinaseg-vessel-fast"))
    scene = locate_unstretched(read_photograph(tmp_path / "data/test/images/a.png"), model.locator, run)
    save(tmp_path / "theirs/a_pred.png", segment_vessels(scene, model.segmenter, run).mask())
    said = evaluate("retinaseg-vessel-fast", "--against", "theirs")
    changes = {found["measure"]: found["change"]["value"] for found in written(tmp_path, "against.json")}
    assert {"dice", "centre_line_dice", "field_specificity"} <= set(changes)
    assert "auc" not in changes
    assert set(changes.values()) == {0}
    assert "doesn't say what trained its tool" in said


def test_two_folders_are_compared_and_an_empty_mask_scores_nothing(tmp_path):
    names = [f"eye{k}" for k in range(10)]
    write_set(tmp_path / "data/test", names)
    for seed, name in enumerate(names):
        mask = drawn_vessels(seed)[1]
        save(tmp_path / f"exact/{name}.png.vessel.png", mask // 255)
        save(tmp_path / f"exact/{name}.png.disc.png", mask)
        save(tmp_path / f"blind/{name.upper()}.tif", 0 * mask)
    assert "--task" in evaluate("exact", code=1)
    assert "exact against blind: better in" in evaluate("exact", "--against", "blind", "--task", "vessel")
    assert written(tmp_path)["summary"]["dice"]["value"] == 1
    assert {found["measure"]: found["before"] for found in written(tmp_path, "against.json")}["dice"] == 0
    assert (tmp_path / "out/data.jpg").exists()


@pytest.mark.parametrize("separate", [False, True])
def test_a_disc_and_its_cup_and_one_photograph_has_no_interval(tmp_path, separate):
    disc, true_cup, cup = (ellipse((96, 96), (48, 48), (radius, radius)) for radius in (30, 15, 21))
    write_pairs(tmp_path / "data/test", drawn_vessels(0)[0], disc.astype(np.uint8) + true_cup, "a")
    if separate:
        save(tmp_path / "theirs/a_disc.png", disc)
        save(tmp_path / "theirs/a_cup.png", cup)
    else:
        save(tmp_path / "theirs/a.png", np.uint8([255, 128, 0])[disc.astype(int) + cup])
    said = evaluate("theirs", "--task", "disc-cup")
    summary = written(tmp_path)["summary"]
    assert summary["disc_dice"] == {"value": 1, "low": None, "high": None, "count": 1}
    assert summary["cdr_bias"]["value"] == pytest.approx(0.2, abs=0.02)
    assert "1.0000 to" not in said


def test_masks_that_are_missing_or_of_another_size_are_refused(tmp_path):
    write_set(tmp_path / "data/test", "ab")
    save(tmp_path / "theirs/a.png", drawn_vessels(0, 64)[1])
    assert "no mask for 1 of the 2 photographs, such as b.png" in evaluate("theirs", "--task", "vessel", code=1)
    save(tmp_path / "theirs/b.png", drawn_vessels(1)[1])
    assert "96 x 96 pixels, but its mask in theirs is 64 x 64" in evaluate("theirs", "--task", "vessel", code=1)
    assert "can't take a folder of masks" in evaluate("theirs", "--task", "vessel", "--degraded", code=1)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (["run1/P1/left.png", "run1/P2/left.png"], None),
        (["left.png"], "may be the mask of"),
        (["P1/left.png"], "no mask for 1 of the 2"),
        (["a/P1/left.png", "b/P1/left.png", "P2/left.png"], "may both be the mask"),
    ],
)
def test_a_mask_never_goes_to_another_patients_photograph(tmp_path, files, said):
    data = write_set(tmp_path / "data/test", ["P1/left", "P2/left"]).parent
    for file in files:
        save(tmp_path / "theirs" / file, drawn_vessels(0)[1])
    arguments = PredictedMasks(tmp_path / "theirs", "vessel"), data, read_set(data, ".", "vessel"), []
    if said:
        with pytest.raises(TrainingError, match=said):
            match_masks(*arguments)
    else:
        matched = {image.parent.name: found["vessel"].parent.name for image, found in match_masks(*arguments).items()}
        assert matched == {"P1": "P1", "P2": "P2"}


def test_the_maintainers_commands_have_their_own_part_of_the_help():
    users, _, maintainers = CliRunner().invoke(app, ["--help"]).output.partition("maintainers")
    for name in ("ship", "visits"):
        assert f" {name} " in maintainers
        assert f" {name} " not in users
