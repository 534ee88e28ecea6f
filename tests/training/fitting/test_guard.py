"""`fit` never publishes a checkpoint that is worse than its start, whatever the recipe changes."""

from pathlib import Path

import cv2
import pytest
import torch
from typer.testing import CliRunner

from model_store.manifest import Network
from model_store.store import Store
from tests.support.drawn import changed, write_recipe, write_set
from training.cli import app
from training.errors import TrainingError
from training.fitting.run import fit
from training.fitting.starting import sized_like
from training.recipe import read_recipe

pytestmark = pytest.mark.slow
RUINOUS = {"rate": 3.0, "warm_up": 0, "average": 0}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder of data, and a recipe of two steps that starts from a good checkpoint with an artery output."""
    folder = tmp_path_factory.mktemp("guard")
    data = write_set(folder / "data")
    (data / "av").mkdir()
    for file in (data / "masks").iterdir():
        colours = cv2.imread(str(file))
        colours[:48, :, :2] = 0
        colours[48:, :, 1:] = 0
        cv2.imwrite(str(data / "av" / file.name), colours)
    recipe = changed(read_recipe(write_recipe(folder, 60)), network={"architecture": "m-net", "outputs": 2})
    start = fit(recipe, data, folder / "store")
    return data, changed(recipe, name="tuned", start=str(start.folder), train={"steps": 2})


def published(store):
    return [checkpoint for checkpoint in Store(store).checkpoints if not checkpoint.is_shipped]


@pytest.mark.parametrize(
    "changes",
    [
        {"network": {"width": 6}},
        {"network": {"architecture": "u-net"}},
        {"network": {"levelling": "none"}},
        {"input": {"size": 32}},
        {"train": {"choose": "last", **RUINOUS}},
    ],
    ids=str,
)
def test_a_recipe_that_does_worse_than_its_start_publishes_nothing(trained, tmp_path, changes):
    data, recipe = trained
    with pytest.raises(TrainingError, match="Nothing was published, because the validation score fell from"):
        fit(changed(recipe, **changes), data, tmp_path)
    assert published(tmp_path) == []


def test_dropping_the_artery_output_keeps_the_starts_vessels(trained, tmp_path, capsys):
    data, recipe = trained
    manifest = fit(changed(recipe, network={"outputs": 1}, train=RUINOUS), data, tmp_path).manifest
    assert manifest.outputs == ("vessel",)
    assert manifest.provenance.chosen_step == 0
    assert manifest.scores["validation"]["."]["score"] > 0.6
    assert "starting weights are published" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "given_start"),
    [("own-vessel", None), ("own-vessel", "retinaseg-vessel:2"), ("own-camera", None), ("own-disc-cup", None)],
)
def test_the_fine_tuning_recipes_keep_their_starts_form_so_its_weights_can_stand_in(store, name, given_start):
    recipe = read_recipe(Path(name))
    start = store.find(given_start or recipe.start)
    assert sized_like(start, recipe).network == start.manifest.network
    assert recipe.input == start.manifest.input


def test_a_recipe_takes_the_starts_size_where_it_states_none(trained, tmp_path):
    data, recipe = trained
    unsized = recipe.model_copy(update={"network": Network(architecture="m-net", levelling=recipe.network.levelling)})
    assert unsized.network != recipe.network
    assert fit(unsized, data, tmp_path).manifest.network == recipe.network


def test_allow_worse_publishes_the_refused_run_without_training_again(trained, tmp_path):
    data, recipe = trained
    flags = "--data", data, "--store", tmp_path / "store", "--start", recipe.start
    command = list(map(str, ["fit", write_recipe(tmp_path, 2), *flags]))
    refused = CliRunner().invoke(app, command)
    assert refused.exit_code == 1
    assert "--allow-worse" in refused.output
    allowed = CliRunner().invoke(app, [*command, "--allow-worse"])
    assert "Resuming at step 2" in allowed.output
    assert "Warning: the validation score fell" in allowed.output
    assert len(published(tmp_path / "store")) == 1


def test_seed_device_and_threads(trained, tmp_path, monkeypatch):
    threads = []
    for library, setter in ((torch, "set_num_threads"), (cv2, "setNumThreads")):
        monkeypatch.setattr(library, setter, threads.append)
    command = list(map(str, ["fit", write_recipe(tmp_path, 1), "--data", trained[0], "--store", tmp_path / "store"]))
    for seed in ("5", "5", "0"):
        CliRunner().invoke(app, [*command, "--seed", seed, "--device", "cpu", "--threads", "3"])
    first, again, other = (checkpoint.manifest for checkpoint in published(tmp_path / "store"))
    assert first.sha256 == again.sha256
    assert first.sha256 != other.sha256
    assert first.provenance.recipe["train"]["seed"] == 5
    assert set(threads) == {3}
    assert "--device: The device is auto, cpu" in CliRunner().invoke(app, [*command, "--device", "tpu"]).output
