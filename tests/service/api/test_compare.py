import base64
import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import retinaseg
from service.cli import app
from tests.support.pictures import black_png, fundus, jpeg, opened, saved
from tests.support.serving import assert_problem, metric, raw_post, status_of


def turned():
    turn = cv2.getRotationMatrix2D((320, 320), -10, 1)
    return saved(cv2.warpAffine(fundus(), turn, (640, 650), flags=cv2.INTER_CUBIC))


def post(client, earlier, later, **query):
    return client.post("/compare", files={"earlier": earlier, "later": later}, params=query)


def test_the_route_and_the_client_give_one_comparison_and_the_warped_picture(server):
    before = metric(server.client, "request_seconds_count", task="compare")
    reply = post(server.client, jpeg(), turned(), preview=True).json()
    assert (reply["same_eye"], reply["changed"], reply["later_preview"]) == (True, [], None)
    assert reply["transform"]["rotation"] == pytest.approx(10, abs=0.2)
    assert len(reply["changes"]) == 4
    assert reply["image"] == {"width": 664, "height": 640}
    earlier, warped = (opened(base64.b64decode(reply[name])).astype(int) for name in ("earlier_preview", "warped"))
    assert np.abs(earlier - warped)[100:540, 100:540].mean() < 2
    assert metric(server.client, "request_seconds_count", task="compare") == before + 1

    numbers = json.loads(retinaseg.Client(server.url).compare(jpeg(), turned()).numbers.model_dump_json())
    assert numbers == {name: reply[name] for name in numbers}


def test_the_stated_eye_names_the_nasal_and_the_temporal_rim(client):
    left, right = (post(client, jpeg(), turned(), eye=eye).json()["rim"]["sectors"] for eye in ("left", "right"))
    assert left["nasal"] == right["temporal"]
    assert left["nasal"] != left["temporal"]


def test_another_eye_gets_a_warning_and_no_changes(client):
    response = post(client, jpeg(), saved(fundus()[::-1]), preview=True, cupstyle="wide")
    reply = response.json()
    assert (reply["same_eye"], reply["changes"], reply["transform"], reply["warped"]) == (False, {}, None, None)
    assert response.headers["x-warnings"] == "different_eye,unknown_parameter"
    assert reply["later_preview"]


def test_a_refusal_names_the_photograph(client):
    assert_problem(client.post("/compare", files={"earlier": jpeg()}), 400, "missing_file")
    assert_problem(client.post("/compare", content=jpeg()), 400, "missing_file")
    assert_problem(post(client, jpeg(), jpeg(), cup_style="huge"), 422, "invalid_parameter")
    for earlier, later, which, code in (
        (jpeg(), b"no picture" * 20, "later", "unsupported_format"),
        (black_png(9000, 9000), jpeg(), "earlier", "image_too_large"),
        (saved(np.full((300, 300, 3), 90, np.uint8)), jpeg(), "earlier", "not_a_fundus"),
    ):
        problem = post(client, earlier, later).json()
        assert problem["code"] == code
        assert problem["detail"].startswith(f"The {which} photograph: ")


def test_two_photographs_share_the_limit_on_an_upload(server):
    assert status_of(raw_post(server, "/compare", {"Content-Length": 65 << 20})) == 413


def test_the_command_prints_a_table_and_overwrites_nothing(tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg())
    (tmp_path / "b.png").write_bytes(turned())
    command = ["compare", str(tmp_path / "a.jpg"), str(tmp_path / "b.png"), "--out", str(tmp_path / "out")]
    done = CliRunner().invoke(app, command)
    assert done.exit_code == 0
    assert "Same eye: yes." in done.output
    assert "artery_calibre" in done.output
    assert json.loads((tmp_path / "out/comparison.json").read_text())["changed"] == []
    assert opened((tmp_path / "out/later-aligned.png").read_bytes()).shape == fundus().shape
    again = CliRunner().invoke(app, command)
    assert again.exit_code == 1
    assert "exists already" in again.output


def test_the_route_and_the_command_keep_a_photographs_own_warning(client, tmp_path):
    grey = saved(fundus()[..., 1])
    warnings = {each["code"]: each["message"] for each in post(client, jpeg(), grey).json()["warnings"]}
    assert warnings["red_free"].startswith("The later photograph: ")
    (tmp_path / "a.jpg").write_bytes(jpeg())
    (tmp_path / "b.png").write_bytes(grey)
    printed = CliRunner().invoke(app, ["compare", str(tmp_path / "a.jpg"), str(tmp_path / "b.png")]).output
    assert f"Warning: {warnings['red_free']}" in printed
