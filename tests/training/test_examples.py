from pathlib import Path

import numpy as np
import pytest
import torch

from model_store.imaging.photograph import Photograph
from model_store.networks.mnet import Segmentation
from model_store.pipelines.locate import locate
from model_store.pipelines.vessels import segment_vessels
from tests.support.drawn import changed, write_pairs
from tests.support.pictures import DISC, dice, ellipse, fundus
from training.datasets import Labels, Sample
from training.evaluation.scores import vertical_cdr
from training.evaluation.small_cups import with_small_cup
from training.examples import Examples, disc_cup, locator, vessels
from training.fitting.losses import disc_cup_losses
from training.recipe import Loss, read_recipe

SAMPLE = Sample(Path("eye.png"), "train", Labels)
OUTLINES = Labels(**{name: ellipse((640, 664), DISC[:2], (r, r)) for name, r in (("disc", 48), ("cup", 24))})


def recipe_of(name, **tables):
    return changed(read_recipe(Path(name)), **tables)


def test_a_close_crop_trains_at_the_scale_that_it_is_served_at(tmp_path, store, run):
    crop = fundus()[173:413, 10:250].copy()
    found = segment_vessels(locate(Photograph(crop), store.default("locator"), run), store.default("vessel"), run)
    write_pairs(tmp_path, crop, found.mask() * np.uint8(255))
    (source,) = Examples(recipe_of("own-vessel", loss={"artery": 0}), tmp_path, None, run).sources["."]
    assert found.square.side > 2 * len(crop)
    assert dice(source.target[..., 0] > 127, found.vessel > 127) > 0.85


def test_without_artery_labels_the_start_teaches_them_or_the_output_is_dropped(tmp_path, store, run):
    start, recipe = store.default("vessel"), recipe_of("own-vessel")
    found = segment_vessels(locate(Photograph(fundus()), store.default("locator"), run), start, run)
    write_pairs(tmp_path, fundus(), found.mask() * np.uint8(255))
    taught, untaught = (Examples(recipe, tmp_path, teacher, run) for teacher in (start, None))
    artery, vein = np.moveaxis(taught.sources["."][0].target[..., 1:3] > 127, -1, 0)
    assert (taught.recipe.network.outputs, untaught.recipe.network.outputs) == (2, 1)
    assert (found.artery[artery] > 127).mean() > 0.9
    assert (found.artery[vein] <= 127).mean() > 0.9


def test_drawn_lesions_cover_vessels_too(monkeypatch):
    monkeypatch.setattr(vessels, "photometric", lambda _, picture, **__: picture)
    recipe, rng = recipe_of("own-vessel", input={"size": 256}, data={"crop": 64}), np.random.default_rng(0)
    all_vessel = vessels.VesselField(np.full((256, 256, 3), 100, np.uint8), np.full((256, 256, 4), 255, np.uint8))
    drawn = [vessels.draw(recipe, all_vessel, rng) for _ in range(150)]
    assert any(np.ptp(picture[..., 1]) > 25 for picture, target in drawn if target.min() == 255 and picture.min() > 30)


def test_warped_cups_run_from_very_small_to_large_and_the_disc_stays():
    recipe = recipe_of("own-disc-cup", data={"cup_warp": 1, "augment": False, "hard_cases": False})
    source, rng = disc_cup.prepare(recipe, SAMPLE, Photograph(fundus()), OUTLINES), np.random.default_rng(0)
    disc, cup = np.array([disc_cup.draw(recipe, source, rng)[1][..., :2].sum((0, 1)) for _ in range(30)]).T
    assert np.ptp(disc) < 0.01 * disc.mean()
    assert (cup / disc).min() < 0.2 < 0.55 < (cup / disc).max()


def test_small_cups_for_evaluation_move_picture_and_label_together():
    pixels = np.dstack([100 + 50 * OUTLINES.disc + 100 * OUTLINES.cup] * 3).astype(np.uint8)
    photograph, labels = with_small_cup(Photograph(pixels), OUTLINES, np.random.default_rng(0))
    assert 0.09 < vertical_cdr(labels.disc, labels.cup) < 0.31
    assert dice(photograph.pixels[..., 0] > 200, labels.cup) > 0.95


def test_a_disc_only_label_teaches_nothing_about_the_cup():
    recipe, rng = recipe_of("own-disc-cup"), np.random.default_rng(0)
    labels = OUTLINES, Labels(disc=OUTLINES.disc)
    targets = [disc_cup.draw(recipe, disc_cup.prepare(recipe, SAMPLE, Photograph(fundus()), x), rng)[1] for x in labels]
    logits = torch.zeros(2, 2, 256, 288, requires_grad=True)
    target = torch.tensor(np.stack(targets)).permute(0, 3, 1, 2) / 255
    sum(disc_cup_losses(Segmentation(logits), target, Loss()).values()).backward()
    assert logits.grad.any((2, 3)).tolist() == [[True, True], [True, False]]


@pytest.mark.parametrize("fovea", [(320, 320), None])
def test_the_fovea_is_taught_only_where_it_is_known(fovea):
    recipe = recipe_of("first-stage-locator", data={"augment": False})
    source = locator.prepare(recipe, SAMPLE, Photograph(fundus()), Labels(disc=OUTLINES.disc, fovea=fovea))
    middle = dict(zip(locator.PLANES, locator.draw(recipe, source, np.random.default_rng(0))[1][128, 128], strict=True))
    assert (middle["fovea"] > 200, middle["fovea_unknown"] > 200) == (bool(fovea), not fovea)
