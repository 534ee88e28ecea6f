from dataclasses import replace

import numpy as np
import pytest

from model_store.engines.runtime import Runtime
from model_store.imaging.geometry import Square
from model_store.imaging.photograph import Photograph
from model_store.pipelines.locate import locate
from model_store.pipelines.tiles import run_on_tiles
from model_store.pipelines.vessels import Vessels, segment_vessels
from tests.support.pictures import fundus


def test_tiles_join_without_a_seam_and_none_is_larger_than_the_networks_input(store):
    batches = []
    picture = np.random.default_rng(0).integers(1, 255, (2304, 2304, 3), np.uint8)

    def run(_, tiles, channels):
        batches.append([tile.shape for tile in tiles])
        return [(np.moveaxis(tile[..., :channels], 2, 0),) for tile in tiles]

    tiles = run_on_tiles(store.default("vessel"), picture, run, channels=1)
    assert batches == [[(1024, 1024, 3)] * 9]
    assert tiles.levels("artery") is None
    np.testing.assert_array_equal(tiles.levels("vessel"), picture[..., 0], strict=True)


def test_unrounded_maps_give_the_same_masks_and_keep_faint_probabilities_apart(store, run):
    checkpoint = store.find("retinaseg-vessel-fast")
    scene = locate(Photograph(fundus()), store.default("locator"), run)
    runtimes = [Runtime(tune=False, rounds_maps=rounds) for rounds in (False, True)]  # bfloat16 has too few values
    fine, rounded = (segment_vessels(scene, checkpoint, runtime) for runtime in runtimes)
    assert np.array_equal(fine.vessel, rounded.vessel)
    assert np.array_equal(fine.artery, rounded.artery)
    assert np.abs(fine.probability_map("vessel") - rounded.probability_map("vessel")).max() < 0.51 / 255
    assert len(np.unique(fine.unrounded[fine.vessel == 0])) > 1000
    assert fine.probability_map("vessel")[0, 0] == 0


def test_a_faint_vessel_is_continued_at_its_own_width_and_a_lone_one_is_not(store):
    def line(row, ridge):
        return ridge * np.exp(-(((np.arange(100) - row) / 2) ** 2) / 2)[:, None] * np.ones(100)

    joined = np.where(np.arange(100) < 50, line(30, 0.98), line(30, 0.35))
    manifest = store.default("vessel").manifest.model_copy(
        update={"faint_threshold": 0.1, "thresholds": {"vessel": 0.5}}
    )
    levels = np.rint(255 * (joined + line(70, 0.35))).astype(np.uint8)
    found = Vessels(manifest, Square(0, 0, 100), (100, 100), levels, None)
    plain = replace(found, manifest=manifest.model_copy(update={"faint_threshold": None})).mask()
    assert np.array_equal(found.mask()[:, :45], plain[:, :45])
    assert not plain[:, 55:].any()
    assert found.mask()[:50, 80].sum() == pytest.approx(plain[:50, 20].sum(), abs=1)
    assert not found.mask()[50:].any()
