"""A grader's outlines in place of the model's, in the library and over HTTP."""

import numpy as np
import pytest

import retinaseg
from model_store.imaging.geometry import Circle
from tests.support.pictures import DISC, fundus, opened, saved
from tests.support.serving import assert_problem

SHAPE = fundus().shape[:2]
MOVED = Circle(DISC[0] + 20, DISC[1], 80)
OUTLINES = {"disc": MOVED.mask(SHAPE), "cup": Circle(MOVED.x, MOVED.y, 40).mask(SHAPE)}
FILES = {"file": saved(fundus())} | {name: saved(mask) for name, mask in OUTLINES.items()}


@pytest.fixture(scope="module")
def result():
    return retinaseg.analyse(fundus(), pixel_size_um=18)


def test_what_depends_on_the_disc_follows_it_and_the_rest_stays(result):
    before, after = result.row(), retinaseg.remeasure(result, **OUTLINES).row()
    assert (after["cdr_vertical"], after["disc_diameter_px"]) == pytest.approx((0.5, 80), rel=0.03)
    assert after["disc_fovea_distance_px"] == pytest.approx(
        np.hypot(after["fovea_x"] - MOVED.x, after["fovea_y"] - MOVED.y), abs=0.5
    )
    assert all(after[name] != before[name] for name in ("crae_px", "crve_um", "ring_near_density", "arcade_angle"))
    kept = "vessel_density", "artery_density", "vein_calibre_um", "vessel_tortuosity", "branch_points", "fovea_x", "eye"
    assert all(after[name] == before[name] is not None for name in kept)


def test_a_disc_can_be_removed(result):
    found = retinaseg.remeasure(result, disc=np.zeros(SHAPE, bool))
    assert found.disc is found.cdr.vertical is found.disc_fovea is found.measurements.crae is None
    assert "disc_not_found" in found.row()["warnings"]
    assert found.measurements.vessels.tortuosity > 1


def test_a_disc_can_be_drawn_where_the_model_found_none():
    missed = retinaseg.analyse(fundus()[:, 220:], task="vessel")
    found = retinaseg.remeasure(missed, disc=Circle(250, 300, 95).mask(missed.pixels.shape[:2]), eye="left")
    assert "disc_not_found" in missed.row()["warnings"]
    assert "disc_not_found" not in found.row()["warnings"]
    assert found.measurements.regions.ring_near.density > 0


def test_the_routes_give_the_librarys_numbers_and_pictures(client, result):
    found = retinaseg.remeasure(result, **OUTLINES)
    reply = client.post("/remeasure?pixel_size_um=18", files=FILES).json()
    assert type(found).model_validate(reply).row() | {"input_sha256": ""} == found.row() | {"input_sha256": ""}
    for files, expected in ((FILES, found), ({"file": FILES["file"]}, result)):
        response = client.post("/explain?name=rim&pixel_size_um=18", files=files)
        assert response.headers["content-type"] == "image/png"
        assert np.array_equal(opened(response.content), expected.explain("rim"))


@pytest.mark.parametrize(
    ("route", "files", "status", "code"),
    [
        ("/explain?name=colour", FILES, 422, "invalid_parameter"),
        ("/explain?name=rim", {"disc": FILES["disc"]}, 400, "missing_file"),
        ("/remeasure", {"file": FILES["file"]}, 400, "missing_file"),
        ("/remeasure", FILES | {"cup": saved(OUTLINES["cup"][1:])}, 422, "invalid_parameter"),
    ],
)
def test_a_request_that_lacks_something_is_refused(client, route, files, status, code):
    assert_problem(client.post(route, files=files), status, code)
