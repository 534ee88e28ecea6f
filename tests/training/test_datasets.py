from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from retinaseg.files.masks import read_disc_and_cup, read_mask
from retinaseg.files.patients import patients_and_eyes
from retinaseg.files.photographs import JOURNAL
from tests.support.drawn import drawn_vessels, write_recipe, write_set
from tests.support.pictures import dice, ellipse, saved
from training.datasets import load, read_set, read_unlabelled
from training.errors import TrainingError
from training.fitting.run import fit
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
    assert np.array_equal(read_mask(tmp_path / "mask", "vessel"), VESSEL)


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


@pytest.mark.parametrize("values", [(0, 50, 255), (0, 1, 255), (0, 200, 255), (0, 255, 254), (255, 250, 0)])
def test_exactly_three_colours_are_classes_however_alike(tmp_path, values):
    (tmp_path / "mask").write_bytes(levels(CLASSES, *values))
    assert np.array_equal(read_disc_and_cup(tmp_path / "mask"), (DISC, CUP))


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


def patients(*names):
    groups = defaultdict(set)
    for name, (patient, _) in zip(names, patients_and_eyes(list(map(Path, names)), "train"), strict=True):
        groups[patient].add(name)
    return sorted(map(sorted, groups.values()))


@pytest.mark.parametrize(
    "groups",
    [
        [["anna/left", "anna/right"], ["bo/left", "bo/right"]],
        [["p1/IMG_1", "p1/IMG_2"], ["p2/IMG_1", "p2/IMG_3"]],
        [["p1/OD/a", "p1/OS/a"], ["p2/OD/a"]],
        [["p1/visit1/img_l", "p1/visit2/img_l"], ["p2/visit1/img_l"]],
        [["visit1/12_left", "visit2/12_right"], ["visit1/13_left"]],
        [["2021-03/7", "2022-05/7"], ["2021-03/8"]],
        [["left/1", "right/1"], ["left/2", "right/2"]],
        [["control_1/left", "control_1/right"], ["glaucoma_2/left"]],
        [["mild/12_left", "severe/12_right"], ["mild/13_left"]],
        [["P2_visit1", "P2_visit2"], ["P3 2021-03-04", "P3_baseline"]],
        [["anna/1", "anna/2"], ["bo/1"]],
        [["all/1_left", "all/1_right"], ["all/2_left"]],
    ],
)
def test_patients_are_told_by_folder_or_by_name(groups):
    assert patients(*(name for group in groups for name in group)) == groups


def test_a_patients_folder_in_two_splits_is_refused(tmp_path):
    write_set(tmp_path / "train", ["P1/1", "AMD/1"])
    write_set(tmp_path / "test", ["P1/2", "AMD/2"])
    with pytest.raises(TrainingError, match=r"different splits[^;]*P1[^;]*$"):
        read_set(tmp_path, ".", "vessel")


def test_nested_everyday_photographs_keep_their_split(tmp_path):
    write_set(tmp_path / "not-fundus/Test", ["dogs/a"])
    write_set(tmp_path / "not-fundus/train", ["test tubes/b"])
    found = {(s.image.stem, s.split == "test") for s in read_set(tmp_path, "not-fundus", "locator")}
    assert found == {("a", True), ("b", False)}


def test_the_sets_with_discs_alone_points_or_grades(data):
    palm, idrid, eyeq = (read_set(data, name, "locator") for name in ("PALM", "IDRiD", "EyeQ"))
    assert sum(s.pathological for s in palm if s.split == "test") == 33
    assert load(palm[0], "disc-cup")[1].cup is None
    assert idrid[0].labels().fovea == (373.5, 492.5)
    assert sum(s.split == "test" for s in idrid) == 103
    assert Counter(sample.grade for sample in eyeq) == {"good": 82, "usable": 14, "reject": 19}


def touched(root, *names):
    for path in (root / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(128) + b"DICM" if path.name.startswith("IM") else b"")
    return root


def told(read, root):
    return [(sample.image.name, sample.split, sample.patient, sample.eye) for sample in read(root, ".", "vessel")]


@pytest.mark.parametrize("place", ["", "images/", "my-data/", "my-data/images/", "my-data/train/"])
@pytest.mark.parametrize("form", ["p{0}/{1}.jpg", "p{0:02}_visit{2}.jpg", "p{0}/IM000{2}", "p{0}/IM.1.2.{2}"])
def test_photographs_alone_have_a_labelled_folders_patients(tmp_path, place, form):
    names = [form.format(k, side, visit) for k in range(10) for visit, side in enumerate(("left", "right"))]
    labelled = touched(tmp_path / "a", *(path for name in names for path in (f"images/{name}", f"masks/{name}.png")))
    found = told(read_unlabelled, touched(tmp_path / "b", *(place + name for name in names)))
    assert found == told(read_set, labelled)
    assert len({patient for _, _, patient, _ in found}) == 10


@pytest.mark.parametrize("wrapper", ["", "my-data/", "zip/my-data/"])
def test_a_wrapped_folder_keeps_its_test_photographs_apart(tmp_path, wrapper):
    names = "train/{}/a.png", "train/{}/b.png", "test/{}/x.png"
    touched(tmp_path, *(wrapper + name.format(kind) for name in names for kind in ("images", "masks", "fields")))
    found = told(read_unlabelled, touched(tmp_path, "__MACOSX/my-data/train/images/._a.png"))
    assert found == told(read_set, tmp_path)
    assert [split for _, split, *_ in found] == ["test", "train", "validation"]


def test_a_nested_images_folder_hides_nothing_and_results_are_no_photographs(tmp_path):
    results = (f"out/{name}" for name in (JOURNAL, "overlays/a.jpg", "probabilities/a.png", "masks/a.png"))
    touched(tmp_path, "a.jpg", "b.jpg", "b.cr2", "report/images/logo.png", *results)
    assert [name for name, *_ in told(read_unlabelled, tmp_path)] == ["a.jpg", "b.jpg", "logo.png"]
