import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from model_store.manifest import FLAWS
from model_store.networks import ARCHITECTURES, build
from model_store.store import CARD, Store
from service.benchmark.server import LocalServer
from tests.support.drawn import changed, drawn_vessels, write_pairs, write_recipe, write_set
from tests.support.pictures import DISC, dice, ellipse, fundus, mask_of, saved
from tests.support.serving import until
from training.cli import app
from training.comparison.runs import narrowed
from training.errors import TrainingError
from training.fitting.losses import structure_loss
from training.fitting.run import fit
from training.fitting.starting import take_weights, warn_of_other_levelling
from training.fitting.trainer import Trainer
from training.recipe import read_recipe, shipped_recipe

pytestmark = pytest.mark.slow


def train(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, (result.output, result.exception)
    return result.output


def command(folder, store, steps, *launcher):
    arguments = write_recipe(folder, steps), "--data", folder / "data", "--store", folder / store
    return [sys.executable, *launcher, "-m", "training.cli", "fit", *arguments]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture_overfits_a_tiny_set(tmp_path, architecture):
    task = "locator" if architecture == "linknet" else "vessel"
    recipe = changed(
        read_recipe(write_recipe(tmp_path, 90)), task=task, network={"architecture": architecture, "width": 8}
    )
    pictures, masks = map(np.stack, zip(*(drawn_vessels(seed, 64) for seed in range(2)), strict=True))
    torch.manual_seed(0)
    trainer = Trainer(recipe, build(recipe.network), set(), torch.device("cpu"))
    for _ in range(recipe.train.steps):
        _, logits = trainer.train(torch.from_numpy(pictures), torch.from_numpy(np.stack([masks] * 4, -1)))
    assert dice(torch.nn.functional.interpolate(logits, 64, mode="bilinear")[:, 0].numpy() > 0, masks > 0) > 0.9


def test_the_papers_recipe_parts_structure_from_texture():
    recipe = changed(narrowed(read_recipe(Path("paper/drive-std-net"))), train={"steps": 150, "warm_up": 10})
    photograph, rng = torch.tensor(fundus()), np.random.default_rng(0)
    top, left = (side // 4 for side in photograph.shape[:2])

    def crops(count):
        corners = rng.integers((top, left), (3 * top - 64, 3 * left - 64), (count, 2))
        return torch.stack([photograph[y : y + 64, x : x + 64] for y, x in corners])

    torch.manual_seed(0)
    trainer = Trainer(recipe, build(recipe.network), set(), torch.device("cpu"))
    for _ in range(recipe.train.steps):
        pictures = crops(2)
        dark = pictures[..., 1:2] < 0.93 * pictures[..., 1:2].float().mean((1, 2), keepdim=True)
        trainer.train(pictures, dark.expand(-1, -1, -1, 4) * 255)
    parts = trainer.network(crops(16).permute(0, 3, 1, 2) / 255)
    structure, whole = parts.structure, parts.structure + parts.texture
    assert structure_loss(structure) < 0.7 * structure_loss(whole)  # smoother, and not by merely fading
    assert structure_loss(structure) / structure.std() < 0.85 * structure_loss(whole) / whole.std()


@pytest.mark.parametrize(
    ("architecture", "crop", "warns"), [("gf-net", 32, True), ("ag-net", None, False), ("m-net", 32, False)]
)
def test_a_crop_within_the_guided_filters_window_is_warned_of(tmp_path, capsys, architecture, crop, warns):
    recipe = changed(
        read_recipe(write_recipe(tmp_path, 1)), network={"architecture": architecture}, data={"crop": crop}
    )
    fit(recipe, write_set(tmp_path / "data"), tmp_path / "store")
    assert ("less than the guided filter's widest window" in capsys.readouterr().err) == warns


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    write_set(tmp_path / "data")
    subprocess.run(command(tmp_path, "whole", 60), check=True)
    with subprocess.Popen(command(tmp_path, "killed", 60)) as process:
        until(lambda: list(tmp_path.glob("killed/.runs/*/state.pt")))
        process.kill()
    resumed = subprocess.run(command(tmp_path, "killed", 60), check=True, capture_output=True, text=True)
    assert "Resuming at step" in resumed.stderr
    assert Store(tmp_path / "killed").find("tiny").weights() == Store(tmp_path / "whole").find("tiny").weights()
    assert list(tmp_path.glob("whole/.runs/*/events.out.tfevents*"))


def test_two_processes_under_torchrun_publish_once(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    write_set(tmp_path / "data")
    launcher = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    subprocess.run(
        command(tmp_path, "store", 100, *launcher.split(), "--local-addr=127.0.0.1"), check=True, timeout=600
    )
    manifest = Store(tmp_path / "store").find("tiny").manifest
    assert manifest.version == 1
    assert manifest.scores["validation"]["."]["score"] > 0.7


def test_fit_evaluate_ship_and_serve(tmp_path):
    data, store = write_set(tmp_path / "data/train").parent, tmp_path / "store"
    write_set(data / "test", ["a", "b", "c"])
    train("fit", write_recipe(tmp_path, 120), "--data", data, "--store", store)
    assert "centre_line_dice" in train("evaluate", "tiny", "--data", data, "--store", store, "--out", tmp_path / "out")
    scores = json.loads((tmp_path / "out/scores.json").read_text())["sets"]["."]
    assert scores["summary"]["dice"]["value"] > 0.75
    assert (tmp_path / "out/data.jpg").exists()
    flags = "--data", data, "--store", store, "--out", tmp_path / "out"
    assert "tiny:1 against tiny:1: too few" in " ".join(train("evaluate", "tiny", *flags, "--against", "tiny").split())
    assert (tmp_path / "out/against.json").exists()
    train("ship", store / "tiny/1", "--data", data, "--store", store)
    assert f"{scores['summary']['dice']['value']:.3f}" in (store / "tiny/2" / CARD).read_text()
    assert not re.search("arteries|The papers|in view|Ultra-wide|data sets that", (store / "tiny/2" / CARD).read_text())

    picture, mask = drawn_vessels(0)
    with LocalServer(tmp_path / "log", store=store) as server:
        route = "/segment/vessel?model=tiny&force=true&keep_doubtful=true&measure=true"
        reply = server.client.post(route, content=saved(picture)).json()
    assert dice(mask_of(reply["mask"]), mask > 0) == pytest.approx(
        scores["cases"]["test/images/a.png"]["dice"], abs=0.002
    )
    assert reply["measurements"]["arteries"] is None
    assert "no_artery_output" in str(reply["warnings"])


def disc_mask():
    return sum(ellipse(fundus().shape[:2], DISC[:2], (radius, radius)).astype(np.uint8) for radius in (47, 21))


@pytest.fixture
def discs(tmp_path):
    return write_pairs(tmp_path, fundus(), disc_mask())


@pytest.mark.parametrize("validated", [10, 9])
def test_fine_tuning_never_publishes_worse_than_its_start(tmp_path, store, capsys, validated):
    write_pairs(tmp_path / "train", fundus(), disc_mask())
    write_pairs(tmp_path / "validation", fundus(), disc_mask(), range(validated))
    ruinous = {"steps": 3, "batch": 2, "rate": 0.02, "warm_up": 0, "average": 0, "mixed_precision": False}
    recipe = changed(read_recipe(Path("own-disc-cup")), train=ruinous)
    checkpoint, said = fit(recipe, tmp_path, tmp_path / "store"), " ".join(capsys.readouterr().err.split())
    assert checkpoint.manifest.provenance.chosen_step == 0
    assert "starting weights are published" in said
    assert checkpoint.weights() == store.default("disc-cup").weights()


def test_the_candidate_keeps_its_share_of_the_start():
    recipe = changed(read_recipe(Path("own-vessel")), network={"width": 4}, train={"keep_start": 0.25, "average": 0})
    network = build(recipe.network)
    start = {name: value.clone() for name, value in network.named_parameters()}
    new, *old = start
    trainer = Trainer(recipe, network, {new}, torch.device("cpu"))
    for value in network.parameters():
        value.data += 1
    for weights, moved in ((trainer.candidate(), 0.75), (network, 1)):
        assert torch.allclose(weights.get_parameter(new), start[new] + 1)
        assert all(torch.allclose(weights.get_parameter(name), start[name] + moved, atol=1e-6) for name in old)


@pytest.mark.parametrize(
    "name", ["paper/origa-ag-net-cartesian", "paper/origa-ag-net-fixed", "paper/origa-std-net", "disc-locator"]
)
def test_the_other_kinds_of_recipe_run(discs, name):
    small = {"steps": 2, "batch": 2, "mixed_precision": False}
    data = {"sets": {".": 1}, "model_labelled": {}}
    recipe = changed(
        read_recipe(Path(name)), start=None, network={"width": 4}, input={"size": 64}, data=data, train=small
    )
    manifest = fit(recipe, discs, discs / "store").manifest
    assert Store(discs / "store").find(recipe.name).manifest == manifest
    assert manifest.input == recipe.input


def test_a_scaler_resumes_from_a_device_that_had_none(tmp_path):
    recipe = read_recipe(write_recipe(tmp_path, 1))
    first, second = (Trainer(recipe, build(recipe.network), set(), torch.device("cpu")) for _ in range(2))
    first.step, second.scaler = 7, torch.amp.GradScaler("cpu", enabled=True)
    second.restore(first.state())
    assert second.step == 7
    assert second.scaler.get_scale() == 65536


@pytest.mark.parametrize(("start", "warned"), [("retinaseg-vessel", False), ("vessel-ag-net", True)])
def test_a_start_with_another_levelling_is_warned_of(store, capsys, start, warned):
    warn_of_other_levelling(shipped_recipe("own-vessel").network, store.find(start))
    assert ('network.levelling = "local"' in " ".join(capsys.readouterr().err.split())) == warned


def test_a_start_that_hardly_fits_is_warned_of(tmp_path, store, capsys):
    take_weights(build(read_recipe(write_recipe(tmp_path, 1)).network), store.find("vessel-ag-net"))
    assert "vessel-ag-net:1 fills only 0%" in capsys.readouterr().err


@pytest.mark.parametrize("changes", [{"name": "Retinaseg-mine"}, {"train": {"steps": 5}}, {"start": "disc-locator"}])
def test_the_shipped_prefix_is_kept_for_the_shipped_recipes(tmp_path, changes):
    with pytest.raises(TrainingError, match="kept for shipped checkpoints"):
        fit(changed(read_recipe(Path("retinaseg-locator")), **changes), tmp_path, tmp_path)


def test_a_start_that_is_a_shipped_recipe_is_trained_first(tmp_path, monkeypatch):
    monkeypatch.setattr("training.recipe.RECIPES", tmp_path)
    first = write_recipe(tmp_path, 2)
    (tmp_path / "first-stage-tiny.toml").write_text(first.read_text().replace('"tiny"', '"first-stage-tiny"'))
    second = changed(read_recipe(first), start="first-stage-tiny")
    lineage = fit(second, write_set(tmp_path / "data"), tmp_path / "store").manifest.provenance.start
    assert Store(tmp_path / "store").find("first-stage-tiny").manifest.sha256[:16] in lineage[0]


def test_a_locators_quality_is_fitted_to_its_degraded_copies(discs):
    small = {"start": None, "network": {"width": 4}, "input": {"size": 64}, "train": {"steps": 2, "batch": 2}}
    tables = {"data": {"sets": {".": 1}, "model_labelled": {}}, "quality": {"degraded": {".": 1}, "copies": 2}}
    manifest = fit(changed(read_recipe(Path("first-stage-locator")), **small, **tables), discs, discs / "s").manifest
    (kept,) = discs.glob("s/.runs/densities-*.json")
    assert {f"root_of_{flaw}" for flaw in FLAWS} <= set(manifest.grading.weights)
    assert "fovea" in manifest.outputs
    assert [0 <= density < 1 for density in json.loads(kept.read_text())[0]] == [True] * 3


def test_each_commands_advice_for_a_missing_split_is_its_own(tmp_path):
    data, store = write_set(tmp_path / "data"), tmp_path / "store"
    folder = fit(read_recipe(write_recipe(tmp_path, 1)), data, store).folder
    shared = [str(folder), "--data", str(data), "--store", str(store)]
    shipped, scored = (
        CliRunner().invoke(app, c).output for c in (["ship", *shared], ["evaluate", *shared, "--out", str(tmp_path)])
    )
    assert "under test/" in shipped
    assert "--split" not in shipped
    assert "--split" in scored


def test_evaluate_takes_a_cup_style(discs):
    def cdr(*more):
        train("evaluate", "retinaseg-disc-cup", "--data", discs, "--split", "validation", "--out", discs / "o", *more)
        return json.loads((discs / "o/scores.json").read_text())["sets"]["."]["summary"]["cdr"]["value"]

    assert cdr("--cup-style", "wide") == pytest.approx(cdr() ** (1 / 1.3), abs=0.025)
    assert json.loads((discs / "o/earlier/1/scores.json").read_text())["sets"]["."]["cup_style"] == "wide"
    assert (discs / "o/earlier/1/data.jpg").exists()


def test_a_zip_file_trains_as_its_folder_does_and_an_std_nets_card_shows_its_demixing(tmp_path):
    data = write_set(tmp_path / "data/train").parent
    write_set(data / "test", ["a"])
    recipe, archive = write_recipe(tmp_path, 2), shutil.make_archive(tmp_path / "corrections", "zip", data)
    recipe.write_text(recipe.read_text().replace("ag-net", "std-net"))
    for source in (data, archive):
        train("fit", recipe, "--data", source, "--store", tmp_path / "store")
    first, second = (Store(tmp_path / "store").find(f"tiny:{version}") for version in (1, 2))
    assert first.weights() == second.weights()
    train("ship", second.folder, "--data", archive, "--store", tmp_path / "store")
    shipped = tmp_path / "store/tiny/3"
    assert "](demixing.jpg)" in (shipped / CARD).read_text()
    assert (shipped / "demixing.jpg").stat().st_size > 1000
