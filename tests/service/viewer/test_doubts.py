"""The page says how far each number can be trusted, and never shows one that the server withheld."""

import numpy as np
import pytest

from tests.support.pictures import DISC, opened
from tests.support.viewer.actions import rows_of
from tests.support.viewer.canned import withholding

X, Y, _ = DISC
BLEACHED = "disc_unreadable", "The disc is bleached."
BLURRED = "poor_quality", "The photograph is blurred."


def test_the_kind_the_discs_grade_the_percentile_and_a_lopsided_interval(chromium, canned, reply):
    model = reply["disc_cup"] | {
        "cdr": reply["disc_cup"]["cdr"] | {"vertical": 0.41},
        "cdr_interval": {"low": 0.33, "high": 0.62, "level": 0.9},
        "cdr_percentile": 71.6,
        "disc_quality": {"score": 0.55, "grade": "usable", "reasons": ["unclear_outline"]},
    }
    canned.answers["/analyse"] = reply | {"picture": {"kind": "wide-field"}, "disc_cup": model}
    chromium.add(["eye.jpg"])
    findings = chromium.text("#findings")
    for words in ("0.41", "90% interval 0.33 to 0.62", "Percentile 71 ", "wide-field", "usable 0.55, unclear outline"):
        assert words in findings
    assert "Name a cup style" in findings
    chromium.choose("[name=cup_style]", "wide")
    chromium.settle()
    assert "Name a cup style" not in chromium.text("#findings")

    chromium.click("#correct")
    chromium.click("#cup-larger")
    chromium.settle()
    assert "interval" not in chromium.text(".headline")
    assert not chromium.has("#percentile")
    assert chromium.rows()["eye.jpg"]["cdr_percentile"] == ""


def test_withheld_numbers_have_their_reason_and_are_shown_as_doubtful_on_request(chromium, canned, reply):
    def answer(request):
        is_kept = "keep_doubtful" in request.query
        return withholding(withholding(reply, "disc_cup", *BLEACHED, is_kept), "vessel", *BLURRED, is_kept)

    canned.answers["/analyse"] = answer
    chromium.add(["eye.jpg"])
    assert (chromium.text("#cdr"), chromium.text("#list .cdr")) == ("Withheld", " CDR withheld")
    assert BLEACHED[1] in chromium.text("#cdr-withheld")
    assert BLURRED[1] in chromium.text("#vessels-withheld")
    assert not chromium.has("#number-cdr_area, #number-vessel_density, .rim")
    row = chromium.rows()["eye.jpg"]
    assert (row["cdr_vertical"], row["vessel_density"]) == ("", "")

    chromium.click("[name=keep_doubtful]")
    cdr = chromium.cdr()
    assert cdr == pytest.approx(reply["disc_cup"]["cdr"]["vertical"], abs=0.0051)
    assert chromium.has(".headline .doubtful")
    assert chromium.text("#list .cdr") == f" CDR {cdr:.2f}?"
    assert BLEACHED[1] in chromium.text("#findings")
    assert "doubtful: poor quality" in chromium.text("#measurements")
    row = chromium.rows()["eye.jpg"]
    assert row["cdr_vertical"]
    assert {BLEACHED[0], BLURRED[0]} <= set(row["warnings"].split())


def test_only_a_graders_own_cup_brings_withheld_ratios_back(tab, canned, reply):
    canned.answers["/analyse"] = withholding(withholding(reply, "disc_cup", *BLEACHED), "vessel", *BLURRED)
    tab.add(["eye.jpg"])
    tab.click("#accept")
    tab.click("#correct")
    tab.click("#disc-larger")
    tab.settle()
    assert tab.text("#cdr") == "Withheld"
    assert tab.rows()["eye.jpg"]["cdr_vertical"] == ""

    tab.click("#disc-draw")
    tab.drag(tab.on_screen((X, Y - 50), (X, Y), (X, Y + 50)))
    tab.wait_for("#how", "across the cup")
    tab.drag(tab.on_screen((X, Y - 35), (X, Y), (X, Y + 35)))
    assert tab.cdr() == pytest.approx(0.7, abs=0.025)
    assert tab.text("#model-cdr") == "The model's own is withheld."
    row = tab.rows()["eye.jpg"]
    assert float(row["cdr_vertical"]) == pytest.approx(0.7, abs=0.025)
    assert BLEACHED[0] not in row["warnings"]
    assert tab.has("#vessels-withheld")
    assert row["crve_px"] == ""


def test_a_graders_cdr_in_an_angiogram_is_not_denied_beside_it(chromium, canned, reply):
    canned.answers["/analyse"] = withholding(reply, "disc_cup", "not_a_photograph", "It gets no ratio.")
    canned.answers["/remeasure"] = reply["disc_cup"] | {"warnings": canned.answers["/analyse"]["warnings"]}
    chromium.add(["eye.jpg"])
    chromium.click("#correct")
    chromium.click("#cup-larger")
    assert chromium.cdr() > 0
    assert "The networks give this kind of picture no" in chromium.text("#findings")


def test_a_withheld_cup_is_not_saved_as_the_graders(chromium, canned, reply):
    def saved_levels():
        return np.unique(opened(chromium.archive("corrections")["masks/eye.png"])).tolist()

    canned.answers["/analyse"] = withholding(reply, "disc_cup", *BLEACHED)
    chromium.add(["eye.jpg"])
    chromium.click("#correct")
    chromium.click("#disc-move")
    chromium.press("ArrowUp")
    chromium.click("#cup-along")
    assert "holds only the disc" in chromium.text("#findings")
    assert saved_levels() == [128, 255]
    chromium.wait_for("#saving", "only the disc for 1 photograph")
    files = chromium.archive("results")
    assert "masks/eye.jpg.cup.png" not in files
    assert "masks/eye.jpg.model-cup.png" in files

    chromium.click("#disc-draw")
    chromium.drag(chromium.on_screen((X, Y - 50), (X, Y + 50)))
    assert saved_levels() == [128, 255]
    chromium.wait_for("#how", "across the cup")
    chromium.drag(chromium.on_screen((X, Y - 20), (X, Y + 20)))
    assert saved_levels() == [0, 128, 255]


def test_the_models_doubtful_numbers_are_marked_beside_a_graders(chromium, canned, reply):
    canned.answers["/analyse"] = withholding(reply, "disc_cup", *BLEACHED, keep_doubtful=True)
    chromium.click("[name=keep_doubtful]")
    chromium.add(["eye.jpg"])
    chromium.click("#correct")
    chromium.click("#cup-larger")
    assert chromium.cdr() > 0
    assert not chromium.has(".headline .doubtful")
    assert chromium.has("#model-cdr .doubtful")
    graded, models = chromium.texts("tr:has(#number-rim_inferior_px) td")
    assert graded.endswith("px")
    assert models.endswith("px?")
    (row,) = rows_of(chromium.archive("corrections")["corrections.csv"])
    assert (row["doubts"], row["model_doubts"]) == ("", BLEACHED[0])
