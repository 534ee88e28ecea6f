from pathlib import Path

import pytest

from model_store.networks import build
from tests.support.drawn import changed
from training.comparison.runs import ROWS, narrowed
from training.errors import TrainingError
from training.fitting.run import fit
from training.recipe import RECIPES, Recipe, merged, read_recipe


@pytest.mark.parametrize("file", sorted(RECIPES.rglob("*.toml")), ids=lambda file: file.stem)
def test_every_shipped_recipe_is_valid(file):
    recipe = read_recipe(file)
    assert file.stem in (recipe.name, f"{recipe.name}-2", f"{recipe.name}-3")
    assert build(recipe.network).spec == recipe.network


def test_the_comparison_gives_each_row_of_a_set_one_budget():
    for rows in ROWS.values():
        recipes = [read_recipe(Path("paper", row.recipe)) for row in rows]
        assert {(recipe.network.width, recipe.train.batch, recipe.start) for recipe in recipes} == {(32, 2, None)}
        assert len({(r.train, r.input.size, r.data.crop) for r in map(narrowed, recipes)}) == 1


@pytest.mark.parametrize("row", ROWS["DRIVE"] + ROWS["CHASE_DB1"], ids=lambda row: row.recipe)
def test_the_comparisons_crops_hold_the_coarsest_guided_window(row):
    recipe = narrowed(read_recipe(Path("paper", row.recipe)))
    assert recipe.data.crop // recipe.network.patch // 16 > 5


def test_the_default_vessel_network_trained_to_the_end_of_its_recipe(store):
    made, recipe = store.default("vessel").manifest.provenance, read_recipe(Path("retinaseg-vessel-3"))
    assert Recipe.model_validate(made.recipe) == recipe
    assert made.chosen_step == recipe.train.steps
    assert read_recipe(Path(recipe.start)).description in made.start[-1]


@pytest.mark.parametrize("name", ["disc-cup", "locator", "vessel", "vessel-fast", "vessel-std"])
def test_a_checkpoint_came_from_its_recipe_whose_starts_lead_back_to_pinned_weights(store, name):
    made, recipe = store.find(f"retinaseg-{name}:1").manifest.provenance, read_recipe(Path(f"retinaseg-{name}"))
    assert Recipe.model_validate(made.recipe) == recipe
    assert made.chosen_step == recipe.train.steps
    lineage = list(made.start)
    if recipe.start.startswith("first-stage-"):
        recipe = read_recipe(Path(recipe.start))
        assert recipe.description in lineage.pop()
    origin = store.find(recipe.start).manifest
    assert recipe.start == str(origin.reference)
    assert origin.name not in (f"retinaseg-{name}", recipe.name)
    assert origin.sha256[:16] in lineage[-1]


@pytest.mark.parametrize("name", ["retinaseg-disc-cup", "retinaseg-locator", "retinaseg-vessel"])
def test_a_second_version_came_from_its_recipe(store, name):
    made = store.find(f"{name}:2").manifest.provenance
    assert Recipe.model_validate(made.recipe) == read_recipe(Path(f"{name}-2"))
    assert name == "retinaseg-locator" or store.find(f"{name}:1").manifest.sha256[:16] in made.start[-1]


@pytest.mark.parametrize("name", ["retinaseg-disc-cup", "retinaseg-locator"])
def test_a_third_version_came_from_its_recipe(store, name):
    made = store.find(f"{name}:3").manifest.provenance
    assert Recipe.model_validate(made.recipe) == read_recipe(Path(f"{name}-3"))


def test_the_recipes_in_format_1_checkpoints_open_whole(store):
    old = [checkpoint.manifest for checkpoint in store.checkpoints if checkpoint.manifest.format_version == 1]
    assert len(old) == 6
    for stored in (manifest.provenance.recipe for manifest in old):
        opened = Recipe.model_validate(stored).model_dump(mode="json")
        assert merged(opened, stored) == opened


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[train]\nstep = 5", "unknown key 'step'; the valid keys are steps, batch"),
        ("[network]\narchitecture = 'v-net'", "'u-net', 'm-net'"),
        ("[loss]\ntexture = 1", "need the architecture std-net"),
        ("[train]\nrate = nan", "train.rate"),
        ("[train", "line 2"),
        ("[train]\nsteps = true", "train.steps can't be true"),
        ("[train]\nrate = true", "train.rate can't be true"),
        ("[data]\nsets = { DRIVE = true }", "data.sets can't be true"),
        ("[network]\npatch = true", "network.patch can't be true"),
        ("[train]\nsteps = 3.000", "train.steps is a count"),
        ("[train]\nsteps = '3.000'", "train.steps is a count"),
        ("[input]\nsize = 1.024", "input.size is a count"),
    ],
)
def test_a_fault_names_its_remedy(tmp_path, text, said):
    (tmp_path / "mine.toml").write_text(f"extends = 'own-vessel'\n{text}\n")
    with pytest.raises(TrainingError, match=said):
        read_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("patch", "size", "asked", "used"),
    [(2, 1024, 288, 288), (4, 1024, 288, 320), (4, 512, 576, 512), (4, 512, None, 512)],
)
def test_a_crop_fits_the_network_and_the_picture(patch, size, asked, used):
    recipe = changed(
        read_recipe(Path("own-vessel")), network={"patch": patch}, input={"size": size}, data={"crop": asked}
    )
    assert recipe.crop == used


def test_an_input_that_does_not_fit_the_patch_is_refused_before_the_data_is_read(tmp_path):
    recipe = changed(read_recipe(Path("own-vessel")), network={"patch": 4}, input={"size": 992})
    with pytest.raises(TrainingError, match="must be a multiple of 64"):
        fit(recipe, tmp_path, tmp_path)


def test_a_recipe_saved_by_notepad(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbfextends = 'own-vessel'\r\n[train]\r\nsteps = 7\r\n")
    recipe = read_recipe(tmp_path / "mine.toml")
    assert (recipe.train.steps, recipe.train.batch, recipe.start) == (7, 4, "retinaseg-vessel")


def test_choices_in_any_case_and_large_counts_in_any_form(tmp_path):
    text = "task = 'Vessel'\n[network]\narchitecture = 'AG-Net'\n[train]\noptimiser = 'AdamW'\nsteps = 3e3\nrate = 1"
    (tmp_path / "mine.toml").write_text(f"extends = 'own-vessel'\n{text}")
    recipe = read_recipe(tmp_path / "mine.toml")
    assert (recipe.network.architecture, recipe.train.optimiser, recipe.train.steps) == ("ag-net", "adamw", 3000)


def test_a_released_recipes_keys_for_the_quality_grade_still_open(tmp_path):
    text = 'extends = "retinaseg-locator"\n[quality]\nspoilt = { mine = 3 }\ndisc_cup = "disc-cup-ag-net:1"\n'
    (tmp_path / "old.toml").write_text(text)
    assert read_recipe(tmp_path / "old.toml").quality.degraded["mine"] == 3
