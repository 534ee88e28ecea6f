import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.imaging.cdr import extent, longest_column_cdr, ratios
from model_store.imaging.field import find_field
from model_store.imaging.geometry import Square, main_blob, resize
from model_store.imaging.polar import from_view, to_view
from model_store.manifest import Geometry
from tests.support.pictures import dice, ellipse

SHAPE = (500, 600)


@pytest.mark.parametrize(("wide", "high"), [(0.3, 0.3), (0.4, 0.7), (0.9, 0.5)])
def test_ratios_of_drawn_ellipses(wide, high):
    disc, cup = ellipse(SHAPE, (300, 250), (180, 200)), ellipse(SHAPE, (305, 245), (180 * wide, 200 * high))
    found = ratios(extent(disc), extent(cup))
    assert (found.horizontal, found.vertical, found.area) == pytest.approx((wide, high, wide * high), abs=0.006)


def test_a_tilted_cup_is_higher_than_its_longest_column():
    disc, cup = ellipse(SHAPE, (300, 250), (200, 200)), ellipse(SHAPE, (300, 250), (60, 160), 45)
    half_height = np.sqrt((60**2 + 160**2) / 2)
    assert ratios(extent(disc), extent(cup)).vertical == pytest.approx(half_height / 200, abs=0.006)
    assert longest_column_cdr(disc, cup) == pytest.approx(60 * 160 / half_height / 200, abs=0.006)


@pytest.mark.parametrize("geometry", [Geometry(size=256, polar=True, wrap=w) for w in (0, 16)] + [Geometry(size=256)])
def test_the_polar_transform_round_trips(geometry):
    shape = ellipse((300, 300), (165, 140), (60, 95), 20)
    view = to_view(shape.astype(np.float32), geometry)
    assert view.shape == geometry.shape
    assert dice(from_view(view, geometry, 300) > 0.5, shape) > 0.995


@given(left=st.integers(-60, 90), top=st.integers(-60, 70), side=st.integers(70, 300))
def test_paste_undoes_cut(left, top, side):
    picture, square = np.random.default_rng(0).integers(1, 255, (80, 100), np.uint8), Square(left, top, side)
    expected, window = np.zeros_like(picture), np.s_[max(top, 0) : top + side, max(left, 0) : left + side]
    expected[window] = picture[window]
    assert np.array_equal(square.paste(square.cut(picture, side), picture.shape), expected)


def test_the_main_blob_drops_specks_and_fills_holes():
    whole = ellipse(SHAPE, (300, 250), (90, 90))
    marred = whole & ~ellipse(SHAPE, (300, 250), (20, 20)) | ellipse(SHAPE, (50, 50), (10, 10))
    assert np.array_equal(main_blob(marred.astype(np.float32)), whole)


@pytest.mark.parametrize("border", [0, 12, 128, 255])
def test_the_field_is_found_on_any_border(border):
    lit = ellipse(SHAPE, (320, 250), (220, 220))
    field = find_field(np.where(lit[..., None], (180, 70, 30), border).astype(np.uint8))
    assert field.area == pytest.approx(lit.sum(), rel=0.02)
    assert field.square.centre == pytest.approx((320, 250), abs=3)


@pytest.mark.parametrize("shape", [(2336, 3262), (3261, 3263), (2049, 7999)])
@pytest.mark.parametrize("factor", [0.07, 0.31])
def test_shrinking_by_halves_shifts_nothing(shape, factor):
    rows, columns = (round(factor * side) for side in shape)
    places = np.mgrid[: shape[0], : shape[1]].astype(np.float32)
    for axis, size in enumerate((rows, columns)):
        found = (resize(places[axis], (rows, columns)).mean(1 - axis) + 0.5) * size / shape[axis] - 0.5
        error = (found - np.arange(size))[size // 2 :]  # in pixels of the result, where a wrong scale shows most
        assert np.median(np.abs(error)) < 0.05
        assert abs(error.mean()) < 0.01
