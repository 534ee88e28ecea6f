"""A grader draws, moves and removes outlines, and gets the numbers of those outlines."""

import numpy as np
import pytest

import retinaseg
from model_store.imaging.cdr import extent
from tests.support.pictures import DISC, FOVEA, dice, ellipse, fundus, jpeg, mask_of, opened
from tests.support.viewer.actions import rows_of
from tests.support.viewer.canned import as_text, files_of, without_disc

X, Y, _ = DISC
SHAPE = fundus().shape[:2]


def corrected_mask(tab):
    return opened(tab.archive("corrections")["masks/eye.png"])


def test_a_disc_and_a_cup_are_drawn_where_the_model_found_none(tab, canned, reply):
    canned.answers["/analyse"] = without_disc(reply)
    tab.add(["eye.jpg"])
    assert tab.text("#cdr") == "No disc"
    tab.click("#correct")
    tab.drag(tab.on_screen((X, Y - 50), (X, Y), (X, Y + 50)))  # A drag across gives a circle.
    tab.wait_for("#how", "across the cup")
    turn = np.linspace(0, 1.9 * np.pi, 24)
    tab.drag(tab.on_screen(*zip(X + 20 * np.cos(turn), Y - 30 * np.sin(turn), strict=True)))  # A trace keeps its shape.
    assert tab.cdr() == pytest.approx(0.6, abs=0.025)
    assert tab.text("#model-cdr") == "The model found no disc."

    mask, row = corrected_mask(tab), tab.rows()["eye.jpg"]
    assert dice(mask < 255, ellipse(SHAPE, (X, Y), (50, 50))) > 0.97
    assert dice(mask == 0, ellipse(SHAPE, (X, Y), (20, 30))) > 0.95
    assert float(row["cdr_vertical"]) == retinaseg.measure(disc=mask < 255, cup=mask == 0).cdr.vertical
    assert (row["error"], row["disc_cup_model"], row["cdr_low"]) == ("", "", "")
    assert "corrected" in row["warnings"]
    assert "disc_not_found" not in row["warnings"]
    assert float(row["disc_fovea_distance_px"]) == pytest.approx(np.hypot(FOVEA[0] - X, FOVEA[1] - Y), abs=15)
    assert float(row["ring_near_density"] or row["superior_density"]) > 0


@pytest.mark.parametrize("path", ["PALM/train/images/P0122.jpg", "PALM/test/images/P0206.jpg"])
def test_a_grader_finishes_a_myopic_eye_whose_disc_is_hard_to_find(data, tab, canned, path):
    labels = opened((data / path.replace("images", "masks")).with_suffix(".png").read_bytes())
    box = extent(labels != labels[0, 0])
    x, y, radius = box.x + box.width / 2, box.y + box.height / 2, box.height / 2
    canned.answers["/analyse"] = None
    tab.add({"eye.jpg": (data / path).read_bytes()})
    tab.click("#correct")
    for kind, reach in (("disc", radius), ("cup", radius / 2)):
        if tab.has(f"#{kind}-draw[aria-pressed=false]"):
            tab.click(f"#{kind}-draw")
        if kind == "disc":
            tab.click("#zoom-fit")
        tab.drag(tab.on_screen((x, y - reach), (x, y), (x, y + reach)))
    assert tab.cdr() == pytest.approx(0.5, abs=0.03)
    row = tab.rows()["eye.jpg"]
    assert row["error"] == ""
    assert float(row["cdr_vertical"]) == pytest.approx(0.5, abs=0.03)


def test_a_graders_rim_in_a_stretched_picture_is_measured_with_the_photograph(chromium, canned, reply):
    canned.answers["/analyse"] = reply | {"picture": {"kind": "colour", "stretch": 1.3}}
    chromium.add(["eye.jpg"])
    chromium.click("#correct")
    chromium.click("#cup-larger")
    assert chromium.cdr() > reply["disc_cup"]["cdr"]["vertical"]
    assert not canned.asked("/measure")
    assert set(files_of(canned.asked("/remeasure")[0])) == {"file", "disc", "cup"}


def test_a_moved_disc_has_its_own_vessel_measures(tab, canned, reply):
    tab.add(["eye.jpg"])
    before = tab.rows()["eye.jpg"]
    tab.click("#correct")
    tab.click("#cup-move")
    tab.press("ArrowUp")
    tab.settle()
    assert not canned.asked("/remeasure")  # The vessel measures don't depend on the cup.

    tab.click("#disc-move")
    tab.drag(tab.on_screen((X, Y), (X + 10, Y), (X + 20, Y)))
    tab.settle()
    mask, row = corrected_mask(tab), tab.rows()["eye.jpg"]
    assert dice(mask < 255, np.roll(mask_of(reply["disc_cup"]["disc_mask"]), 20, 1)) > 0.99
    assert dice(mask == 0, np.roll(mask_of(reply["disc_cup"]["cup_mask"]), -1, 0) & (mask < 255)) == 1
    distance = float(row["disc_fovea_distance_px"])
    assert distance == pytest.approx(float(before["disc_fovea_distance_px"]) - 20, abs=4)
    assert tab.text("#number-disc_fovea_distance_px") == f"{distance:.1f} px"
    assert row["crve_px"] != before["crve_px"]
    assert float(row["disc_diameter_px"]) == pytest.approx(float(before["disc_diameter_px"]), abs=0.1)
    assert tab.text("#number-crve_px") == f"{float(row['crve_px']):.1f} px"

    tab.click("#reset")
    assert tab.rows()["eye.jpg"] == before


def test_a_false_cup_and_a_false_disc_are_removed(tab, reply):
    tab.add(["eye.jpg"])
    tab.click("#correct")
    tab.click("#cup-remove")
    tab.settle()
    row = tab.rows()["eye.jpg"]
    assert (row["cdr_vertical"], row["warnings"]) == ("", "corrected no_cup")
    assert int(row["disc_area"]) == reply["disc_cup"]["disc"]["area"]

    tab.click("#disc-remove")
    tab.wait_for("#status", "No disc, corrected")
    files = tab.archive("results")
    (row,) = rows_of(files["results.csv"])
    assert (row["error"], row["disc_mask"], row["crve_px"], row["disc_fovea_angle"]) == ("disc_not_found", "", "", "")
    assert "masks/eye.jpg.model-disc.png" in files
    assert float(row["vessel_density"]) > 0
    assert (corrected_mask(tab) == 255).all()


def test_a_press_takes_the_nearest_handle_on_a_phone(tab, canned, reply):
    """With a thin rim the cup's handles lie over the disc's."""
    model, disc = reply["disc_cup"], mask_of(reply["disc_cup"]["disc_mask"])
    cup = disc & np.roll(disc, 4, 0) & np.roll(disc, -4, 0)
    canned.answers["/analyse"] = reply | {"disc_cup": model | {"cup_mask": as_text(cup), "cup": model["disc"]}}
    canned.answers["/remeasure"] = {"warnings": []}
    tab.open(canned.url, width=360)
    tab.add(["eye.jpg"])
    tab.click("#correct")
    tab.on_screen()
    x, y = tab.middle("[aria-label='disc handle, top']")
    assert tab.run("([x, y]) => document.elementFromPoint(x, y).ariaLabel", [x, y]) == "cup handle, top"
    tab.drag([(x, y), (x, y - 20)], touch=True)
    tab.settle()
    mask = corrected_mask(tab)
    assert np.array_equal(mask == 0, cup)
    assert np.nonzero(mask < 255)[0].min() < model["disc"]["y"] - 5
    assert tab.run("() => document.documentElement.scrollWidth") <= 360


def test_a_graders_numbers_outlive_a_result_without_a_disc(tab, canned, reply):
    tab.add(["eye.jpg"])
    tab.click("#correct")
    tab.click("#cup-larger")
    cdr, before = tab.cdr(), tab.rows()["eye.jpg"]
    canned.answers["/analyse"] = without_disc(reply)
    tab.click("#again")
    tab.wait_for("#model-cdr", "no disc")
    tab.settle()
    tab.reload()
    assert tab.cdr() == cdr
    row = tab.rows()["eye.jpg"]
    kept = [name for name in before if name.startswith(("cdr_", "rim_", "cup_", "eye", "error"))]
    assert {name: row[name] for name in kept} == {name: before[name] for name in kept}
    assert row["crve_px"]
    assert tab.archive("corrections")["images/eye.jpg"] == jpeg()


def test_another_cup_style_leaves_accepted_outlines_accepted(tab, canned, reply):
    model = reply["disc_cup"]
    tab.add(["eye.jpg"])
    tab.click("#accept", count=2)  # The second click must not take the first back.
    canned.answers["/analyse"] = None
    tab.choose("[name=cup_style]", "wide")
    tab.wait_for("#model-cdr", "The model's own")
    assert tab.cdr() == pytest.approx(model["cdr"]["vertical"], abs=0.0051)
    assert tab.text("#verdict") == "accepted"
    assert [request.query.get("cup_style") for request in canned.asked("/analyse")] == [None, "wide"]

    files = tab.archive("results")
    (row,), (review,) = rows_of(files["results.csv"]), rows_of(files["corrections.csv"])
    assert (row["warnings"], row["cup_style"], review["review"]) == ("accepted_earlier", model["cup_style"], "accepted")
    assert float(row["cdr_vertical"]) == model["cdr"]["vertical"] < float(review["model_cdr_vertical"])
    assert np.array_equal(opened(files[row["cup_mask"]]) > 0, mask_of(model["cup_mask"]))


def test_a_cup_that_fills_the_disc_obeys_no_rule(tab):
    tab.add(["eye.jpg"])
    tab.click("#correct")
    tab.click("#cup-draw")
    tab.drag(tab.on_screen((X, Y - 65), (X, Y), (X, Y + 65)))
    assert tab.cdr() == 1
    assert [tab.text(f"#number-rim_{rule}") for rule in ("isnt", "ist", "is")] == ["no"] * 3
