import base64

import httpx
import numpy as np
import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import positive_data_acceptance

from service.api.formats import accepted_format
from service.api.schemas import DiscCupReply, VesselReply
from tests.support.pictures import DISC, fundus, jpeg, mask_of, opened
from tests.support.serving import assert_problem, metric, until

VESSEL, DISC_CUP = "/segment/vessel", "/segment/disc-cup"
SHAPE = fundus().shape[:2]


def test_the_vessel_reply(client):
    reply = client.post(VESSEL, files={"file": ("eye.jpg", jpeg())}).json()
    mask, timing = mask_of(reply["mask"]), reply["timing_ms"]
    assert VesselReply.model_validate(reply).warnings == []
    assert reply["model"] == {"name": "retinaseg-vessel", "version": 3, "architecture": "ag-net"}
    assert (reply["image"]["height"], reply["image"]["width"]) == mask.shape == SHAPE
    assert reply["vessel_density"] == pytest.approx(mask.sum() / (fundus().max(2) > 15).sum(), rel=0.03)
    assert fundus()[mask, 1].mean() < fundus()[np.roll(mask, 8, 0) & ~mask & (fundus()[..., 0] > 40), 1].mean() - 3
    assert not {"measurements", "artery_mask", "preview"} & set(reply)
    assert 0 < timing["inference"] <= sum(timing.values()) - timing["total"] <= timing["total"] + 0.1


def test_arteries_veins_and_measurements_on_request(client):
    query = {"artery_vein": True, "measure": True, "preview": True, "pixel_size_um": 18}
    reply = client.post(VESSEL, content=jpeg(), params=query).json()
    vessel, artery, vein = (mask_of(reply[name]) for name in ("mask", "artery_mask", "vein_mask"))
    assert np.array_equal(artery ^ vein, vessel)
    assert 0.3 < artery.sum() / vessel.sum() < 0.7
    calibre = reply["measurements"]["veins"]["mean_calibre"]
    assert calibre["um"] == pytest.approx(18 * calibre["px"], rel=1e-4)
    assert calibre["disc_diameters"] == pytest.approx(calibre["px"] / DISC[2], rel=0.1)
    assert opened(base64.b64decode(reply["preview"])).shape == fundus().shape


def test_the_disc_cup_reply(client):
    reply = client.post(DISC_CUP, content=jpeg()).json()
    disc, cup, box = mask_of(reply["disc_mask"]), mask_of(reply["cup_mask"]), reply["disc"]
    assert DiscCupReply.model_validate(reply).warnings == []
    assert disc.shape == SHAPE
    assert cup.any()
    assert not (cup & ~disc).any()
    assert (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) == pytest.approx(DISC[:2], abs=5)
    assert (box["area"], reply["cup"]["area"]) == (disc.sum(), cup.sum())
    assert reply["cdr"]["vertical"] == pytest.approx(cup.any(1).sum() / disc.any(1).sum(), abs=1e-5)
    assert reply["cdr_interval"]["low"] < reply["cdr"]["vertical"] < reply["cdr_interval"]["high"]
    assert (reply["eye"], reply["eye_source"], reply["locator"]["name"]) == ("left", "photograph", "retinaseg-locator")

    told = client.post(DISC_CUP, content=jpeg(), params={"eye": "right"}).json()
    assert (told["eye"], told["eye_source"], told["rim"]["nasal"]) == ("right", "caller", reply["rim"]["temporal"])
    levels = opened(client.post(DISC_CUP, content=jpeg(), headers={"Accept": "image/png"}).content)
    assert np.array_equal(levels, np.where(cup, 255, 128 * disc))


@pytest.mark.parametrize("route", [VESSEL, DISC_CUP])
def test_png_and_overlay(client, route):
    mask, overlay = (client.post(route, content=jpeg(), params={"format": name}) for name in ("png", "overlay"))
    assert (mask.headers["content-type"], overlay.headers["content-type"]) == ("image/png", "image/jpeg")
    change, marked = np.abs(opened(overlay.content).astype(int) - fundus()).max(2), opened(mask.content) > 0
    assert change[marked].mean() > 3 * change[~marked].mean() > 0


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("", "json"),
        ("*/*", "json"),
        ("IMAGE/PNG, */*", "png"),
        ("application/json, image/png", "json"),
        ("application/json;q=0.5, image/png;q=0.55", "png"),
        ("image/png;q=0", "json"),
    ],
)
def test_accept(accept, chosen):
    assert accepted_format(accept) == chosen


def test_every_listed_model_serves(client):
    entries = [entry for entry in client.get("/models").json()["models"] if entry["task"] != "locator"]
    assert {entry["name"] for entry in entries if entry["default"]} == {"retinaseg-vessel", "retinaseg-disc-cup"}
    for entry in entries:
        reply = client.post(f"/segment/{entry['task']}?model={entry['name']}:{entry['version']}", content=jpeg())
        assert reply.json()["model"].items() <= entry.items()


@pytest.mark.parametrize(
    ("query", "status", "code"),
    [
        ("model=nothing", 404, "unknown_model"),
        ("model=disc-cup-ag-net", 404, "unknown_model"),
        ("model=../vessel-ag-net", 404, "unknown_model"),
        ("model=vessel-ag-net:9", 404, "unknown_model"),
        *((query, 422, "invalid_parameter") for query in ("format=gif", "eye=both", "force=perhaps", "cup_style=0")),
        *((f"pixel_size_um={value}", 422, "invalid_parameter") for value in ("0", "-1", "nan", "inf", "1e308")),
    ],
)
def test_bad_parameters(client, query, status, code):
    assert_problem(client.post(f"{VESSEL}?{query}", content=jpeg()), status, code)


@pytest.mark.parametrize(
    ("request_", "status", "code"),
    [
        ({}, 400, "missing_file"),
        ({"files": {"file": ("empty.jpg", b"")}}, 400, "missing_file"),
        ({"files": {"image": ("eye.jpg", jpeg())}}, 400, "missing_file"),
        ({"content": b"no parts", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, 400, "missing_file"),
        ({"files": [("file", ("eye.jpg", jpeg()))] * 2}, 422, "invalid_parameter"),
        ({"files": [("note", ("n", b"n"))] * 99}, 422, "invalid_parameter"),
        ({"files": {"file": ("eye.jpg", jpeg())}, "data": {"eye": "left"}}, 422, "invalid_parameter"),
    ],
)
def test_bad_bodies(client, request_, status, code):
    assert_problem(client.post(VESSEL, **request_), status, code)


def test_metrics_follow_the_replies(client):
    labels = {"task": "disc-cup", "model": "retinaseg-disc-cup", "architecture": "ag-net"}

    def read():
        served = metric(client, "request_seconds_count", task="disc-cup", status="200")
        counts = [metric(client, "cdr_count"), metric(client, "refusals_total", code="unknown_model"), served]
        return np.array([1000 * metric(client, "inference_seconds_sum", **labels), *counts])

    before = read()
    milliseconds = client.post(DISC_CUP, content=jpeg()).json()["timing_ms"]["inference"]
    client.post(DISC_CUP, content=jpeg(), params={"model": "callers-text"})
    assert read() - before == pytest.approx([milliseconds, 1, 1, 1], abs=0.02)
    assert metric(client, "paper_inference_seconds", architecture="ag-net") == 0.0158
    assert metric(client, "paper_inference_seconds", architecture="m-net") == 0.0691
    assert "callers-text" not in client.get("/metrics").text


def test_one_log_line_a_request_with_its_id_and_no_name(server):
    name = 'Jane Doe"\r\nX-Evil: 1/../../eye.jpg'
    response = server.client.post(f"{DISC_CUP}?note=Doe", files={"file": (name, jpeg(), "text/html")})
    identity = response.headers["x-request-id"]
    assert response.headers["x-content-type-options"] == "nosniff"
    lost = server.client.get("/Doe")
    assert lost.json()["request_id"] == lost.headers["x-request-id"] != identity
    until(lambda: lost.headers["x-request-id"] in str(server.log()))
    (line,) = [line for line in server.log() if line.get("request_id") == identity]
    assert (line["status"], line["route"], line["model"]) == (200, DISC_CUP, "retinaseg-disc-cup:3")
    assert "Doe" not in str(server.log()) + str(response.headers)


@pytest.fixture(scope="module")
def schema(server):
    return schemathesis.openapi.from_url(f"{server.url}/openapi.json")


@pytest.mark.slow
def test_schemathesis(schema):
    """Every check but one: bytes that fit the schema are rarely a photograph, and are rightly refused."""
    operations = [result.ok() for result in schema.get_all_operations()]
    assert {VESSEL, DISC_CUP, "/models"} <= {operation.path for operation in operations}

    @settings(max_examples=30)
    @given(st.data())
    def check(operation, mode, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        case.call_and_validate(excluded_checks=[positive_data_acceptance])

    for operation in operations:
        check(operation, GenerationMode.POSITIVE)
        if operation.method == "post":
            check(operation, GenerationMode.NEGATIVE)


@pytest.mark.parametrize("route", [VESSEL, DISC_CUP, "/analyse"])
def test_real_replies_fit_the_schema(schema, server, route):
    response = httpx.post(f"{server.url}{route}?measure=true&artery_vein=true", content=jpeg(), timeout=99)
    assert response.is_success
    assert schema[route]["POST"].is_valid_response(response)


def test_the_viewers_files_are_checked_at_each_visit(client):
    for path in ("/", "/viewer/main.js", "/viewer/limits.js"):
        assert client.get(path).headers["cache-control"] == "no-cache"
    assert "REQUEST_SECONDS = 90" in client.get("/viewer/limits.js").text
