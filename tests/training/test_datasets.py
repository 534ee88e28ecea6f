from collections import Counter

import numpy as np
import pytest
from PIL import Image

from tests.support.drawn import drawn_vessels, write_recipe, write_set
from tests.support.pictures import dice, ellipse, saved
from training.datasets import load, read_set
from training.datasets.masks import read_binary, read_disc_and_cup
from training.errors import TrainingError
from training.loop import fit
from training.recipe import read_recipe

VESSEL = drawn_vessels(0)[1] > 0
DISC, CUP = (ellipse((200, 200), (100, 100), (radius, radius)) for radius in (70, 35))
CLASSES = DISC.astype(np.uint8) + CUP
COLOURS = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0)], np.uint8)


def palette(classes):
    image = Image.fromarray(classes.astype(np.uint8))
    image.putpalette(COLOURS.tobytes())
    return saved(image)


def levels(classes, *values, format="PNG"):
    return saved(np.array(values, np.uint8)[classes.astype(int)], format)


@pytest.mark.parametrize(
    "content",
    [
        *(levels(VESSEL, *values) for values in ((0, 1), (0, 255), (255, 0), COLOURS)),
        saved(VESSEL),
        palette(VESSEL),
        levels(VESSEL, 0, 255, format="JPEG"),
    ],
    ids=["0/1", "0/255", "inverted", "RGB", "1-bit", "palette", "JPEG"],
)
def test_vessel_masks_however_saved(tmp_path, content):
    (tmp_path / "mask").write_bytes(content)
    assert np.array_equal(read_binary(tmp_path / "mask"), VESSEL)


@pytest.mark.parametrize(
    "content",
    [
        *(levels(CLASSES, *values) for values in ((0, 1, 2), (0, 128, 255), (255, 128, 0), (0, 255, 128), COLOURS)),
        palette(CLASSES),
        levels(CLASSES, 255, 128, 0, format="JPEG"),
    ],
    ids=["classes", "ours", "REFUGE", "grey cup", "RGB", "palette", "JPEG"],
)
def test_disc_and_cup_masks_however_saved(tmp_path, content):
    (tmp_path / "mask").write_bytes(content)
    assert min(map(dice, read_disc_and_cup(tmp_path / "mask"), (DISC, CUP))) > 0.995


def test_every_bad_pair_is_named_before_training(tmp_path):
    root = write_set(tmp_path / "data")
    (root / "masks/eye0.png").unlink()
    (root / "masks/eye1.png").write_bytes(saved(VESSEL[:80]))
    (root / "masks/eye2.png").write_bytes(saved(VESSEL & False))
    with pytest.raises(TrainingError, match=r"(?s)eye0.png: it has no mask.*eye1.png.*96 x 80.*eye2.png.*empty"):
        fit(read_recipe(write_recipe(tmp_path, 5)), root, tmp_path / "store")
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("sides", [("_left", "_right"), ("-OD", "-OS"), ("L", "R")])
def test_a_patients_eyes_stay_together(tmp_path, sides):
    write_set(tmp_path, [f"{patient:02}{side}" for patient in range(1, 12) for side in sides])
    held = {sample.image.stem for sample in read_set(tmp_path, ".", "vessel") if sample.split == "validation"}
    assert held == {f"10{side}" for side in sides}


def test_eyes_on_both_sides_of_a_given_split_are_refused(tmp_path):
    write_set(tmp_path / "train", ["1_left", "2_left"])
    write_set(tmp_path / "test", ["1_right"])
    with pytest.raises(TrainingError, match="different splits"):
        read_set(tmp_path, ".", "vessel")


@pytest.mark.parametrize(
    ("name", "task", "counts"),
    [
        ("DRIVE", "vessel", (18, 2, 20)),
        ("CHASE_DB1", "vessel", (18, 2, 8)),
        ("HRF", "vessel", (14, 1, 30)),
        ("ORIGA", "disc-cup", (293, 32, 325)),
        ("REFUGE", "disc-cup", (360, 40, 400)),
        ("Drishti-GS", "disc-cup", (45, 5, 51)),
    ],
)
def test_the_public_sets(data, name, task, counts):
    samples = read_set(data, name, task)
    found = Counter(sample.split for sample in samples)
    assert (found["train"], found["validation"], found["test"]) == counts
    labels = load(samples[0], task)[1]
    assert 0.04 < labels.vessel.mean() < 0.15 if task == "vessel" else labels.cup.sum() < labels.disc.sum()
