"""The disc's shape, areas in square millimetres and the axial length, through a user's own masks."""

import cv2
import numpy as np
import pytest

import retinaseg
from model_store.imaging.geometry import Circle
from tests.support.pictures import ellipse

Y, X = np.mgrid[:700, :1000] + 0.5


def oval(long, short, lean=0):
    """Centred on (700, 300). The upper end of the long axis leans `lean` degrees to the left."""
    cos, sin = np.cos(np.radians(lean)), np.sin(np.radians(lean))
    along, across = -(X - 700) * sin - (Y - 300) * cos, (X - 700) * cos - (Y - 300) * sin
    return np.hypot(2 * along / long, 2 * across / short) < 1


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize(("lean", "fovea_below"), [(0, 0), (25, 0), (-40, 0), (80, 0), (25, 10)])
def test_ovality_and_torsion_are_the_same_in_either_eye(lean, fovea_below, mirror):
    fovea = 500 - 200 * mirror, 300 + 400 * np.tan(np.radians(fovea_below))
    shape = retinaseg.measure(disc=oval(210, 150, lean)[:, ::mirror], fovea=fovea).disc_shape
    assert (shape.ovality, shape.torsion) == (pytest.approx(1.4, abs=0.005), pytest.approx(lean - fovea_below, abs=0.5))


def test_torsion_needs_a_fovea_and_an_oval_disc():
    assert retinaseg.measure(disc=oval(210, 150)).disc_shape.torsion is None
    shape = retinaseg.measure(disc=oval(184, 180, 30), fovea=(300, 300)).disc_shape
    assert (shape.ovality, shape.torsion) == (pytest.approx(1.02, abs=0.005), None)


def test_a_disc_that_is_one_pixel_high_has_a_shape():
    assert retinaseg.measure(disc=(Y == 10.5) & (np.abs(X - 50) < 10)).disc_shape.ovality == pytest.approx(20)


def row(**options):
    return retinaseg.measure(disc=oval(200, 200), cup=oval(100, 100), fovea=(300, 300), **options).row()


def test_areas_in_square_millimetres_need_a_plausible_pixel_size():
    areas = ["disc_area_mm2", "cup_area_mm2", "rim_area_mm2"]
    found = row(pixel_size_um=10)
    assert [found[name] for name in areas] == pytest.approx([np.pi, np.pi / 4, 3 * np.pi / 4], rel=0.003)
    assert found["rim_area"] == found["disc_area"] - found["cup_area"]
    assert {unknown[name] for unknown in (row(), row(pixel_size_um=0.01)) for name in areas} == {None}


@pytest.mark.parametrize(("axial_length", "factor"), [(24, 1), (28.436, 1.2), (21.782, 0.9)])
def test_the_axial_length_scales_micrometres_and_nothing_else(axial_length, factor):
    plain, corrected = row(pixel_size_um=10), row(pixel_size_um=10, axial_length_mm=axial_length)
    assert (plain.pop("axial_length_mm"), corrected.pop("axial_length_mm")) == (None, axial_length)
    for name, value in plain.items():
        power = 2 if name.endswith("_mm2") else int(name.endswith("_um") and name != "pixel_size_um")
        assert corrected[name] == (pytest.approx(value * factor**power, rel=1e-4) if power and value else value), name


def test_an_axial_length_that_is_useless_or_in_another_unit_is_pointed_out():
    assert "axial_length_unused" in row(axial_length_mm=26)["warnings"]
    with pytest.raises(retinaseg.Refusal, match="axial_length_mm"):
        row(pixel_size_um=10, axial_length_mm=2.4)


def test_a_rim_of_no_width_obeys_no_rule():
    rim = retinaseg.measure(disc=oval(200, 200), cup=oval(200, 200), eye="right").rim
    assert (rim.isnt, rim.ist, rim.is_rule, rim.area) == (False, False, False, 0)


@pytest.mark.parametrize("axes", [(4, 3), (45, 50), (400, 460)])
@pytest.mark.parametrize("centre", [(600, 500), (2, 500)], ids=["whole", "cut by the edge"])
def test_an_outline_is_a_short_closed_polygon_on_the_masks_edge(axes, centre):
    mask = ellipse((1000, 1200), centre, axes, 20)
    outline = retinaseg.measure(disc=mask).disc.outline
    assert outline[0] == outline[-1]
    assert len(outline) < 100
    moments = cv2.moments(np.array(outline, np.float32))
    circle = Circle.of(mask)
    assert moments["m00"] == pytest.approx(mask.sum(), abs=0.6 * circle.diameter + 0.01 * mask.sum() + 3)
    centroid = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    assert centroid == pytest.approx((circle.x, circle.y), abs=0.3 + circle.diameter / 1000)
    assert np.min(outline) >= 0
