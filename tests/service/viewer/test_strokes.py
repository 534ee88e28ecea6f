"""An edit gives the outline that the grader meant, or changes nothing and says why."""

import numpy as np
import pytest

import retinaseg
from tests.support.pictures import DISC, dice, ellipse, fundus, mask_of, opened
from tests.support.viewer.canned import without_disc

X, Y, _ = DISC
SHAPE = fundus().shape[:2]


def arc(start, end, radii=(23, 23), drift=0.0):
    """An unsteady trace, in degrees clockwise from the top. Its radius grows by the share `drift` along the way."""
    angles = np.radians(np.linspace(start, end, 2 + abs(end - start) // 15))
    size = 1 + np.linspace(-drift / 2, drift / 2, len(angles)) + 0.015 * np.sin(7 * angles)
    return list(zip(X + size * radii[0] * np.sin(angles), Y - size * radii[1] * np.cos(angles), strict=True))


def saved_mask(tab):
    return opened(tab.archive("corrections")["masks/eye.png"])


def shows_cup(tab):
    """Only the cup's outline and handles are green."""
    red, green, _ = opened(tab.page.locator("#stage").screenshot())[..., :3].transpose(2, 0, 1)
    return np.count_nonzero((red < 90) & (green > 200)) > 50


def draw_cup(tab, points):
    if tab.has("#cup-draw[aria-pressed=false]"):
        tab.click("#cup-draw")
    tab.drag(tab.on_screen(*points))


@pytest.fixture
def correcting(chromium, canned):
    """The sample, ready to be corrected."""
    chromium.add(["eye.jpg"])
    chromium.click("#correct")
    return chromium


def test_a_trace_keeps_its_shape_if_it_overshoots_stops_short_or_is_narrow(correcting, reply):
    traces = {
        "overshoots": ((23, 23), arc(0, 420, drift=0.08)),
        "goes round twice, backwards": ((20, 26), arc(700, 0, (20, 26))),
        "leaves out the top quarter": ((23, 23), arc(45, 315)),
        "leaves out a side of an oval": ((15, 28), arc(135, 405, (15, 28))),
        "is narrow": ((7, 30), arc(0, 360, (7, 30))),
    }
    for name, (radii, points) in traces.items():
        draw_cup(correcting, points)
        assert correcting.cdr() == pytest.approx(2 * radii[1] / reply["disc_cup"]["disc"]["height"], abs=0.03), name
        assert dice(saved_mask(correcting) == 0, ellipse(SHAPE, (X, Y), radii)) > 0.92, name


def test_a_stroke_that_is_no_outline_changes_nothing_and_says_so(correcting):
    turn = np.linspace(0, 2 * np.pi, 24)
    strokes = {
        "neither around": [
            arc(0, 180),
            list(zip(X + 12 * np.sin(2 * turn), Y + 25 * np.sin(turn), strict=True)),  # a figure of eight
            [(X, Y - 20), (X, Y + 20), (X, Y - 15)],
        ],
        "too small": [[(X, Y), (X, Y + 3)]],
        "inside its disc": [[(X + 62, Y - 10), (X + 62, Y + 10)]],
    }
    for words, all_points in strokes.items():
        for points in all_points:
            draw_cup(correcting, points)
            assert words in correcting.text("#how")
            assert not correcting.has("#verdict")
            correcting.press("Escape")
            assert "Nothing was drawn" not in correcting.text("#how")


def test_enter_places_a_circle_and_a_double_click_places_one(tab, canned, reply):
    canned.answers["/analyse"] = without_disc(reply)
    tab.add(["eye.jpg"])
    tab.click("#correct")
    tab.click("#zoom-in")
    tab.press("Enter")
    tab.wait_for("#how", "across the cup")
    assert tab.has("#drawing [data-layer=disc]")

    tab.click("#reset")
    tab.click("#disc-draw")
    tab.click("#stage", count=2)
    tab.wait_for("#how", "across the cup")
    assert not tab.has("#drawing [data-layer=cup]")
    assert np.unique(saved_mask(tab)).tolist() == [128, 255]


def test_a_handle_stops_before_its_outline_crosses_itself(correcting):
    x, y = correcting.middle("[aria-label='cup handle, top']")
    _, bottom = correcting.middle("[aria-label='cup handle, bottom']")
    correcting.drag([(x, y + share * (bottom - y)) for share in np.linspace(0, 1.6, 9)])
    assert "can't cross itself" in correcting.text("#how")
    assert correcting.middle("[aria-label='cup handle, top']")[1] < bottom + 20
    cup = saved_mask(correcting) == 0
    height = np.ptp(np.nonzero(cup)[0]) + 1
    disc_height = np.ptp(np.nonzero(saved_mask(correcting) < 255)[0]) + 1
    assert correcting.cdr() == pytest.approx(height / disc_height, abs=0.0051)


def test_a_cup_that_the_disc_cuts_in_two_is_saved_as_it_is_measured(correcting):
    x, y = correcting.middle("[aria-label='disc handle, right']")
    ((goal, _),) = correcting.on_screen((X - 35, Y))
    correcting.drag([(x, y), (goal, y)])
    cdr, mask = correcting.cdr(), saved_mask(correcting)
    measured = retinaseg.measure(disc=mask < 255, cup=mask == 0)
    assert measured.cup.area == np.count_nonzero(mask == 0)
    assert cdr == pytest.approx(measured.cdr.vertical, abs=0.0051)


def test_nothing_is_edited_while_its_layer_is_hidden(correcting):
    for button in ("#cup-draw", "#cup-move", "#cup-larger", "#undo"):
        correcting.click("#switches [name=cup]")
        assert not shows_cup(correcting)
        correcting.click(button)
        assert shows_cup(correcting)

    correcting.click("#cup-draw")
    correcting.click("#switches [name=cup]")
    correcting.drag(correcting.on_screen((X, Y - 20), (X, Y + 20)))
    assert not correcting.has("#verdict")


def test_moving_the_disc_offers_to_move_its_cup(correcting, reply):
    correcting.click("#disc-move")
    assert not correcting.has("#cup-along")
    correcting.drag(correcting.on_screen((X, Y), (X + 20, Y)))
    correcting.press("ArrowUp")
    correcting.click("#cup-along")
    assert not correcting.has("#cup-along")
    cup = np.roll(mask_of(reply["disc_cup"]["cup_mask"]), (-1, 20), (0, 1))
    assert dice(saved_mask(correcting) == 0, cup) > 0.98
