"""Two photographs of one eye, side by side or flickering, with what changed between them."""

import cv2
import pytest

from tests.support.pictures import fundus, jpeg, saved
from tests.support.serving import until
from tests.support.viewer.canned import files_of, problem

LATER_IS_SHOWN = "() => document.getElementById('later-frame').checkVisibility({ opacityProperty: true })"


@pytest.fixture(scope="module")
def visits():
    turn = cv2.getRotationMatrix2D((330, 320), 4, 0.97)
    return {
        "earlier": jpeg(),
        "later": saved(cv2.warpAffine(fundus(), turn, fundus().shape[1::-1]), "JPEG", quality=95),
    }


@pytest.fixture(scope="module")
def comparison(client, visits):
    return client.post("/compare?preview=true", files=visits).json()


def places(tab):
    """Where each photograph lies in its frame."""
    return [tab.run(f"() => document.getElementById('{visit}-layers').style.cssText") for visit in ("earlier", "later")]


def test_two_visits_share_their_zoom_and_flicker(tab, canned, visits, comparison):
    canned.answers["/compare"] = comparison
    tab.add(visits)
    tab.click("#compare")
    tab.wait_for("#compare-verdict", "No change was detected")
    assert files_of(canned.asked("/compare")[0]) == visits
    for visit in visits:
        assert all(tab.has(f"#{visit}-layers {part}") for part in ("canvas", ".dashed", "[data-layer=cup]"))
    assert tab.box("#earlier-stage")["right"] <= tab.box("#later-stage")["left"]
    assert len(tab.texts("#compare-findings .rim polyline")) == 2

    seen = [places(tab)]
    tab.click("#compare-disc")
    seen.append(places(tab))
    x, y = tab.middle("#later-stage")
    tab.drag([(x, y), (x - 40, y + 30)])
    seen.append(places(tab))
    assert all(earlier == later for earlier, later in seen)
    assert len({earlier for earlier, _ in seen}) == 3

    tab.click("#flicker")
    assert tab.box("#earlier-stage") == tab.box("#later-stage")
    for is_shown in (False, True):
        until(lambda wanted=is_shown: tab.run(LATER_IS_SHOWN) == wanted)
    tab.click("#flicker-pause")
    paused = tab.run(LATER_IS_SHOWN)
    tab.click("#flicker-swap")
    assert tab.run(LATER_IS_SHOWN) != paused


def test_a_change_is_named_and_the_rim_is_given_by_sector(chromium, canned, visits, comparison):
    cdr = {"earlier": 0.4, "later": 0.55, "change": 0.15, "smallest_change": 0.06}
    rim = comparison["rim"] | {"sectors": {"inferior": {"earlier": 0.3, "later": 0.21, "change": -0.09}}}
    unjudged = {"not_judged": {"vein_calibre": "too_few_vessels"}, "prevented_by": {"vein_calibre": []}}
    canned.answers["/compare"] = (
        comparison | unjudged | {"changes": {"cdr_vertical": cdr}, "changed": ["cdr_vertical"], "rim": rim}
    )
    chromium.open(canned.url, width=360)
    chromium.add(visits)
    chromium.click("#compare")
    chromium.wait_for("#compare-verdict", "Changed: the vertical CDR.")
    rows = chromium.texts("#compare-findings tbody tr")
    assert (rows[0], rows[-1]) == ("Vertical CDR0.400.55+0.1500.060", "Inferior0.3000.210\N{MINUS SIGN}0.090")
    assert "The veins' calibre could not be judged, because too few" in chromium.text("#compare-findings")
    assert chromium.run("() => document.getElementById('comparison').scrollWidth") <= 360


def test_different_eyes_get_no_changes_and_no_flicker(chromium, canned):
    canned.answers["/compare"] = problem(503, "overloaded")
    chromium.add({"left": jpeg(), "right": saved(fundus()[:, ::-1], "JPEG", quality=95)})
    chromium.click("#compare")
    chromium.wait_for("#compare-status", "The server is busy")
    canned.answers["/compare"] = None
    chromium.click("#compare-retry")
    chromium.wait_for("#compare-verdict", "different eyes")
    assert len(chromium.texts("#frames canvas")) == 2
    assert chromium.has("#flicker[aria-disabled=true]")
    assert not chromium.has("#compare-findings table, #frames .outlines")


def test_a_cup_that_was_not_judged_is_not_called_unchanged(chromium, canned, visits, comparison):
    cup_measures = ["cdr_vertical", "rim_narrowest"]

    def with_later_disc_withheld(request):
        not_judged = {
            "not_judged": dict.fromkeys(cup_measures, "withheld"),
            "prevented_by": {measure: ["later"] for measure in cup_measures},
        }
        calibres = {name: change for name, change in comparison["changes"].items() if name not in cup_measures}
        hidden = {} if "keep_doubtful" in request.query else {"changes": calibres, "rim": None}
        return comparison | not_judged | hidden

    canned.answers["/compare"] = with_later_disc_withheld
    chromium.add({"2020.jpg": visits["earlier"], "2024.jpg": visits["later"]})
    chromium.click("#compare")
    verdict = chromium.wait_for("#compare-verdict")
    assert verdict.startswith(
        "Not judged: the vertical CDR and the narrowest rim. Judged, with no change: the arteries"
    )
    assert "the later photograph (2024.jpg) can't be trusted" in chromium.text("#compare-findings")
    assert "0." not in chromium.texts("#compare-findings tbody tr")[0]

    chromium.click("#compare-close")
    chromium.click("[name=keep_doubtful]")
    chromium.click("#compare")
    assert chromium.wait_for("#compare-verdict") == verdict
    assert chromium.texts("#compare-findings tbody tr")[0].count("?") == 3


def test_the_stated_eye_names_the_sectors_and_back_closes_the_comparison(tab, canned, visits, comparison):
    canned.answers["/compare"] = comparison
    tab.add(visits)
    tab.show("later")
    tab.choose("[name=eye]", "right")
    tab.click("#compare")
    tab.wait_for("#compare-findings", "those of a right eye")
    assert canned.asked("/compare")[-1].query["eye"] == "right"
    tab.back()
    until(lambda: not tab.has("#comparison"))

    tab.show("earlier")
    tab.choose("[name=eye]", "left")
    tab.click("#compare")
    assert "Nasal" not in tab.wait_for("#compare-findings", "don't settle which eye")
    tab.reload()
    tab.settle()
    assert tab.text("#title") == "earlier"
    assert not tab.has("#comparison")
