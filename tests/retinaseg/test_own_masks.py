import cv2
import numpy as np
import pytest
from PIL import Image

import retinaseg
from retinaseg.catalogue.columns import dictionary
from retinaseg.files.inputs import file_or_array
from retinaseg.files.masks import read_mask
from tests.support.pictures import dice, ellipse, saved

SHAPE = (300, 400)
DISC, CUP = (ellipse(SHAPE, (200, 150), (radius, radius)) for radius in (80, 40))
LINE = np.zeros(SHAPE, bool)
LINE[20:26, 50:350] = True


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: mask,
        lambda mask: mask.astype(int),
        lambda mask: np.dstack([mask * np.uint8(255)] * 3),
        Image.fromarray,
        lambda mask: saved(mask.astype(np.uint8)),
        lambda mask: saved(~mask),
        lambda mask: Image.fromarray(~mask),
        lambda mask: np.where(mask[..., None], (255, 0, 0), 255),
        lambda mask: saved(mask * np.uint8(255), "JPEG"),
    ],
    ids=["boolean", "0/1", "RGB", "Pillow", "0/1 file", "dark on white", "the same by Pillow", "red on white", "JPEG"],
)
def test_a_mask_however_it_comes(form):
    found = retinaseg.measure(disc=form(DISC), cup=form(CUP), eye="right", pixel_size_um=10)
    assert (found.cdr.vertical, found.rim.nasal.um) == pytest.approx((0.5, 400), rel=0.02)
    assert not found.warnings
    assert found.measurements is None


def one_colour_palette(mask):
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette([0] * 6)
    return image


@pytest.mark.parametrize("name", ["vessel", "field"])
@pytest.mark.parametrize(
    "image",
    [
        *(
            Image.fromarray(np.dstack([*np.full((colours, *SHAPE), grey), DISC * 255]).astype(np.uint8))
            for colours in (1, 3)
            for grey in (0, 255)
        ),
        Image.fromarray(np.dstack([DISC, DISC, DISC, np.full(SHAPE, 255)]).astype(np.uint8)),
        one_colour_palette(DISC),
    ],
    ids=["black LA", "white LA", "black RGBA", "white RGBA", "opaque 0/1", "palette"],
)
def test_a_mask_that_its_colours_do_not_show(tmp_path, image, name):
    image.save(file := tmp_path / "mask.png")
    for form in (file, image):
        assert np.array_equal(read_mask(file_or_array(form, f"{name} mask"), name), DISC)


def test_either_kind_alone_tells_the_ring_in_view():
    rows = (retinaseg.measure(disc=CUP, field=DISC | True, **{kind: LINE}).row() for kind in ("artery", "vein"))
    assert [row["ring_in_view"] for row in rows] == [1, 1]


def test_a_disc_drawn_as_its_rim_and_a_cup_that_strays():
    assert retinaseg.measure(disc=DISC & ~CUP, cup=CUP).cdr == retinaseg.measure(disc=DISC, cup=CUP).cdr
    assert retinaseg.measure(disc=DISC, cup=np.roll(CUP, 60, 1)).warnings[0].code == "cup_outside_disc"


def test_any_subset():
    assert retinaseg.measure(disc=DISC).disc.area == DISC.sum()
    found = retinaseg.measure(artery=LINE, vein=LINE[::-1], field=np.ones(SHAPE, bool))
    assert (found.cdr.vertical, found.vessel_density, found.measurements.veins.density) == (None, 0.03, 0.015)
    assert found.measurements.arteries.mean_calibre.px == pytest.approx(6, rel=0.05)
    assert retinaseg.measure(vessel=LINE & False).vessel_density == 0
    alone = retinaseg.measure(artery=LINE)
    assert alone.measurements.veins is None
    assert "one_kind_only" in str(alone.warnings)


@pytest.mark.parametrize(
    ("masks", "said"),
    [
        ({}, "at least one"),
        ({"disc": DISC, "cup": CUP[:200]}, "disc is 400 x 300, cup is 400 x 200"),
        ({"vessel": LINE * 0.9}, "Threshold it"),
        ({"disc": DISC[None]}, "channels first"),
        ({"disc": "no-such-disc.png"}, "no-such-disc.png"),
        ({"cup": CUP}, "disc mask too"),
        ({"disc": DISC & False}, "empty"),
        ({"disc": DISC, "cup": DISC.astype(np.uint8) + CUP}, "three values"),
        ({"disc": saved(DISC * np.uint8(110) + CUP * np.uint8(145), "JPEG")}, "three values"),
        ({"disc": DISC * np.uint8(50) + CUP * np.uint8(205)}, "three values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(masks, said):
    with pytest.raises(retinaseg.Refusal, match=said):
        retinaseg.measure(**masks)


@pytest.mark.parametrize("fovea", [(401, 10), (230, 150), (10, -1), (float("nan"), 1), (1, 2, 3), "12", ("a", "b")])
def test_a_fovea_that_is_no_place_in_the_masks_or_lies_on_the_disc(fovea):
    with pytest.raises(retinaseg.Refusal, match="fovea"):
        retinaseg.measure(disc=DISC, fovea=fovea)


def test_a_row_has_the_same_columns_of_a_cohort_whatever_the_masks():
    row = retinaseg.measure(disc=DISC, cup=CUP, fovea=(30, 160)).row()
    assert row.keys() == retinaseg.measure(vessel=LINE).row().keys() < dictionary().keys()
    assert (row["cdr_vertical"], row["fovea_x"], row["width"]) == (pytest.approx(0.5, abs=0.01), 30, 400)
    assert (row["warnings"], row["avr"]) == ("eye_unknown", None)


BARS = np.zeros(SHAPE, np.uint8)  # 1 is an artery, 2 a vein and 3 their crossing
BARS[40:44, 50:350], BARS[60:240, 100:104], BARS[40:44, 100:104] = 1, 2, 3
BLACK, WHITE, RED, GREEN, BLUE = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)


def coloured(*colours):
    return np.array(colours, np.uint8)[BARS]


SCHEMES = {
    "RITE": coloured(BLACK, RED, BLUE, GREEN),
    "a channel each": coloured(BLACK, (255, 0, 255), (0, 255, 255), WHITE),
    "muted, on white": coloured(WHITE, (214, 39, 40), (31, 119, 180), (0, 160, 0)),
    "dark": coloured(BLACK, (255, 0, 0), (0, 0, 100), (255, 0, 0)),
    "classes": BARS,
    "RAVIR": coloured(0, 128, 255, 128),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_arteries_and_veins_in_one_picture(scheme):
    found = retinaseg.measure(artery_vein=saved(SCHEMES[scheme]), field=np.ones(SHAPE, bool))
    trees = found.measurements.arteries, found.measurements.veins
    assert [tree.density for tree in trees] == pytest.approx([1200 / BARS.size, 720 / BARS.size])
    assert ("artery_level_assumed" in found.row()["warnings"]) == (SCHEMES[scheme].ndim == 2)


@pytest.mark.parametrize("name", ["vessel", "artery", "disc"])
@pytest.mark.parametrize("format", ["PNG", "JPEG"])
@pytest.mark.parametrize("scheme", ["RITE", "a channel each", "classes", "RAVIR"])
def test_such_a_picture_is_no_single_structure(scheme, format, name):
    with pytest.raises(retinaseg.Refusal, match="several structures" if name == "disc" else "as artery_vein"):
        read_mask(saved(SCHEMES[scheme], format), name)


@pytest.mark.parametrize(
    "picture",
    [
        saved(coloured(BLACK, RED, RED, RED), "JPEG"),
        coloured(0, 254, 255, 255),
        cv2.blur(coloured(0, 255, 255, 255), (2, 1)),
        cv2.blur(coloured(0, 255, 255, 255), (2, 2)),
    ],
    ids=["red JPEG", "rounded", "shifted", "resized"],
)
def test_soft_edges_are_no_second_structure(picture):
    assert dice(read_mask(picture, "vessel"), BARS > 0) > 0.85


@pytest.mark.parametrize(
    ("masks", "said"),
    [
        ({"artery_vein": coloured(BLACK, RED, GREEN, BLUE)}, "don't say which"),
        ({"artery_vein": coloured(BLACK, RED, RED, RED)}, "don't say which"),
        ({"artery_vein": BARS > 0}, "the levels 0, 1\\."),
        ({"artery_vein": BARS, "vein": LINE}, "not both"),
        ({"artery_vein": BARS, "vessel": LINE[:200]}, "artery_vein is 400 x 300"),
    ],
)
def test_arteries_and_veins_that_are_unclear_are_refused(masks, said):
    with pytest.raises(retinaseg.Refusal, match=said):
        retinaseg.measure(**masks)


def test_a_vessel_mask_is_measured_as_given_beside_wider_arteries_and_veins():
    wider = np.roll(LINE, 3, 0) | LINE
    for kinds in ({"artery": wider, "vein": LINE[::-1]}, {"artery_vein": BARS}):
        assert retinaseg.measure(vessel=LINE, field=np.ones(SHAPE, bool), **kinds).vessel_density == LINE.mean()


@pytest.mark.parametrize("period", [4, 12])
def test_a_fine_grid_is_refused_before_it_is_traced(period, monkeypatch):
    monkeypatch.setattr("retinaseg.result.measuring.measure_vessels", None)
    rows, columns = np.ogrid[:1000, :1000]
    with pytest.raises(retinaseg.Refusal, match="far more lines"):
        retinaseg.measure(vessel=(rows % period == 1) | (columns % period == 1), field=rows + columns >= 0)


def test_in_a_large_mask_a_vessel_of_neither_kind_still_takes_the_nearest(monkeypatch):
    vessel, artery, vein = np.zeros((3, 400, 400), bool)
    vessel[100:105, 20:380] = vessel[300:305, 20:380] = artery[100:105, 20:200] = vein[300:305, 20:200] = True
    exact = retinaseg.measure(vessel=vessel, artery=artery, vein=vein)
    monkeypatch.setattr("retinaseg.own_masks.measuring.MOST_PIXELS", 0)
    assert retinaseg.measure(vessel=vessel, artery=artery, vein=vein) == exact
    assert exact.measurements.arteries.density == exact.measurements.veins.density
