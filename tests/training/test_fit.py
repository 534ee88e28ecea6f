import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from model_store.networks import ARCHITECTURES, build
from model_store.store import CARD, Store
from service.benchmark.server import LocalServer
from tests.support.drawn import drawn_vessels, write_recipe, write_set
from tests.support.pictures import DISC, dice, ellipse, fundus, mask_of, saved
from tests.support.serving import until
from training.cli import app
from training.comparison.runs import narrowed
from training.loop import fit
from training.losses import structure_loss
from training.recipe import Recipe, merged, read_recipe
from training.trainer import Trainer


def changed(recipe, **tables):
    return Recipe.model_validate(merged(recipe.model_dump(), tables))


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
    assert manifest.version == 1 and manifest.scores["validation"]["."]["score"] > 0.7


def test_fit_evaluate_ship_and_serve(tmp_path):
    data, store = write_set(tmp_path / "data/train").parent, tmp_path / "store"
    write_set(data / "test", ["a", "b", "c"])
    train("fit", write_recipe(tmp_path, 120), "--data", data, "--store", store)
    assert "centre_line_dice" in train("evaluate", "tiny", "--data", data, "--store", store, "--out", tmp_path / "out")
    scores = json.loads((tmp_path / "out/scores.json").read_text())["sets"]["."]
    assert scores["summary"]["dice"]["value"] > 0.75 and (tmp_path / "out/data.jpg").exists()
    train("ship", store / "tiny/1", "--data", data, "--store", store)
    assert f"{scores['summary']['dice']['value']:.4f}" in (store / "tiny/2" / CARD).read_text()

    picture, mask = drawn_vessels(0)
    with LocalServer(tmp_path / "log", store=store) as server:
        reply = server.client.post("/segment/vessel?model=tiny&force=true&measure=true", content=saved(picture)).json()
    assert dice(mask_of(reply["mask"]), mask > 0) == pytest.approx(
        scores["cases"]["test/images/a.png"]["dice"], abs=0.002
    )
    assert reply["measurements"]["arteries"] is None and "no_artery_output" in str(reply["warnings"])


@pytest.fixture
def discs(tmp_path):
    shapes = (ellipse(fundus().shape[:2], DISC[:2], (radius, radius)) for radius in (47, 21))
    files = {"images": fundus(), "masks": sum(shape.astype(np.uint8) for shape in shapes)}
    for folder, picture in files.items():
        (tmp_path / folder).mkdir()
        for name in "ab":
            Image.fromarray(picture).save(tmp_path / folder / f"{name}.png")
    return tmp_path


def test_fine_tuning_never_publishes_worse_than_its_start(discs, store):
    ruinous = {"steps": 3, "batch": 2, "rate": 0.02, "warm_up": 0, "average": 0, "mixed_precision": False}
    checkpoint = fit(changed(read_recipe(Path("own-disc-cup")), train=ruinous), discs, discs / "store")
    assert checkpoint.manifest.provenance.chosen_step == 0
    assert checkpoint.weights() == store.find("disc-cup-ag-net").weights()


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
    assert Store(discs / "store").find(recipe.name).manifest == manifest and manifest.input == recipe.input
