"""One person in one request, through the route and the client."""

import re

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import retinaseg
from tests.support.objects import photograph
from tests.support.pictures import fundus, jpeg, saved
from tests.support.serving import assert_problem, metric, tool

LEFT = ("left.jpg", jpeg())
RIGHT = ("right.jpg", saved(np.ascontiguousarray(fundus()[:, ::-1]), "JPEG", quality=95))
BROKEN = ("<b>broken é.jpg", jpeg()[:2000])


def screen(client, *files, **query):
    return client.post("/screen", params=query, files=[("file", file) for file in files])


def marks(reply):
    return reply["referral"], [(eye["eye"], eye["mark"]) for eye in reply["eyes"]]


def test_both_eyes_get_the_numbers_of_the_disc_route_and_the_client_agrees(server, client):
    counted = metric(client, "cdr_count")
    reply = screen(client, LEFT, RIGHT, refer_cdr=0.6).json()
    assert metric(client, "cdr_count") == counted + 2
    assert marks(reply) == ("pass", [("right", "pass"), ("left", "pass")])
    assert [one["name"] for one in reply["photographs"]] == ["left.jpg", "right.jpg"]
    assert "research only" in reply["notice"]
    alone = client.post("/segment/disc-cup", content=LEFT[1]).json()
    left = reply["eyes"][1]
    assert left["deciding_photograph"] == 0
    for name in ("cdr", "cdr_interval", "cdr_percentile"):
        assert left[name] == alone[name]
    by_client = retinaseg.Client(server.url).screen([LEFT[1], RIGHT[1]], refer_cdr=0.6)
    assert by_client.model_dump(mode="json")["eyes"] == reply["eyes"]


@pytest.mark.parametrize("cut_off", [{"refer_cdr": 0.3}, {"refer_percentile": 5}])
def test_a_large_cup_is_referred_and_the_missing_eye_is_named(client, cut_off):
    reply = screen(client, LEFT, **cut_off).json()
    assert marks(reply) == ("refer", [("left", "refer")])
    assert reply["not_assessed"][0].startswith("The right eye")


def test_a_file_that_cannot_be_read_is_a_retake_of_the_eye_that_is_stated(client):
    reply = screen(client, LEFT, BROKEN, refer_cdr=0.6, eye=["left", "right"]).json()
    assert marks(reply) == ("retake", [("right", "retake"), ("left", "pass")])
    assert reply["eyes"][0]["reason_codes"] == ["corrupt_image"]
    assert reply["eyes"][0]["reason"] == reply["photographs"][1]["error_detail"]
    assert marks(screen(client, ("empty.jpg", b""), refer_cdr=0.6).json()) == ("retake", [(None, "retake")])


def test_one_photograph_sent_twice_is_no_pass(client):
    response = screen(client, LEFT, LEFT, refer_cdr=0.6)
    assert response.json()["referral"] == "review"
    assert "duplicate_photograph" in response.headers["x-warnings"]


def test_two_patients_files_are_no_pass_and_their_ids_stay_out_of_the_reply(client):
    other = photograph(np.ascontiguousarray(fundus()[:, ::-1]), ImageLaterality="R", PatientID="Secret-18")
    response = screen(client, ("a.dcm", photograph()), ("b.dcm", other), refer_cdr=0.6)
    assert marks(response.json()) == ("review", [("right", "review"), ("left", "review")])
    assert response.json()["eyes"][0]["reason_codes"] == ["patient_id_conflict"]
    assert "Secret" not in response.text


@pytest.mark.parametrize(
    ("first", "second", "conflict"),
    [
        ({"PatientID": "17", "IssuerOfPatientID": "North"}, {"PatientID": "17", "IssuerOfPatientID": "South"}, True),
        ({"PatientID": "17"}, {"PatientID": "ANONYMOUS"}, False),
    ],
    ids=["one number from two hospitals", "a placeholder"],
)
def test_patients_are_told_apart_as_in_a_cohort(client, first, second, conflict):
    other = photograph(np.ascontiguousarray(fundus()[:, ::-1]), ImageLaterality="R", **second)
    response = screen(client, ("a.dcm", photograph(**first)), ("b.dcm", other), refer_cdr=0.6)
    assert ("patient_id_conflict" in response.headers.get("x-warnings", "")) == conflict


@pytest.mark.parametrize(
    ("files", "query", "said"),
    [
        ([LEFT], {}, "one cut-off"),
        ([LEFT], {"refer_cdr": 0.6, "refer_percentile": 97}, "one cut-off"),
        ([LEFT], {"refer_cdr": 60}, "refer_cdr"),
        ([LEFT] * 9, {"refer_cdr": 0.6}, "1 to 8"),
        ([LEFT, RIGHT], {"refer_cdr": 0.6, "eye": "left"}, "each of the 2"),
    ],
)
def test_a_wrong_request_is_refused(client, files, query, said):
    response = screen(client, *files, **query)
    assert_problem(response, 422, "invalid_parameter")
    assert said in response.json()["detail"]


def test_a_photograph_under_another_fields_name_is_never_ignored(client):
    assert_problem(client.post("/screen?refer_cdr=0.6", files={"file": LEFT, "right": RIGHT}), 422, "invalid_parameter")
    assert_problem(client.post("/screen?refer_cdr=0.6", content=jpeg()), 400, "missing_file")


@pytest.mark.slow
def test_the_page_needs_no_network_and_prints_on_one_sheet(client, tmp_path):
    disputed = [(f"{k}-{'long name ' * 20}.jpg", jpeg()) for k in range(8)]  # each is an eye of its own
    pages = {
        "two eyes": screen(client, LEFT, RIGHT, BROKEN, refer_cdr=0.3, format="html"),
        "eight": screen(client, *disputed, refer_cdr=0.6, eye=["right"] * 8, format="html"),
    }
    assert "&lt;b&gt;broken é.jpg" in pages["two eyes"].text
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"))
        page = browser.new_context(offline=True, viewport={"width": 800, "height": 900}).new_page()
        page.set_default_timeout(120_000)
        for (name, response), pictures in zip(pages.items(), (4, 16), strict=True):
            page.set_content(response.text)
            assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == pictures
            for text in ("90% interval", "Percentile", "Not assessed", "Not a medical device"):
                assert text in page.inner_text("body")
            page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
            for paper in ("A4", "Letter"):
                printed = page.pdf(format=paper, path=tmp_path / f"{name} {paper}.pdf")
                assert (name, paper, len(re.findall(rb"/Type\s*/Page\b", printed))) == (name, paper, 1)
