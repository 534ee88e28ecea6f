"""Every number that uses the disc uses the outline that is shown, and is withheld with it."""

import cv2
import numpy as np
import pytest
from PIL import Image

import retinaseg
from model_store.imaging.geometry import Circle
from retinaseg.catalogue.warnings import warning
from tests.support.pictures import DISC, fundus

PICTURES = {"ordinary": fundus(), "stretched": cv2.resize(fundus(), (800, 560), interpolation=cv2.INTER_AREA)}


def assert_same_numbers(corrected, result):
    row = result.row()
    assert {name: (value, row[name]) for name, value in corrected.row().items() if value != row[name]} == {}


def accepted(result):
    return retinaseg.remeasure(result, disc=result.disc_mask, cup=result.cup_mask)


@pytest.fixture(scope="module")
def result():
    return retinaseg.analyse(fundus(), pixel_size_um=18)


@pytest.mark.parametrize("name", PICTURES)
def test_accepting_the_models_outline_changes_no_number_here_or_through_a_server(name, server):
    for analyse in (retinaseg.analyse, retinaseg.Client(server.url).analyse):
        result = analyse(PICTURES[name], pixel_size_um=18.123456789)
        assert result.measurements.bifurcation_angle is not None
        assert_same_numbers(accepted(result), result)


def test_the_ruler_is_the_outline_that_is_shown(result):
    circle = Circle.of(result.disc_mask)
    assert result.measurements.disc_diameter_px == pytest.approx(circle.diameter, rel=1e-5)
    distance = np.hypot(result.fovea.x - circle.x, result.fovea.y - circle.y)
    assert result.disc_fovea.distance.px == pytest.approx(distance, rel=1e-5)


def test_the_vessels_alone_are_measured_with_the_same_disc(result, server):
    for analyse in (retinaseg.analyse, retinaseg.Client(server.url).analyse):
        alone = analyse(fundus(), pixel_size_um=18, task="vessel")
        assert alone.measurements == result.measurements
        assert alone.vessel.numbers.disc == result.disc_cup.numbers.disc
        assert alone.row()["ruler_model"] == result.row()["disc_cup_model"]
        assert alone.disc_mask is None
        assert alone.segments().equals(result.segments())


def test_a_mask_alone_runs_no_disc_network_and_gives_no_number_that_needs_one(client):
    reply = client.post("/segment/vessel", content=cv2.imencode(".png", fundus()[..., ::-1])[1].tobytes()).json()
    assert len(reply["provenance"]["weights_sha256"]) == 2
    assert reply["disc_fovea"] is None
    assert reply["warnings"] == []


def test_whatever_moves_with_the_disc_is_withheld_with_it(result, monkeypatch):
    other = Circle(DISC[0] + 60, DISC[1] + 40, 70)
    shape = result.disc_mask.shape
    moved = retinaseg.remeasure(result, disc=other.mask(shape), cup=Circle(other.x, other.y, 45).mask(shape)).row()
    row = result.row()
    boxes = {f"{kind}_{name}" for kind in ("disc", "cup") for name in ("x", "y", "width", "height", "area")}
    follow_the_disc = {name for name in moved if moved[name] != row[name]} - boxes - {"warnings"}
    assert {"bifurcation_angle", "sparsity_px", "disc_fovea_angle", "vessel_calibre_disc_diameters"} <= follow_the_disc

    unreadable = warning("disc_unreadable", advice="shadow.")
    monkeypatch.setattr("retinaseg.result.building.about_outlines", lambda *_: [unreadable])
    withheld = retinaseg.analyse(fundus(), pixel_size_um=18)
    assert {name for name in follow_the_disc if withheld.row()[name] is not None} == set()
    assert unreadable in withheld.vessel.numbers.warnings
    assert withheld.row()["vessel_calibre_um"] == row["vessel_calibre_um"]
    assert withheld.segments()["order"].null_count == withheld.segments().num_rows
    assert_same_numbers(accepted(withheld), result)
    assert retinaseg.analyse(fundus(), pixel_size_um=18, keep_doubtful=True).measurements == result.measurements


def test_masks_without_a_disc_have_no_bifurcation_angle(result):
    measures = retinaseg.measure(vessel=result.vessel_mask, artery=result.artery_mask).measurements
    assert measures.bifurcation_angle is None
    assert measures.arteries.bifurcation_angle is None
    assert measures.sparsity.px > 0


def palm(data, name, **options):
    file = next(file for file in sorted((data / "PALM").rglob(f"{name}.*")) if "mask" not in str(file).lower())
    return retinaseg.analyse(Image.open(file), **options)


def test_a_myopic_discs_numbers_barely_move_when_its_outline_moves_by_a_pixel(data):
    result = palm(data, "P0018", keep_doubtful=True)
    before = result.row()
    after = retinaseg.remeasure(result, disc=np.roll(result.disc_mask, 1, axis=1)).row()
    assert after["vessel_calibre_disc_diameters"] == before["vessel_calibre_disc_diameters"] is not None
    assert after["disc_fovea_distance_disc_diameters"] == pytest.approx(
        before["disc_fovea_distance_disc_diameters"], rel=0.01
    )


@pytest.mark.parametrize("name", ["P0018", "P0102"])
def test_a_rejected_myopic_disc_is_no_ruler(data, name):
    row = palm(data, name).row()
    assert row["cdr_withheld"] == "disc_unreadable"
    assert row["vessel_density"] > 0
    assert [row[column] for column in ("disc_diameter_px", "crae_px", "bifurcation_angle", "arcade_angle")] == [
        None
    ] * 4


def test_a_tight_crop_of_the_disc_has_no_calibres_and_says_why():
    x, y, _ = DISC
    row = retinaseg.analyse(fundus()[y - 85 : y + 85, x - 85 : x + 85]).row()
    assert row["ring_in_view"] < 0.1
    assert [row[name] for name in ("crae_px", "crve_px", "avr", "avr_wide")] == [None] * 4
    assert "ring_out_of_view" in row["warnings"]
