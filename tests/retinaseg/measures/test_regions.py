"""Regions and landmarks, through a user's own masks."""

import numpy as np
import pytest

import retinaseg
from retinaseg.catalogue.vessels import REGIONS

Y, X = np.mgrid[:1000, :1400] + 0.5
FOVEA = (500, 500)  # 470 pixels from the disc, so a millimetre is taken as 100
DISC, FIELD = np.hypot(X - 970, Y - 500) < 75, np.ones(X.shape, bool)
STRIPES = (X + Y) % 40 < 8


def regions(vessel, **more):
    return retinaseg.measure(
        **{"vessel": vessel, "disc": DISC, "field": FIELD, "fovea": FOVEA} | more
    ).measurements.regions


def test_even_stripes_measure_alike_in_every_region():
    found = regions(STRIPES)
    for name in REGIONS:
        tree = getattr(found, name)
        assert (tree.density, tree.mean_calibre.px) == pytest.approx((0.2, 8 / np.sqrt(2)), rel=0.1), name
        assert tree.length_density.per_px == pytest.approx(np.sqrt(2) / 40, rel=0.12), name
    assert found.scale_assumed


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ((500, 480), {"etdrs_centre", "superior"}),
        ((520, 400), {"etdrs_inner_superior", "superior"}),
        ((280, 540), {"etdrs_outer_temporal", "inferior"}),
        ((720, 540), {"etdrs_outer_nasal", "inferior", "ring_wide"}),
        ((970, 690), {"inferior", "ring_near", "ring_wide"}),
    ],
)
def test_a_spot_lies_in_its_regions_in_either_eye(place, expected, mirror):
    spot, disc = (mask[:, ::mirror] for mask in (np.hypot(X - place[0], Y - place[1]) < 6, DISC))
    found = regions(spot, disc=disc, fovea=(700 - 200 * mirror, 500))
    assert {name for name in REGIONS if getattr(found, name).density} == expected


def test_a_pixel_size_sets_the_grid():
    spot = np.hypot(X - 500, Y - 400) < 6
    found = regions(spot, pixel_size_um=20)
    assert found.scale_assumed is False
    assert found.etdrs_outer_superior.density > found.etdrs_inner_superior.density == 0


def test_a_region_that_is_under_80_percent_in_view_is_null():
    found = regions(STRIPES, field=X < 1160)  # 90% of the near ring, and 75% of the wide one
    assert found.ring_wide is None
    assert found.ring_near.density == pytest.approx(0.2, abs=0.01)
    found = regions(STRIPES, field=Y > 330)
    assert found.superior is found.etdrs_outer_superior is None
    assert found.inferior
    assert found.etdrs_inner_superior


def test_without_a_fovea_there_are_only_the_rings():
    found = regions(STRIPES, fovea=None)
    assert [name for name, tree in found if tree is not None] == ["ring_near", "ring_wide"]


@pytest.mark.parametrize("x", [570, 1370])
def test_the_line_to_the_fovea_needs_only_a_disc(x):
    row = retinaseg.measure(disc=DISC, fovea=(x, 800), pixel_size_um=10).row()
    distances = [row[f"disc_fovea_distance_{unit}"] for unit in ("px", "disc_diameters", "um")]
    assert (*distances, row["disc_fovea_angle"]) == pytest.approx((500, 500 / 150, 5000, 36.87), rel=0.002)
    with pytest.raises(retinaseg.Refusal, match="lies on the disc"):
        retinaseg.measure(disc=DISC, fovea=(970, 500))
