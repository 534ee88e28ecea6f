from dataclasses import replace

import numpy as np
import pytest

from model_store.imaging.geometry import Square
from model_store.pipelines.tiles import tiled_logits
from model_store.pipelines.vessels import Vessels


def test_tiles_join_without_a_seam_and_none_is_larger_than_the_networks_input(store):
    checkpoint, shapes = store.default("vessel"), []
    picture = np.random.default_rng(0).integers(1, 255, (2304, 2304, 3), np.uint8)

    def run(_, tile):
        shapes.append(tile.shape)
        return (np.moveaxis(tile[..., :2], 2, 0).astype(np.float16) / 16,)

    logits = tiled_logits(checkpoint, picture, run)
    assert set(shapes) == {(1024, 1024, 3)}
    assert len(shapes) == 9
    assert np.abs(logits["vessel"] - picture[..., 0] / 16).max() < 0.03


def test_a_faint_vessel_is_continued_at_its_own_width_and_a_lone_one_is_not(store):
    def line(row, ridge):
        return ridge * np.exp(-(((np.arange(100) - row) / 2) ** 2) / 2)[:, None] * np.ones(100)

    joined = np.where(np.arange(100) < 50, line(30, 0.98), line(30, 0.35))
    manifest = store.default("vessel").manifest.model_copy(
        update={"faint_threshold": 0.1, "thresholds": {"vessel": 0.5}}
    )
    found = Vessels(manifest, Square(0, 0, 100), (100, 100), (joined + line(70, 0.35)).astype(np.float32), None)
    plain = replace(found, manifest=manifest.model_copy(update={"faint_threshold": None})).mask()
    assert np.array_equal(found.mask()[:, :45], plain[:, :45])
    assert not plain[:, 55:].any()
    assert found.mask()[:50, 80].sum() == pytest.approx(plain[:50, 20].sum(), abs=1)
    assert not found.mask()[50:].any()
