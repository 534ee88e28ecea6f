import hashlib
import json

import numpy as np
import pytest

from retinaseg import __version__
from service.benchmark.server import LocalServer
from tests.support.pictures import ellipse, fundus, jpeg, mask_of, opened, saved
from tests.support.serving import assert_problem, metric, until


@pytest.fixture(scope="module")
def reply(client):
    return client.post("/analyse", files={"file": jpeg()}).json()


def test_each_part_is_its_own_routes_reply(client, reply):
    for key, route in (("vessel", "vessel?measure=true&artery_vein=true"), ("disc_cup", "disc-cup")):
        alone = client.post(f"/segment/{route}", content=jpeg()).json()
        assert reply[key] | {"timing_ms": 0} == alone | {"timing_ms": 0}
        assert all(alone[name] == reply[name] for name in ("quality", "fovea", "field", "image", "locator"))
    assert reply["quality"]["grade"] == "good"
    assert reply["locator"]["name"] == "retinaseg-locator"


def test_without_a_disc_that_part_is_null(client):
    reply = client.post("/analyse", content=saved(fundus()[:, 220:])).json()
    assert reply["disc_cup"] is None
    assert "disc_not_found" in str(reply["warnings"])


def test_measuring_the_masks_gives_the_cdr_and_rim_again(client, reply):
    part = reply["disc_cup"]
    files = {name: saved(mask_of(part[f"{name}_mask"])) for name in ("disc", "cup")}
    again = client.post("/measure?eye=left", files=files).json()
    assert all(again[name] == part[name] for name in ("cdr", "rim", "disc", "cup"))
    for wrong in ({"cup": saved(np.ones((99, 99), bool))}, {"optic": files["cup"]}):
        assert_problem(client.post("/measure", files=files | wrong), 422, "invalid_parameter")
    assert_problem(client.post("/measure", content=files["disc"]), 400, "missing_file")


@pytest.mark.parametrize(("given", "named", "power"), [("wide", "wide", 1 / 1.3), ("1.4", 1.4, 1.4)])
def test_the_cups_style_moves_mask_ratio_and_rim_together(client, reply, given, named, power):
    narrow, styled = reply["disc_cup"], client.post(f"/segment/disc-cup?cup_style={given}", content=jpeg()).json()
    cdr, heights = styled["cdr"]["vertical"], [mask_of(styled[f"{x}_mask"]).any(1).sum() for x in ("cup", "disc")]
    assert (narrow["cup_style"], styled["cup_style"]) == ("narrow", named)
    assert cdr == pytest.approx(narrow["cdr"]["vertical"] ** power, abs=0.025)
    assert cdr == pytest.approx(heights[0] / heights[1], abs=1e-5)
    assert (styled["rim"]["inferior"]["px"] < narrow["rim"]["inferior"]["px"]) == (power < 1)


def test_a_mistyped_parameter_is_named_with_the_nearest(client):
    response = client.post("/segment/disc-cup", params={"pixelsize": 9, "\r\nX-Evil": 1}, content=jpeg())
    assert (
        "'pixelsize' is unknown, and was ignored. Did you mean pixel_size_um?"
        in response.json()["warnings"][0]["message"]
    )
    assert response.headers["x-warnings"] == "unknown_parameter"


@pytest.mark.parametrize(("given", "kept"), [("study-7:a.1", True), ("Jane Doe", False), ("x" * 65, False)])
def test_provenance_and_the_callers_id_reach_the_log(server, store, given, kept):
    response = server.client.post("/segment/disc-cup/picture", content=jpeg(), headers={"X-Request-ID": given})
    made, identity = json.loads(response.headers["x-provenance"]), response.headers["x-request-id"]
    (line,) = until(lambda: [line for line in server.log() if line.get("request_id") == identity])
    assert (identity == given) == kept
    assert made.items() <= line.items()
    assert opened(response.content).max() == 255
    assert (made["version"], made["input_sha256"]) == (__version__, hashlib.sha256(jpeg()).hexdigest())
    assert set(made["weights_sha256"].values()) == {store.default(t).manifest.sha256 for t in ("locator", "disc-cup")}
    assert made["device"]
    assert made["precision"]


def test_warnings_grades_and_cdrs_are_counted(client):
    def read():
        counts = [metric(client, "warnings_total", code="eye_conflict"), metric(client, "quality_total", grade="good")]
        counts += [metric(client, "inference_seconds_count", task=task) for task in ("vessel", "disc-cup")]
        return np.array([*counts, metric(client, "model_cdr_count", model="retinaseg-disc-cup")])

    before = read()
    assert client.post("/analyse?eye=right&format=overlay", content=jpeg()).headers["content-type"] == "image/jpeg"
    assert (read() - before).tolist() == [1] * 5


@pytest.mark.slow
def test_the_settings_choose_the_defaults_and_the_precision(tmp_path):
    with LocalServer(tmp_path / "log", disc_cup_model="disc-cup-std-net", precision="float32") as server:
        reply = server.client.post("/segment/disc-cup", content=jpeg()).json()
        defaults = {entry["name"] for entry in server.client.get("/models").json()["models"] if entry["default"]}
    assert (reply["model"]["name"], reply["provenance"]["precision"]) == ("disc-cup-std-net", "float32")
    assert defaults == {"disc-cup-std-net", "retinaseg-vessel", "retinaseg-locator"}


def test_masks_are_measured_with_their_fovea(client):
    files = {"disc": saved(ellipse((200, 300), (60, 100), (30, 30)))}
    reply = client.post("/measure?fovea_x=210&fovea_y=0", files=files).json()
    assert reply["fovea"] == {"x": 210, "y": 0}
    assert reply["warnings"] == []
    for query in ("fovea_x=210", "fovea_x=301&fovea_y=9", "fovea_x=nan&fovea_y=9", "fovea_x=inf&fovea_y=9"):
        assert_problem(client.post(f"/measure?{query}", files=files), 422, "invalid_parameter")


def test_artery_vein_is_a_mask_in_the_form_of_measure_and_a_misplaced_parameter_elsewhere(client):
    both = np.zeros((200, 200, 3), np.uint8)
    both[50:54, 20:180, 0] = both[120:126, 20:180, 2] = 255
    found = client.post("/measure", files={"artery_vein": saved(both)}).json()["measurements"]
    assert 0 < found["arteries"]["density"] < found["veins"]["density"]
    misplaced = client.post("/segment/vessel", files={"file": jpeg()}, data={"artery_vein": "true"})
    assert "belongs in the query string" in misplaced.json()["detail"]


def test_model_is_used_for_its_checkpoints_task(client, store):
    reply = client.post("/analyse?model=disc-cup-ag-net", content=jpeg()).json()
    assert reply["disc_cup"]["model"]["name"] == "disc-cup-ag-net"
    assert "unknown_parameter" not in str(reply["warnings"])
    assert reply["vessel"]["model"]["name"] == store.default("vessel").manifest.name
    for query in ("model=disc-locator", "model=vessel-m-net&vessel_model=vessel-ag-net"):
        assert client.post(f"/analyse?{query}", content=jpeg()).json()["code"] == "invalid_parameter"
    assert client.post("/analyse?model=nothing", content=jpeg()).json()["code"] == "unknown_model"
