"""Segments, explanations and remeasuring for stretched pictures, wide fields and withheld numbers."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import retinaseg
from model_store.imaging.geometry import Circle
from model_store.imaging.overlay import ARTERY
from retinaseg.catalogue.warnings import warning
from retinaseg.measures.explanations.canvas import MARK, SIDE, Canvas
from retinaseg.measures.vessels import measure_vessels
from retinaseg.result.packed import PackedRetina
from tests.support.pictures import DISC, fundus
from tests.support.vessels import drawn_maps, spokes

SHAPE, SQUASHED = fundus().shape[:2], (480, 664)
OUTLINES = {"disc": Circle(*DISC).mask(SHAPE), "cup": Circle(*DISC[:2], 40).mask(SHAPE)}


def squashed(values):
    return cv2.resize(values.view(np.uint8), SQUASHED[::-1], interpolation=cv2.INTER_AREA).view(values.dtype)


@pytest.fixture(scope="module")
def stretched():
    return retinaseg.analyse(squashed(fundus()), pixel_size_um=18)


def test_a_stretched_pictures_centre_lines_lie_on_its_own_mask(stretched):
    table = stretched.segments(faint=False)
    x, y = (np.concatenate(table[axis].to_pylist()).astype(int) for axis in "xy")
    assert stretched.picture.stretch == pytest.approx(4 / 3, rel=0.02)
    assert stretched.vessel_mask[y, x].mean() > 0.9
    assert table["length_um"].null_count == table.num_rows


def test_a_stretched_picture_is_explained_as_it_was_measured(stretched, analysed, written):
    def marked(result):
        return np.argwhere((result.explain("disc_fovea")[:SIDE] == MARK).all(2))

    for end in (np.min, np.max):
        assert end(marked(stretched), 0) == pytest.approx(end(marked(analysed), 0), abs=12)
    assert "shown round" in written[1]
    stretched.explain("disc_height")
    assert f"{stretched.disc_cup.numbers.disc.height:.1f}" in written


def test_a_graders_outlines_on_a_stretched_picture_are_measured_round(stretched, analysed):
    found = retinaseg.remeasure(stretched, **{name: squashed(mask) for name, mask in OUTLINES.items()})
    row, expected = found.row(), retinaseg.remeasure(analysed, **OUTLINES).row()
    for name in ("disc_ovality", "rim_superior_disc_diameters", "disc_fovea_distance_disc_diameters", "arcade_angle"):
        assert row[name] == pytest.approx(expected[name], rel=0.05)
    assert (found.disc.width, found.disc.height) == pytest.approx((95, 71), abs=2)
    assert (found.image.height, found.fovea) == (480, stretched.fovea)
    assert found.disc.area_mm2 is found.rim.superior.um is found.measurements.crve.value.um is None


def test_the_maps_that_a_server_sends_give_the_same_measures(stretched):
    sent = PackedRetina.model_validate_json(PackedRetina.of(stretched.retina).model_dump_json())
    received = sent.added_to(replace(stretched.retina, vessel_maps=None, field=None, fovea=None))
    assert measure_vessels(received.maps) == measure_vessels(stretched.retina.maps)


def test_withheld_numbers_stay_out_of_pictures_and_tables_but_a_graders_are_given(monkeypatch, written):
    monkeypatch.setattr("retinaseg.result.doubts._about_kind", lambda scene: [warning("unfamiliar_picture")])
    result = retinaseg.analyse(fundus())
    for name in ("cdr", "rim", "disc_shape", "crae", "vessel_density"):
        written.clear()
        result.explain(name)
        assert written[0].endswith(": withheld")
        assert written[1:] == [warning("unfamiliar_picture").message]
    found = retinaseg.remeasure(result, **OUTLINES)
    assert result.segments().num_rows == found.segments().num_rows == 0
    assert found.cdr.vertical == pytest.approx(40 / 95, abs=0.02)
    assert found.measurements is found.vessel_density is None


@pytest.fixture(scope="module")
def wide():
    artery, vein = (np.pad(mask, 256) for mask in (spokes(7, [12] * 6), spokes(32, [16] * 6)))
    disc = Circle(768.7, 768.7, 180)
    maps = replace(drawn_maps(artery | vein, artery, disc), field_area=artery.size)
    found = retinaseg.measure(disc=disc.mask(artery.shape))
    found.measurements = measure_vessels(maps)
    return found.of(replace(found.retina, vessel_maps=maps))


def test_a_wide_field_is_tabulated_and_drawn_in_its_larger_maps(wide):
    assert wide.segments()["order"].null_count == 0
    for name in ("crae", "sparsity", "regions", "ring_near_density", "fractal_dimension"):
        drawn = np.argwhere(np.ptp(wide.explain(name)[:SIDE], axis=2) > 50)
        assert (drawn.min(0) + drawn.max(0)) / 2 == pytest.approx((SIDE / 2, SIDE / 2), abs=40)


def test_a_wide_fields_rings_are_drawn_as_large_as_an_ordinary_fields(wide, monkeypatch):
    places = {}
    monkeypatch.setattr(Canvas, "label", lambda canvas, text, place, colour: places.update({text: place}))
    rings = np.argwhere((wide.explain("regions")[:SIDE] == ARTERY).all(2))
    assert np.ptp(rings, axis=0) == pytest.approx((5 * 180, 5 * 180), abs=6)
    place = places[f"{wide.measurements.regions.ring_near.density:.1%}"]
    assert np.hypot(*(place - 768.7)) == pytest.approx(1.25 * 180, abs=10)
