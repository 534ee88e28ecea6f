"""Arteries and veins in a user's folders, and masks that a task can't use."""

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support.drawn import changed, drawn_vessels, write_recipe
from tests.support.pictures import ellipse
from training.datasets import fingerprint, load, read_set, read_unlabelled
from training.errors import TrainingError
from training.evaluation import evaluate
from training.examples import Examples
from training.recipe import read_recipe

PICTURE, MASK = drawn_vessels(0)
ARTERY = (MASK > 0) & (np.arange(96) < 48)
VEIN = (MASK > 0) & ~ARTERY
COLOURED = np.dstack([ARTERY, np.zeros_like(VEIN), VEIN]) * np.uint8(255)
GREY = (ARTERY + 2 * VEIN).astype(np.uint8)
LAYOUTS = {
    "coloured masks": {"masks/{}.png": COLOURED},
    "av beside masks": {"masks/{}.png": MASK, "av/{}.png": COLOURED},
    "av alone": {"AV/{}.png": COLOURED},
    "grey av": {"av/{}_mask.png": GREY},
    "named av": {"masks/{}_av.png": GREY},
    "both named": {"masks/{}_vessel.png": MASK, "masks/{}_av.png": COLOURED},
    "plain and named": {"masks/{}.png": MASK, "masks/{}.png.av.png": COLOURED},
    "two masks": {"masks/{}_artery.png": ARTERY, "masks/{}_vein.png": VEIN},
}


def write(root, files):
    for pattern, content in ({"images/{}.png": PICTURE} | files).items():
        for name in "ab":
            file = root / pattern.format(name)
            file.parent.mkdir(exist_ok=True, parents=True)
            Image.fromarray(content).save(file)
    return root


def labels_of(root, task):
    return load(read_set(root, ".", task)[0], task)[1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arteries_and_veins_are_read(tmp_path, layout):
    labels = labels_of(write(tmp_path, LAYOUTS[layout]), "vessel")
    assert np.array_equal(labels.vessel, MASK > 0)
    assert np.array_equal(labels.artery, ARTERY)
    assert np.array_equal(labels.vein, VEIN)
    assert len(read_unlabelled(tmp_path, ".", "vessel")) == 2


def test_they_train_in_place_of_the_teachers_and_are_scored(tmp_path, store, run, capsys):
    data = write(tmp_path / "data", LAYOUTS["av beside masks"])
    recipe = changed(read_recipe(write_recipe(tmp_path, 1)), network={"outputs": 2}, data={"augment": False})
    teacher = store.find("retinaseg-vessel-fast")
    targets = Examples(recipe, data, teacher, run)[0][1]
    assert "teaches" not in capsys.readouterr().err
    assert targets[:, :, :30, 1].any()
    assert not targets[:, :, :30, 2].any()
    assert targets[:, :, 34:, 2].any()
    assert "artery_vein_accuracy" in evaluate(teacher, store, data, split="validation").sets["."].summary


def test_a_change_in_av_is_a_change_of_data(tmp_path):
    before = fingerprint(read_set(write(tmp_path, LAYOUTS["av beside masks"]), ".", "vessel"))
    after = fingerprint(read_set(write(tmp_path, {"av/{}.png": COLOURED[..., ::-1].copy()}), ".", "vessel"))
    assert before != after


def rings(*radii):
    return sum(ellipse((96, 96), (48, 48), (radius, radius)).astype(np.uint8) for radius in radii)


@pytest.mark.parametrize(
    ("task", "files", "said"),
    [
        ("vessel", {"masks/{}.png": GREY}, "three grey levels or more"),
        ("vessel", {"masks/{}.png": np.uint8([0, 128, 255])[rings(30, 15)]}, "three grey levels or more"),
        ("vessel", {"masks/{}.png": COLOURED[..., [0, 2, 1]].copy()}, "don't say which vessels are arteries"),
        ("vessel", {"masks/{}.png": MASK, "av/{}.png": COLOURED[:80]}, "arteries and veins is 96 x 80"),
        ("vessel", {"masks/{}.png": MASK, "av/other-{}.png": COLOURED}, "has the name of a photograph"),
        ("vessel", {"masks/{}.png": MASK, "masks/{}_vein.png": VEIN}, "only one of them"),
        ("disc-cup", {"masks/{}.png": rings(40, 28, 14)}, "has 4 colours"),
        ("disc-cup", {"masks/{}.png": 80 * rings(40, 28, 14)}, "has 4 colours"),
        (
            "disc-cup",
            {"masks/{}.png": (np.arange(96)[:, None] // 4 == 12) | (np.arange(96) // 4 == 12)},
            "not shaped like an optic disc",
        ),
    ],
)
def test_a_mask_that_the_task_cannot_use_is_refused(tmp_path, task, files, said):
    with pytest.raises(TrainingError, match=said):
        labels_of(write(tmp_path, files), task)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_smoothed_disc_and_cup_are_still_three_colours(tmp_path, suffix):
    large = cv2.resize(np.uint8([0, 128, 255])[rings(30, 15)], None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    smoothed = cv2.resize(np.roll(large, (1, 1), (0, 1)), (96, 96), interpolation=cv2.INTER_AREA)
    labels = labels_of(write(tmp_path, {"masks/{}." + suffix: smoothed}), "disc-cup")
    assert labels.cup.sum() / labels.disc.sum() == pytest.approx(0.25, abs=0.04)
