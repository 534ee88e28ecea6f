"""What `fit` and `evaluate` do when the user has chosen nothing."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from model_store.store import Store
from tests.support.drawn import write_recipe, write_set
from training.cli import app
from training.datasets import read_set
from training.trained_on import RECORD, training_photographs

pytestmark = pytest.mark.slow


def train(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, (result.output, result.exception)
    return " ".join(result.output.split())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Thirteen photographs train `tiny:1` for one step and `tiny:2` for thirty, and one validates them."""
    folder = tmp_path_factory.mktemp("trained")
    write_set(folder / "data", [f"eye{k:02}" for k in range(14)])
    for steps in (1, 30):
        train("fit", write_recipe(folder, 999), "--data", folder / "data", "--store", folder / "s", "--steps", steps)
    return folder


def test_steps_replaces_the_recipes_and_a_recipe_without_a_locator_pins_the_default(trained, store):
    manifest = Store(trained / "s").find("tiny:2").manifest
    assert manifest.provenance.chosen_step == 30
    assert manifest.locator == store.default("locator").manifest.reference


def test_a_comparison_leaves_out_training_photographs_under_any_name(trained, tmp_path):
    for kind in ("images", "masks"):
        (folder := tmp_path / "data/test" / kind).mkdir(parents=True)
        for file in (trained / "data" / kind).iterdir():
            shutil.copy(file, folder / f"other-{file.name}")
    flags = "--data", tmp_path / "data", "--store", trained / "s", "--out", tmp_path
    said = train("evaluate", "tiny:2", *flags, "--against", "tiny:1")
    assert "13 of 14 photographs trained" in said
    assert "too few photographs to tell (1," in said
    assert "better" not in said
    assert len(json.loads((tmp_path / "against.json").read_text())["left_out"]["."]) == 13


def test_a_checkpoint_inherits_the_photographs_of_its_start(trained, tmp_path):
    data, start = write_set(tmp_path / "data", "ab"), trained / "s/tiny/2"
    train("fit", write_recipe(tmp_path, 1), "--data", data, "--store", tmp_path / "s", "--start", start)
    assert len(training_photographs([Store(tmp_path / "s").find("tiny")], trained / "data", ".")) == 13


def test_without_a_record_the_training_split_is_left_out(trained, tmp_path, store):
    shutil.copytree(trained / "s", tmp_path / "s", ignore=shutil.ignore_patterns(RECORD, ".runs"))
    assert len(training_photographs([Store(tmp_path / "s").find("tiny")], trained / "data", ".")) == 13
    assert training_photographs([store.default("vessel")], trained / "data", ".") == []


def test_a_shipped_checkpoint_knows_a_public_training_split(data, store):
    count = sum(sample.split == "train" for sample in read_set(data, "DRIVE", "vessel"))
    assert len(training_photographs([store.default("vessel")], data, "DRIVE")) == count > 0
