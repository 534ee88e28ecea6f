"""Curvature, inflections and angles, on drawn vessels."""

import numpy as np
import pytest

from tests.support.vessels import DISC, X, Y, bar, measured

PHASE = 2 * np.pi * X / 200
WAVE = (np.abs(Y - 25 * np.sin(PHASE)) < 3 * np.hypot(1, np.pi / 4 * np.cos(PHASE))) & (np.abs(X) < 450)
WAVE_LENGTH = 900 * np.hypot(1, np.pi / 4 * np.cos(np.linspace(0, np.pi, 1000))).mean()


@pytest.mark.parametrize("radius", [60, 200])
def test_a_circles_curvature_is_one_over_its_radius(radius):
    found = measured((np.abs(np.hypot(X, Y) - radius) < 3) & (Y > 0), disc=DISC, scale=2).vessels
    assert found.curvature.per_px == pytest.approx(1 / (2 * radius), rel=0.1)
    assert found.curvature.per_disc_diameter == pytest.approx(160 / radius, rel=0.1)
    assert found.inflections.per_px == 0


@pytest.mark.parametrize("degrees", [0, 3, 22.5, 45])
def test_a_straight_vessel_hardly_turns(degrees):
    found = measured(bar(degrees, 6)).vessels
    assert found.curvature.per_px < 1 / 300
    assert found.inflections.per_px == 0


@pytest.mark.parametrize("crossings", [[], [-330, -115, 20, 260]])
def test_a_wave_is_followed_through_crossings(crossings):
    veins = np.any([X != X, *(bar(90, 10, origin=(x, 0)) for x in crossings)], 0)
    found = measured(WAVE | veins, WAVE & ~veins).arteries
    assert found.inflections.per_px * WAVE_LENGTH == pytest.approx(8, abs=1.2)
    assert found.curvature.per_px * WAVE_LENGTH == pytest.approx(9 * 2 * np.arctan(np.pi / 4), rel=0.1)


@pytest.mark.parametrize(("left", "right"), [(20, 20), (40, 35), (0, 60), (10, 95), (65, 65)])
def test_the_angle_between_two_branches(left, right):
    fork = (200, 0)
    found = measured(bar(0, 10, 90, 203) | bar(-left, 8, 0, 150, fork) | bar(right, 6, 0, 150, fork), disc=DISC)
    assert (found.bifurcations, found.bifurcation_angle) == (1, pytest.approx(left + right, abs=5))


@pytest.mark.parametrize("degrees", [25, 50, 90])
def test_a_crossing_is_no_bifurcation_and_no_bend(degrees):
    found = measured(bar(10, 8) | bar(10 + degrees, 6))
    assert (found.bifurcations, found.bifurcation_angle) == (0, None)
    assert found.vessels.curvature.per_px < 1 / 300


def test_an_artery_that_ends_on_a_vein_is_no_bifurcation():
    artery = bar(60, 6, 0)
    assert measured(artery | bar(0, 10), artery).bifurcations == 0


@pytest.mark.parametrize("temple", [10, 170])
def test_the_arcades_are_the_widest_temporal_vessels(temple):
    widths = {55: 12, -65: 11, 25: 5, -30: 6, 140: 14}
    vessels = np.any([bar(temple + turn, width, 60) for turn, width in widths.items()], 0)
    fovea = DISC.x + 400 * np.cos(np.radians(temple)), DISC.y + 400 * np.sin(np.radians(temple))
    assert measured(vessels, disc=DISC, fovea=fovea).arcade_angle == pytest.approx(120, abs=1)
    assert measured(bar(temple + 55, 12, 60), disc=DISC, fovea=fovea).arcade_angle is None


@pytest.mark.parametrize("turns", [1, 2, 4])
def test_the_tortuosity_density_of_circular_arcs_to_alternate_sides(turns):
    radius, half = 120, np.radians(60)
    chord, arc = 2 * radius * np.sin(half), 2 * radius * half
    turn, within = np.divmod(X + 420, chord)
    centre = (-1) ** turn * radius * np.cos(half)
    on_arc = (np.abs(np.hypot(within - chord / 2, Y - centre) - radius) < 3) & ((Y - centre) * centre < 0)
    found = measured(on_arc & (turn >= 0) & (turn < turns)).vessels.tortuosity_density
    assert found.per_px == pytest.approx((turns - 1) / turns * turns * (arc / chord - 1) / (turns * arc), rel=0.12)


def test_arteries_and_veins_each_have_their_own_branching():
    def tree(y, count, degrees):
        twigs = [bar(degrees, 5, 0, 120, (150 * k - 300, y)) for k in range(count)]
        return bar(0, 9, origin=(0, y)) | np.any(twigs, 0)

    artery = tree(-200, 4, 50)
    found = measured(artery | tree(100, 2, 75) | bar(90, 9, origin=(350, 0)) & (Y < 0), artery)  # a vein crosses
    assert (found.arteries.branch_points, found.arteries.bifurcations) == (4, 4)
    assert (found.veins.branch_points, found.veins.bifurcations) == (2, 2)
    assert (found.arteries.bifurcation_angle, found.veins.bifurcation_angle) == pytest.approx((50, 75), abs=4)
