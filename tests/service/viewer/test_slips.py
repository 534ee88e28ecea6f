"""A grader loses no work to a slip, to a second tab or to a server that is down, and skips no photograph."""

import threading

import pytest

from tests.support.pictures import fundus, jpeg, saved
from tests.support.serving import until
from tests.support.viewer.canned import DOWN, problem

DASH = "\N{EN DASH}"


def enlarge_the_cup(tab):
    if not tab.has("#shaping"):
        tab.click("#correct")
    tab.click("#cup-larger")
    tab.click("#cup-larger")


def test_a_second_tab_follows_the_first_and_overwrites_nothing(tab, canned):
    tab.add(["a.jpg", "b.jpg"])
    other = tab.another()
    other.open(canned.url)
    model = other.cdr()
    enlarge_the_cup(tab)
    first = tab.cdr()
    other.wait_for("#status", f"CDR {first:.2f}, corrected")
    assert other.has("#accept[aria-disabled=true]")
    enlarge_the_cup(other)
    second = other.cdr()
    assert model < first < second
    tab.wait_for("#status", f"CDR {second:.2f}, corrected")

    other.choose("[name=pixel_size_um]", "18")
    other.click("[aria-label='Remove b.jpg']")
    other.add(["c.jpg"])
    until(lambda: tab.names() == ["a.jpg", "c.jpg"])
    assert tab.run("() => document.querySelector('[name=pixel_size_um]').value") == "18"
    tab.reload()
    assert tab.cdr() == second


def test_a_double_click_removes_one_photograph_which_can_be_put_back(tab):
    tab.add(["a.jpg", "b.jpg", "c.jpg"])
    tab.click("[aria-label='Remove a.jpg']", count=2)
    assert tab.names() == ["b.jpg", "c.jpg"]
    tab.settle()
    tab.click("#put-back")
    tab.settle()
    tab.reload()
    tab.wait_for("#layers canvas")
    tab.click("#accept")
    assert tab.names() == ["a.jpg", "b.jpg", "c.jpg"]
    assert tab.archive("corrections")["images/a.jpg"] == jpeg()


def test_reset_and_undo_can_be_taken_back_after_a_reload(tab):
    tab.add(["eye.jpg"])
    model = tab.cdr()
    enlarge_the_cup(tab)
    corrected = tab.cdr()
    for slip, remedy in ((["#reset"], ["#undo"]), (["#undo"] * 2, ["#redo"] * 2)):
        for button in slip:
            tab.click(button)
        assert tab.cdr() == model
        tab.reload()
        tab.settle()
        for button in remedy:
            tab.click(button)
        assert tab.cdr() == corrected


def test_apply_to_all_keeps_each_photographs_own_pixel_size(tab, canned, reply):
    def sent_after(button):
        canned.requests.clear()
        tab.click(button)
        tab.settle()
        return {request.body.decode(): request.query for request in canned.asked("/analyse")}

    canned.answers["/analyse"] = lambda request: reply | {"pixel_size_um": 7 if request.body == b"dicom" else None}
    tab.add({name: name.encode() for name in ("typed", "plain", "dicom", "last")})
    tab.show("typed")
    tab.choose("[name=pixel_size_um]", "12")
    tab.choose("[name=axial_length_mm]", "26,5")
    tab.show("last")
    tab.choose("[name=cup_style]", "wide")
    tab.settle()
    wide = {"preview": "true", "cup_style": "wide"}
    typed = wide | {"pixel_size_um": "12", "axial_length_mm": "26.5"}
    assert sent_after("#apply-all") == {"typed": typed, "plain": wide, "dicom": wide}

    tab.choose("[name=pixel_size_um]", "9")
    tab.settle()
    nine = {"pixel_size_um": "9"}
    assert sent_after("#apply-all") == {"plain": wide | nine}
    tab.wait_for("#own-sizes", "2 photographs")
    assert sent_after("#replace-sizes") == {"typed": typed | nine, "dicom": wide | nine}


def test_retry_all_measures_what_was_corrected_while_the_server_was_down(tab, canned):
    tab.add(["cup.jpg", "disc.jpg"])
    model = tab.cdr()
    canned.answers |= {"/measure": DOWN, "/remeasure": DOWN}
    enlarge_the_cup(tab)
    tab.show("disc.jpg")
    tab.click("#disc-larger")
    tab.wait_for("#summary", "2 not measured")
    tab.settle()
    assert tab.text("#cdr") == DASH
    assert tab.texts("#list .cdr") == [f" CDR {DASH}"] * 2
    assert not tab.has("button.number")

    canned.answers |= {"/measure": None, "/remeasure": None}
    tab.click("#retry-all")
    assert tab.cdr() < model
    assert tab.has("#number-crve_px")
    tab.show("cup.jpg")
    assert tab.cdr() > model
    assert "not measured" not in tab.text("#summary")


def test_a_slow_server_and_a_needed_key_are_explained_beside_the_picture(tab, canned):
    may_answer = threading.Event()

    def slow_then_locked(request):
        may_answer.wait(120)
        return None if request.headers["Authorization"] == "Bearer open" else problem(401, "unauthorized")

    tab.open(canned.url, width=360)
    tab.add(["eye.jpg"])
    model = tab.cdr()
    canned.answers["/measure"] = slow_then_locked
    enlarge_the_cup(tab)
    assert tab.text("#cdr") == DASH
    assert tab.text("#list .cdr") == f" CDR {DASH}"
    for place in ("#status", ".headline"):
        tab.wait_for(place, "The server is slow to answer")
    assert tab.box("#status")["width"] > 200
    assert tab.box("#status")["height"] < 30
    may_answer.set()
    for place in ("#status", ".headline"):
        tab.wait_for(place, "Waiting for the API key")
    tab.choose("#view #key", "open")
    tab.click("#key-form button")
    assert tab.cdr() > model


@pytest.mark.parametrize("order", ["largest-cdr", "unreviewed"])
def test_next_shows_every_photograph_once_although_reviews_reorder_the_list(tab, canned, reply, order):
    def with_cdr(request):
        model = reply["disc_cup"]
        return reply | {"disc_cup": model | {"cdr": model["cdr"] | {"vertical": float(request.body)}}}

    canned.answers["/analyse"] = with_cdr
    tab.add({"a": b"0.9", "b": b"0.8", "c": b"0.7", "d": b"0.6"})
    tab.choose("#order", order)
    seen = []
    while len(seen) < 4:
        seen.append(tab.text("#title"))
        enlarge_the_cup(tab)  # The cup's real ratio is under 0.6, so the photograph moves down the list.
        tab.settle()
        if len(seen) == 2:
            assert tab.names()[:2] == ["c", "d"]
            tab.reload()
            tab.settle()
        if len(seen) < 4:
            tab.click("#next")
    assert seen == ["a", "b", "c", "d"]
    assert tab.has("#next[aria-disabled=true]")
    tab.click("#previous")
    assert tab.text("#title") == "c"


def test_a_refused_photograph_is_shown(tab, canned):
    def shown_width():
        tab.wait_for("#layers canvas")
        return tab.run("() => document.querySelector('#layers canvas').width")

    canned.answers["/analyse"] = lambda request: problem(422, "not_a_fundus") if len(request.body) > 200 else None
    tab.add({"a.png": saved(fundus()[:, :300]), "b.tif": saved(fundus()[:, :400], "TIFF"), "c.txt": b"words" * 20})
    assert shown_width() == 300
    assert tab.has("#force")
    assert not canned.asked("/segment/vessel")
    tab.show("b.tif")  # A browser can't decode this file, so the server does.
    assert shown_width() == 400
    tab.show("c.txt")
    tab.wait_for("#placeholder", "can't be shown")


def test_photographs_of_one_name_download_under_different_names(tab):
    given = ["p1/OD.jpg", "p2/OD.jpg", "p3/a/b.jpg", "p3_a/b.jpg"]
    tab.add(given)
    tab.show("p1/OD.jpg")
    tab.click("#accept")
    assert "masks/p1/OD.png" in tab.archive("corrections")  # Its folder stays although it alone is reviewed.
    downloaded = []
    for name in given:
        tab.show(name)
        downloaded.append(tab.download("#singles [name=cup]")[0])
    assert downloaded[:2] == ["p1_OD.jpg.cup.png", "p2_OD.jpg.cup.png"]
    assert len(set(downloaded)) == 4
