"""Each measure on shapes whose value is known."""

import numpy as np
import pytest

from model_store.imaging.geometry import Circle
from retinaseg.measures.calibre.knudtson import ARTERY, VEIN, equivalent
from retinaseg.measures.coverage import fractal_dimension, vessel_distances
from retinaseg.measures.maps import SIZE
from retinaseg.measures.rim import measure_rim
from retinaseg.measures.vessels import gaps, measure_vessels
from tests.support.pictures import ellipse
from tests.support.vessels import DISC, X, Y, bar, drawn_maps, measured, spokes


@pytest.mark.parametrize("degrees", [0, 22.5, 45, 80])
@pytest.mark.parametrize("width", [3, 6, 14])
def test_a_straight_vessel_at_any_angle(degrees, width):
    mask = bar(degrees, width)
    found = measured(mask)
    assert found.vessels.mean_calibre.px == pytest.approx(mask.sum() / 800, rel=0.02)
    assert found.vessels.length_density.per_px == pytest.approx(800 / 1e6, rel=0.025)
    assert found.vessels.tortuosity == pytest.approx(1, abs=0.003)
    assert (found.branch_points, found.fractal_dimension) == (0, pytest.approx(1, abs=0.07))


def test_a_half_circle_has_a_tortuosity_of_half_pi():
    arc = (np.abs(np.hypot(X, Y) - 200) < 2.5) & (Y > 0)
    assert measured(arc).vessels.tortuosity == pytest.approx(np.pi / 2, rel=0.01)


def test_branches_count_and_bumps_do_not():
    branches = [bar(60 * (-1) ** k, 5, 0, 150, (100 * k - 200, 0)) for k in range(5)]
    assert measured(bar(0, 9) | np.any(branches, 0) | bar(90, 3, 0, 8, (300, 0))).branch_points == 5


def test_faint_pixels_add_length_but_no_area_and_only_where_they_touch_a_vessel():
    sure, apart = bar(0, 6, -400, 0), bar(0, 6, origin=(0, 200))
    found = measured(sure, faint=bar(0, 8) | apart).vessels
    assert found.length_density.per_px == pytest.approx(800 / 1e6, rel=0.025)
    assert (found.density, found.mean_calibre.px) == (sure.sum() / 1e6, pytest.approx(3, rel=0.03))


def test_the_fractal_dimension_of_sierpinskis_triangle():
    rows, columns = np.mgrid[:SIZE, :SIZE]
    assert fractal_dimension(np.argwhere((rows & columns) == 0)) == pytest.approx(np.log2(3), abs=0.001)


def test_knudtsons_formula():
    assert (equivalent([1] * 6, ARTERY), equivalent([1] * 6, VEIN)) == pytest.approx((1.748, 2.138), abs=0.001)
    low, middle, high = sorted(0.88 * np.hypot(*pair) for pair in ((1, 6), (2, 5), (3, 4)))
    assert equivalent([3, 1, 6, 2, 5, 4], ARTERY) == pytest.approx(0.88 * np.hypot(0.88 * np.hypot(low, high), middle))


def test_the_six_widest_in_the_ring_in_every_unit():
    arteries, veins = spokes(7, [8] * 6 + [4]), spokes(32, [12] * 6)
    found = measured(arteries | veins, arteries, DISC, scale=2, pixel_size_um=5)
    crae = found.crae.value
    assert (found.crae.count, found.crae.widths_px) == (7, pytest.approx([16] * 6, rel=0.03))
    assert (crae.px, crae.disc_diameters, crae.um) == pytest.approx(np.array([1, 1 / 320, 5]) * 1.748 * 16, rel=0.02)
    assert found.avr == pytest.approx(1.748 * 8 / (2.138 * 12), rel=0.02)
    assert found.veins.mean_calibre.px == pytest.approx(24, rel=0.02)
    assert found.veins.length_density.per_disc_diameter == pytest.approx(6 * 310 / 1e6 * 160, rel=0.05)
    assert gaps(found) == []


@pytest.mark.parametrize(("fork", "widths"), [(230, [10]), (170, [6, 6])])
def test_a_trunk_or_its_branches_count_never_both(fork, widths):
    tree = bar(0, 10, 90, fork) | bar(33, 6, 0, 150, (fork, 0)) | bar(-33, 6, 0, 150, (fork, 0))
    found = measured(tree, tree, DISC)
    assert found.crae.widths_px == pytest.approx(widths, rel=0.08)
    assert found.crae.value is found.avr is None
    assert f"Found: {len(widths)}" in next(gap.message for gap in gaps(found) if gap.code == "too_few_arteries")


@pytest.mark.parametrize(("count", "share"), [(3, None), (4, 1.549 / 1.748), (5, 1.629 / 1.748), (6, 1)])
def test_four_or_five_vessels_give_a_value_and_their_count(count, share):
    arteries = spokes(7, [8] * count)
    found = measured(arteries, arteries, DISC)
    assert found.crae.count == count
    assert ("too_few_arteries" in {gap.code for gap in gaps(found)}) == (count < 4)
    assert (found.crae.value and found.crae.value.px) == (share and pytest.approx(share * 1.748 * 8, rel=0.02))


def test_gaps_on_a_few_circles_leaves_the_median():
    arteries, distance = spokes(7, [8] * 6), np.hypot(X, Y)
    broken = arteries & ~(bar(7, 20, 228, 400) | (bar(57, 20) & (distance < 164)))
    assert measured(broken, broken, DISC).crae.value.px == pytest.approx(1.748 * 8, rel=0.02)


def test_an_artery_and_a_vein_that_touch_count_apart():
    artery, vein = (bar(0, width, 90, origin=(0, offset)) for width, offset in ((8, -4), (12, 6)))
    found = measured(artery | vein, artery, DISC)
    assert found.crae.widths_px + found.crve.widths_px == pytest.approx([8, 12], rel=0.06)


def cut_at(edge, **more):
    arteries = spokes(7, [8] * 6)
    return drawn_maps(arteries & (edge > X), arteries, DISC, field=edge > X, **more)


def test_a_ring_that_is_mostly_in_view_is_measured_and_not_scaled_up():
    found = measure_vessels(cut_at(140))  # the ring's middle circle has a radius of 200
    assert found.crae.in_view == pytest.approx(1 - np.arccos(140 / 200) / np.pi, abs=0.005)
    assert found.crae.value.px == pytest.approx(equivalent(found.crae.widths_px, ARTERY), rel=1e-4)
    assert found.crae.value.px == pytest.approx(1.748 * 8, rel=0.02)
    assert found.crae_wide.value is None
    assert "ring_out_of_view" not in {gap.code for gap in gaps(found)}


def test_a_ring_that_is_under_70_percent_in_view_is_withheld_with_its_reason():
    found = measure_vessels(cut_at(100))
    kept = measure_vessels(cut_at(100), keep_doubtful=True)
    assert found.crae.count >= 4
    assert found.crae.value is None
    assert kept.crae.value.px == pytest.approx(1.748 * 8, rel=0.1)
    assert "ring_out_of_view" in {gap.code for gap in gaps(found)}
    assert "too_few_arteries" not in {gap.code for gap in gaps(found)}
    assert gaps(kept) == gaps(found)


def test_the_temporal_forms_take_the_widest_on_the_foveas_side_and_need_no_nasal_retina():
    nasal = bar(10, 14, 90, 400) | bar(-50, 14, 90, 400)
    arteries = nasal | bar(120, 9, 90, 400) | bar(240, 8, 90, 400) | bar(180, 4, 90, 400)
    veins = bar(140, 12, 90, 400) | bar(220, 12, 90, 400)
    fovea = DISC.x - 400, DISC.y
    whole = measured(arteries | veins, arteries, DISC, fovea=fovea)
    cut = measured((arteries | veins) & (X < 30), arteries, DISC, fovea=fovea, field=X < 30)
    assert cut.avr is None
    for found in (whole, cut):
        assert found.crae_temporal.widths_px == pytest.approx([9, 8], rel=0.05)
        assert found.avr_temporal == pytest.approx(ARTERY * np.hypot(9, 8) / (VEIN * np.hypot(12, 12)), rel=0.03)
    assert measured(arteries | veins, arteries, DISC).crae_temporal is None


def test_noise_is_measured_without_a_fault():
    noise = np.random.default_rng(0).random((SIZE, SIZE)) < 0.55
    found = measured(noise & (np.hypot(X, Y) < 250), noise[::-1], DISC, fovea=(150, 540))
    assert found.regions.ring_near.density == pytest.approx(0.55, abs=0.02)


def test_no_vessels_give_nulls_with_reasons():
    found = measured(np.zeros((SIZE, SIZE), bool))
    assert found.vessels.mean_calibre is found.vessels.tortuosity is found.fractal_dimension is None
    assert {gap.code for gap in gaps(found)} == {"too_few_vessels"}


def rim(shift, eye, axes=(100, 100)):
    shape = (420, 420)
    return measure_rim(ellipse(shape, (210, 210), (200, 200)), ellipse(shape, np.add(210.0, shift), axes), eye, 4)


def test_an_even_rim():
    found = rim((0, 0), "right")
    assert found.profile_px == pytest.approx([100] * 72, abs=1.5)
    assert (found.nasal.disc_diameters, found.nasal.um) == pytest.approx((0.25, 400), rel=0.01)


def test_temporal_is_left_in_a_right_eye():
    right, left, unknown = (rim((-40, -10), eye, (110, 80)) for eye in ("right", "left", None))
    assert right.temporal.px < right.nasal.px == left.temporal.px
    assert right.inferior.px > right.superior.px
    assert (right.isnt, right.ist, right.is_rule, left.ist) == (False, True, True, False)
    assert unknown.nasal is unknown.temporal is unknown.isnt is unknown.ist is None
    assert unknown.is_rule
    assert rim((-10, -8), "right", (130, 80)).isnt
    assert not rim((0, 20), "right").is_rule


def test_the_narrowest_rim():
    found = rim((0, 60), "left")
    assert (found.narrowest_ratio, found.narrowest_angle) == (pytest.approx(0.1, abs=0.004), pytest.approx(180, abs=12))
    assert rim((100, 0), "left", (100, 60)).narrowest_ratio == pytest.approx(0, abs=0.004)
    assert max(rim((120, 0), "left", (30, 30)).profile_px) == pytest.approx(200, abs=2)


def test_arteries_and_veins_each_have_their_own_fractal_dimension():
    mesh = ((X % 32 < 4) | (Y % 32 < 4)) & (np.abs(X) < 450) & (Y > -400) & (Y < 100)
    line = bar(0, 6, origin=(0, 300))
    found = measured(mesh | line, mesh)
    assert found.arteries.fractal_dimension == pytest.approx(measured(mesh).fractal_dimension)
    assert 1.4 < found.arteries.fractal_dimension < 2
    assert found.veins.fractal_dimension == pytest.approx(1, abs=0.07)


def test_sparsity_is_a_quarter_of_the_gap_between_parallel_vessels():
    stripes = np.isin(np.arange(SIZE) % 64, (0, 1, 62, 63)) & (Y == Y)
    found = measured(stripes, disc=DISC, scale=2).sparsity
    expected = 2 * sum(range(1, 31)) / 64
    assert (found.px, found.disc_diameters) == pytest.approx((2 * expected, expected / 160), rel=0.02)


def test_sparsity_leaves_out_the_foveas_surround_and_what_is_not_retina():
    field = X < 300
    vessel = field & (np.hypot(X + 420, Y) > 68) & (X % 8 < 7)
    assert measured(vessel, disc=DISC, field=field).sparsity.px > 0.4
    assert measured(vessel, disc=DISC, field=field, fovea=(DISC.x - 420, DISC.y)).sparsity.px < 0.15


def test_sparsity_leaves_out_the_disc_and_a_bare_rim_of_the_field():
    distance = np.hypot(X, Y)
    mesh = X % 8 < 2
    everywhere = measured(mesh & (distance < 500), disc=DISC, field=distance < 500).sparsity.px
    bare_disc = measured(mesh & (distance > 78) & (distance < 500), disc=DISC, field=distance < 500)
    assert bare_disc.sparsity.px == pytest.approx(everywhere, rel=0.01)

    _, averaged = vessel_distances(drawn_maps(mesh & (distance < 400), field=distance < 500))
    assert averaged[distance < 440].all()
    assert not averaged[distance > 460].any()


def test_the_wide_ring_measures_further_out():
    def tapering(first, width):
        return spokes(first, [width] * 6) & (np.hypot(X, Y) < 214) | spokes(first, [width / 2] * 6)

    arteries = tapering(7, 12)
    found = measured(arteries | tapering(32, 16), arteries, DISC)
    assert found.crae.value.px > 1.5 * found.crae_wide.value.px
    assert (found.crae_wide.value.px, found.crve_wide.value.px) == pytest.approx((1.748 * 6, 2.138 * 8), rel=0.03)
    assert found.avr_wide == pytest.approx(1.748 * 6 / (2.138 * 8), rel=0.03)


def test_a_larger_square_at_the_same_scale_gives_the_same_measures():
    arteries = spokes(7, [8] * 6)
    small = measured(arteries, arteries, DISC)
    large = measured(*[np.pad(arteries, (256, 0))] * 2, Circle(DISC.x + 256, DISC.y + 256, DISC.diameter))
    assert (large.crae.value.px, large.vessels.tortuosity) == pytest.approx(
        (small.crae.value.px, small.vessels.tortuosity)
    )
