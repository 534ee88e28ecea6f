from pathlib import Path

import torch

from tests.support.drawn import write_pairs
from tests.support.pictures import ellipse, fundus
from training.datasets import read_set
from training.fitting.validation import Validation
from training.recipe import read_recipe


def test_a_locators_views_of_one_photograph_are_one_case(tmp_path, store):
    picture, locator = fundus(), store.default("locator")
    samples = read_set(write_pairs(tmp_path, picture, ellipse(picture.shape[:2], (300, 300), (40, 40))), ".", "locator")
    recipe = read_recipe(Path("retinaseg-locator"))
    validation = Validation(recipe, {".": samples}, locator.manifest, None, torch.device("cpu"))
    cases = validation.cases_of(locator, None)["."]
    assert len(cases) == len(samples) == 2
    assert all(0 <= score <= 1 for score in cases)
