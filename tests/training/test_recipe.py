from pathlib import Path

import pytest

from model_store.networks import build
from training.comparison.runs import ROWS, narrowed
from training.errors import TrainingError
from training.recipe import RECIPES, Recipe, read_recipe


@pytest.mark.parametrize("file", sorted(RECIPES.rglob("*.toml")), ids=lambda file: file.stem)
def test_every_shipped_recipe_is_valid(file):
    recipe = read_recipe(file)
    assert recipe.name == file.stem and build(recipe.network).spec == recipe.network


def test_the_comparison_gives_each_row_of_a_set_one_budget():
    for rows in ROWS.values():
        recipes = [read_recipe(Path("paper", row.recipe)) for row in rows]
        assert {(recipe.network.width, recipe.train.batch, recipe.start) for recipe in recipes} == {(32, 2, None)}
        assert len({(r.train, r.input.size, r.data.crop) for r in map(narrowed, recipes)}) == 1


@pytest.mark.parametrize("row", ROWS["DRIVE"] + ROWS["CHASE_DB1"], ids=lambda row: row.recipe)
def test_the_comparisons_crops_hold_the_coarsest_guided_window(row):
    recipe = narrowed(read_recipe(Path("paper", row.recipe)))
    assert recipe.data.crop // recipe.network.patch // 16 > 5


def test_the_shipped_checkpoints_came_from_these_recipes(store):
    for checkpoint in store.checkpoints:
        manifest = checkpoint.manifest
        assert Recipe.model_validate(manifest.provenance.recipe) == read_recipe(Path(manifest.name))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[train]\nstep = 5", "unknown key 'step'; the valid keys are steps, batch"),
        ("[network]\narchitecture = 'v-net'", "'u-net', 'm-net'"),
        ("[loss]\ntexture = 1", "need the architecture std-net"),
        ("[train]\nrate = nan", "train.rate"),
        ("[train", "line 2"),
    ],
)
def test_a_fault_names_its_remedy(tmp_path, text, said):
    (tmp_path / "mine.toml").write_text(f"extends = 'own-vessel'\n{text}\n")
    with pytest.raises(TrainingError, match=said):
        read_recipe(tmp_path / "mine.toml")


def test_a_recipe_saved_by_notepad(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbfextends = 'own-vessel'\r\n[train]\r\nsteps = 7\r\n")
    recipe = read_recipe(tmp_path / "mine.toml")
    assert (recipe.train.steps, recipe.train.batch, recipe.start) == (7, 8, "vessel-ag-net")
