from pathlib import Path

import numpy as np
import pytest
import torch

from model_store.engines.weights import load_network
from model_store.imaging.geometry import Square
from model_store.pipelines.vessels import Vessels
from tests.support.drawn import write_pairs
from tests.support.pictures import ellipse, fundus
from training.datasets import read_set
from training.fitting.validation import Validation, training_samples_for_threshold
from training.recipe import ThresholdChoice, read_recipe


def test_a_locators_views_of_one_photograph_are_one_case(tmp_path, store):
    picture, locator = fundus(), store.default("locator")
    samples = read_set(write_pairs(tmp_path, picture, ellipse(picture.shape[:2], (300, 300), (40, 40))), ".", "locator")
    recipe = read_recipe(Path("retinaseg-locator"))
    validation = Validation(recipe, {".": samples}, locator.manifest, None, torch.device("cpu"))
    cases = validation.cases_of(locator, None)["."]
    assert len(cases) == len(samples) == 2
    assert all(0 <= score <= 1 for score in cases)


def falling_probability(folder, store, monkeypatch, best):
    """The network's probability falls from the top of the picture to the bottom, and the labels end at `best`."""
    picture = fundus()
    side = len(picture)
    levels = np.broadcast_to(np.linspace(255, 0, side).round().astype(np.uint8)[:, None], (side, side))
    label = np.zeros(picture.shape[:2], bool)
    label[:, :side] = (levels > 255 * best)[:, : picture.shape[1]]
    samples = read_set(write_pairs(folder, picture, label), ".", "vessel")
    manifest = store.find("retinaseg-vessel-fast").manifest
    found = Vessels(manifest, Square(0, 0, side), picture.shape[:2], np.ascontiguousarray(levels), None)
    monkeypatch.setattr("training.fitting.validation.segment_vessels", lambda *_: found)
    return samples, manifest


@pytest.mark.parametrize("best", [0.2, 0.8])
def test_the_vessel_threshold_can_lie_far_from_a_half(tmp_path, store, monkeypatch, best):
    samples, manifest = falling_probability(tmp_path, store, monkeypatch, best)
    recipe = read_recipe(Path("own-vessel"))
    validation = Validation(recipe, {".": samples}, manifest, store.default("locator"), torch.device("cpu"))
    assert validation.calibrated().thresholds["vessel"] == best


def test_training_photographs_help_to_choose_the_threshold_only_if_the_recipe_asks(tmp_path, store, monkeypatch):
    held_out, _ = falling_probability(tmp_path / "held-out", store, monkeypatch, 0.8)
    samples, manifest = falling_probability(tmp_path / "trained", store, monkeypatch, 0.3)
    recipe = read_recipe(Path("own-vessel"))
    assert training_samples_for_threshold(recipe, tmp_path / "trained") == {}

    recipe = recipe.model_copy(update={"thresholds": ThresholdChoice(with_training=True)})
    trained = training_samples_for_threshold(recipe, tmp_path / "trained")["."]
    assert [sample.image for sample in trained] == [sample.image for sample in samples if sample.split == "train"]
    locator = store.default("locator")
    validation = Validation(
        recipe, {".": held_out[:1]}, manifest, locator, torch.device("cpu"), False, {".": trained * 5}
    )
    assert validation.calibrated().thresholds["vessel"] == 0.3
    assert len(validation.cases()["."]) == 1


def test_a_network_that_gives_no_number_scores_nothing(tmp_path, store):
    picture = fundus()
    samples = read_set(write_pairs(tmp_path, picture, picture[..., 1] > 100), ".", "vessel")
    checkpoint = store.find("retinaseg-vessel-fast")
    network = load_network(checkpoint)
    torch.nn.init.constant_(network.heads[0].bias, float("nan"))
    recipe = read_recipe(Path("own-vessel"))
    validation = Validation(recipe, {".": samples}, checkpoint.manifest, store.default("locator"), torch.device("cpu"))
    validation.use(network)
    assert validation.scores() == {".": 0}
