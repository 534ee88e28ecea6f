from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from model_store.engines.weights import load_network
from model_store.imaging.geometry import resize
from model_store.networks import build
from tests.support.drawn import changed, drawn_vessels, write_pairs, write_recipe, write_set
from tests.support.pictures import dice, fundus
from training.datasets import read_unlabelled
from training.errors import TrainingError
from training.examples import Examples, vessels
from training.examples.degraded_vessels import degraded_crop, painted_over
from training.examples.teaching import Teacher
from training.fitting.muon import orthogonalised
from training.fitting.run import fit
from training.fitting.starting import take_weights
from training.fitting.trainer import Trainer
from training.recipe import Teaching, read_recipe


def unlabelled(folder, names="abc"):
    folder.mkdir(exist_ok=True)
    for shift, name in enumerate(names):
        Image.fromarray(np.roll(fundus(), shift, 0)).save(folder / f"{name}.png")
    return folder


def test_a_teachers_labels_are_made_once(tmp_path, store):
    passes = []

    def run(checkpoint, pictures, channels):
        passes.extend(pictures)
        return [(np.stack([(picture[..., 1] >= 128) * np.uint8(255)] * 2),) for picture in pictures]

    picture = fundus()[:640, :640]
    first, again = (Teacher(store.default("vessel"), run, Teaching(), tmp_path).labels(picture) for _ in range(2))
    assert len(passes) == 2
    assert np.array_equal(first, again)
    assert dice(first[..., 0] > 127, passes[0][..., 1] >= 128) > 0.99
    Teacher(store.find("vessel-m-net"), run, Teaching(), tmp_path).labels(picture)
    assert len(passes) == 4


def test_degraded_copies_keep_the_clear_copys_labels(monkeypatch):
    monkeypatch.setattr(vessels, "PAINTED", 0)
    picture, mask = drawn_vessels(0, 128)
    source = vessels.VesselField(picture, np.dstack([mask] * 4))
    recipe = changed(read_recipe(Path("own-vessel")), input={"size": 128}, data={"crop": 128, "augment": False})
    clear, degrading = (changed(recipe, data={"degraded": share}) for share in (0, 1))
    for seed in range(20):
        copy, target = vessels.draw(degrading, source, np.random.default_rng(seed))
        original, labels = vessels.draw(clear, source, np.random.default_rng(seed))
        assert np.array_equal(target, labels)
        assert np.array_equal(original, picture)
        assert not np.array_equal(copy, picture)


def test_some_degraded_copies_are_red_free_and_none_hides_the_vessels():
    (picture, mask), rng = drawn_vessels(0, 128), np.random.default_rng(0)
    copies = [degraded_crop(rng, picture, 1024).astype(float) for _ in range(100)]
    assert 10 < sum(np.ptp(copy, axis=2).max() < 3 for copy in copies) < 45
    greens = [copy[..., 1] for copy in copies]
    assert np.median([green[mask == 0].mean() - green[mask > 0].mean() for green in greens]) > 20


def test_a_painted_patch_has_no_labels():
    picture, mask = drawn_vessels(0, 128)
    for seed in range(10):
        painted, target = painted_over(np.random.default_rng(seed), picture, np.dstack([mask] * 4))
        wiped = (mask > 0) & (target[..., 0] == 0)
        assert (painted[wiped, 1] > 60).all()
        assert target[(painted == picture).all(2) & (mask > 0)].all()


def test_a_folder_without_labels_keeps_patients_and_test_photographs_apart(tmp_path):
    for name in ("7_left", "7_right", "8_left", "8_right", "test/9", "masks/7_left", ".hidden/1"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.png").touch()
    splits = {sample.image.stem: sample.split for sample in read_unlabelled(tmp_path, ".", "vessel")}
    assert splits == {"7_left": "train", "7_right": "train", "9": "test"} | {
        "8_left": "validation",
        "8_right": "validation",
    }


def test_a_teacher_of_another_task_is_refused(tmp_path):
    recipe = changed(read_recipe(write_recipe(tmp_path, 1)), teacher="retinaseg-disc-cup")
    with pytest.raises(TrainingError, match="retinaseg-disc-cup is no vessel checkpoint"):
        fit(recipe, write_set(tmp_path / "data"), tmp_path / "store")


@pytest.mark.slow
def test_a_blend_lies_between_the_label_and_the_teacher(tmp_path, store, run):
    write_pairs(tmp_path, fundus(), (fundus()[..., 0] > 20) * np.uint8(255))
    recipe = changed(read_recipe(Path("own-vessel")), data={"blend": {".": 0.75}})
    middle = Examples(recipe, tmp_path, store.default("vessel"), run).sources["."][0].target[300:700, 300:700, 0]
    assert middle.min() == 64
    assert middle.max() > 245
    assert np.median(middle) < 70


@pytest.mark.slow
def test_a_camera_is_learnt_without_labels(tmp_path, store, capsys):
    data = unlabelled(tmp_path / "data")
    (data / "a-broken.png").write_bytes(b"cut short")
    recipe = changed(read_recipe(Path("own-camera")), train={"steps": 2, "batch": 1, "mixed_precision": False})
    manifest, said = fit(recipe, data, tmp_path / "store").manifest, " ".join(capsys.readouterr().err.split())
    teacher = store.default("vessel").manifest
    assert manifest.provenance.data == {". (model-labelled)": 2}
    assert "1 of 3 photographs in . are left out" in said
    assert teacher.sha256[:16] in manifest.provenance.teacher
    assert manifest.thresholds == teacher.thresholds
    assert 0.7 < manifest.scores["validation"]["."]["score"] < 0.99  # a hazy copy's mask against the teacher's
    assert f"Against {teacher.reference}: Validation went from" in said


@pytest.mark.slow
def test_the_disc_is_learnt_without_labels_and_loses_its_interval(tmp_path, capsys):
    tables = {"data": {"sets": {}, "model_labelled": {".": 1}}, "train": {"steps": 1, "batch": 1}}
    recipe = changed(read_recipe(Path("own-disc-cup")), **tables)
    manifest = fit(recipe, unlabelled(tmp_path / "data", "ab"), tmp_path / "store").manifest
    assert manifest.cup_style == "narrow"
    assert manifest.scores["validation"]["."]["score"] > 0.8
    assert "has lost the CDR's interval" in " ".join(capsys.readouterr().err.split())


@torch.no_grad()
def test_a_refolded_network_does_what_its_start_does_at_half_the_size(store):
    start = store.find("vessel-m-net:1")
    plain = start.manifest.network.model_copy(update={"levelling": "none"})
    old, new = build(plain).eval(), build(plain.model_copy(update={"patch": 4, "finest_width": 32})).eval()
    old.load_state_dict(load_network(start).state_dict())
    assert not take_weights(new, start)
    small = torch.tensor(resize(fundus(), (64, 64))).permute(2, 0, 1)[None] / 128 - 1
    doubled = torch.nn.functional.interpolate(small, scale_factor=2)
    torch.testing.assert_close(new(doubled).logits[..., ::2, ::2], old(small).logits, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muons_update_is_nearly_orthogonal(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalised(torch.randn(shape) * torch.linspace(1, 9, shape[1])))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_muon_learns_and_resumes_exactly(tmp_path):
    recipe = changed(read_recipe(write_recipe(tmp_path, 12)), train={"optimiser": "muon"})
    picture, mask = drawn_vessels(0, 64)
    batch = torch.tensor(np.stack([picture] * 2)), torch.tensor(np.stack([np.dstack([mask] * 4)] * 2))
    torch.manual_seed(0)
    whole, resumed = (Trainer(recipe, build(recipe.network), set(), torch.device("cpu")) for _ in range(2))
    losses = [sum(whole.train(*batch)[0].values()) for _ in range(8)]
    torch.save(whole.state(), tmp_path / "state.pt")
    resumed.restore(torch.load(tmp_path / "state.pt"))
    ours, theirs = ([trainer.train(*batch)[0] for _ in range(2)] for trainer in (whole, resumed))
    assert ours == theirs
    assert losses[-1] < 0.9 * losses[0]


def test_every_view_of_the_teacher_is_turned_back_and_scaled_back(store):
    def run(_, pictures, channels):
        vessel = (pictures[0][..., 1] >= 128) * np.uint8(255)
        return [(np.stack([vessel, np.full_like(vessel, round(0.731 * 255))]),)]

    picture = np.zeros((1024, 1024, 3), np.uint8)
    picture[100:300, 500:900] = 255
    teaching = Teaching(view_scales=(1, 1, 0.78, 0.66), sharpen_arteries=True)
    vessel, artery, _ = Teacher(store.default("vessel"), run, teaching).labels(picture).transpose(2, 0, 1)
    assert dice(vessel > 230, picture[..., 1] > 0) > 0.98
    assert artery[200, 700] / 255 == pytest.approx(0.731**2 / (0.731**2 + 0.269**2), abs=0.01)
