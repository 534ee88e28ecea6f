import base64
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import retinaseg
from model_store.imaging.cdr import extent
from model_store.imaging.geometry import main_blob
from retinaseg.files.archive import folder_or_archive
from service.cli import app
from tests.support.pictures import ellipse, fundus, jpeg, mask_of, opened, saved
from tests.support.viewer.actions import (
    corrected_cdr,
    download,
    drag,
    entry,
    finished,
    handle,
    middle,
    press,
    replay,
    rows_of,
    swipe,
    unzipped,
    upload,
)
from training.datasets.folders import read_folders

TRACE_AND_FILL = """async ([png, box, size]) => {
    const [{ trace }, { LEVELS, maskOf }] = await Promise.all(
        ["trace", "masks"].map((name) => import(`/viewer/outlines/${name}.js`)));
    const disc = await trace(new Blob([new Uint8Array(png)]), box);
    return [...new Uint8Array(await (await maskOf({ disc }, size, LEVELS.disc)).arrayBuffer())];
}"""


def correction(page):
    """The only photograph's mask and row."""
    files = unzipped(download(page, "Download corrections"))
    (row,) = rows_of(files["corrections.csv"])
    return opened(files["masks/eye.png"]), row


def test_any_mask_comes_back_from_its_outline(empty):
    random, shape = np.random.default_rng(0), (70, 90)
    speck, corner = np.zeros(shape, bool), ellipse(shape, (2, 66), (25, 14), 30)
    speck[5, 7] = True
    ragged = [main_blob((ellipse(shape, (45, 35), (40, 30)) & (random.random(shape) < 0.7)) * 1.0) for _ in range(4)]
    for mask in (speck, corner, np.ones(shape, bool), *ragged):
        given = [list(saved(mask)), vars(extent(mask)), {"width": 90, "height": 70}]
        assert np.array_equal(opened(bytes(empty.evaluate(TRACE_AND_FILL, given))), 255 * mask)


def test_an_untouched_outline_is_the_models_own(loaded, reply):
    model = reply["disc_cup"]
    press(loaded, "Correct outlines")
    handle(loaded, "cup", "top").click()
    expect(loaded.locator("#save-corrections")).to_be_disabled()
    press(loaded, "Accept")
    expect(loaded.locator("#verdict")).to_have_text("accepted")
    mask, row = correction(loaded)
    assert np.array_equal(mask < 255, mask_of(model["disc_mask"]))
    assert np.array_equal(mask == 0, mask_of(model["cup_mask"]))
    assert float(row["cdr_vertical"]) == float(row["model_cdr_vertical"]) == model["cdr"]["vertical"]

    handle(loaded, "cup", "left").press("Shift+ArrowLeft")
    corrected_cdr(loaded)
    mask, row = correction(loaded)
    assert np.array_equal(mask < 255, mask_of(model["disc_mask"]))
    assert float(row["cdr_vertical"]) == model["cdr"]["vertical"]
    assert float(row["cdr_horizontal"]) == pytest.approx(
        (model["cup"]["width"] + 5) / model["disc"]["width"], abs=0.011
    )


def test_a_drag_moves_the_numbers_and_undo_and_reset_bring_them_back(loaded, reply):
    model = reply["disc_cup"]
    press(loaded, "Correct outlines")
    scale = loaded.locator("#layers").bounding_box()["width"] / fundus().shape[1]
    drag(loaded, handle(loaded, "cup", "bottom"), 0, 12 * scale)
    first = corrected_cdr(loaded)
    assert first == pytest.approx((model["cup"]["height"] + 12) / model["disc"]["height"], abs=0.016)
    expect(loaded.locator("#model-cdr")).to_contain_text(f"The model's own: {model['cdr']['vertical']:.2f}")
    expect(entry(loaded, "eye.jpg")).to_contain_text(f"{first:.2f} {reply['quality']['grade']} corrected")
    graded, own = loaded.get_by_role("row", name="Inferior rim").get_by_role("cell").all_text_contents()
    assert float(graded.split()[0]) < float(own.split()[0]) == pytest.approx(model["rim"]["inferior"]["px"], abs=0.06)

    handle(loaded, "disc", "top").press("Shift+ArrowUp")
    assert corrected_cdr(loaded) < first
    expect(handle(loaded, "disc", "top")).to_be_focused()
    loaded.keyboard.press("Control+z")
    assert corrected_cdr(loaded) == first
    press(loaded, "Reset")
    expect(loaded.locator("#cdr")).to_have_text(f"{model['cdr']['vertical']:.2f}")
    expect(loaded.locator("#verdict")).to_have_count(0)
    press(loaded, "Undo")
    assert corrected_cdr(loaded) == first


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_a_finger_drags_a_handle(loaded, reply):
    press(loaded, "Correct outlines")
    handle(loaded, "cup", "top").scroll_into_view_if_needed()
    (x, y), scrolled = middle(handle(loaded, "cup", "top")), loaded.evaluate("scrollY")
    swipe(loaded, ((x, y), (x, y - 30)))
    assert corrected_cdr(loaded) > reply["disc_cup"]["cdr"]["vertical"] + 0.1
    assert loaded.evaluate("scrollY") == scrolled
    assert middle(handle(loaded, "cup", "top")) == pytest.approx((x, y - 30), abs=2)


def test_a_cup_ends_at_the_disc(loaded, reply):
    press(loaded, "Correct outlines")
    drag(loaded, handle(loaded, "cup", "right"), 220, 0)
    expect(loaded.locator("#findings")).to_contain_text("Part of the cup lies outside the disc")
    assert np.array_equal(correction(loaded)[0] < 255, mask_of(reply["disc_cup"]["disc_mask"]))


def test_a_missed_cup_can_be_added(empty, reply):
    black, warnings = saved(np.zeros(fundus().shape[:2], bool)), [{"code": "no_cup", "message": "No cup was found."}]
    none = dict.fromkeys(("cup", "rim", "cdr_interval")) | {"cdr": dict.fromkeys(reply["disc_cup"]["cdr"])}
    part = reply["disc_cup"] | none | {"cup_mask": base64.b64encode(black).decode(), "warnings": warnings}
    replay(empty, reply | {"disc_cup": part, "warnings": warnings})
    upload(empty, ["eye.jpg"])
    expect(empty.locator("#findings")).to_contain_text("No cup was found")
    press(empty, "Correct outlines")
    press(empty, "Draw the cup")
    empty.keyboard.press("Enter")
    assert corrected_cdr(empty) == pytest.approx(0.35, abs=0.02)
    expect(empty.locator("#findings")).not_to_contain_text("No cup was found")


def test_a_correction_outlives_another_result(loaded, reply):
    press(loaded, "Correct outlines")
    press(loaded, "Cup larger")
    cdr, (before, _) = corrected_cdr(loaded), correction(loaded)
    part = reply["disc_cup"] | {"eye": "right", "eye_source": "caller"}
    replay(loaded, reply | {"disc_cup": part})
    loaded.get_by_role("combobox", name="Eye").select_option("right")
    expect(loaded.locator("#findings")).to_contain_text("right, as given")
    assert corrected_cdr(loaded) == cdr
    mask, row = correction(loaded)
    measured = retinaseg.measure(disc=mask < 255, cup=mask == 0, eye="right")
    assert np.array_equal(mask, before)
    assert float(row["rim_nasal_px"]) == measured.rim.nasal.px


def test_training_and_calibration_take_the_archive(empty, reply, tmp_path):
    given = [
        "12_left.jpg",
        "12_LEFT.png",
        "12_right.jpg",
        "<img onerror>.jpg",
        "=1+1.jpg",
        "con.jpg",
        "IM0001",
        "z.jpg",
    ]
    upload(empty, given)
    finished(empty, len(given))
    press(empty, "Correct outlines")
    for name in given[:-1]:
        entry(empty, name).click()
        press(empty, "Cup larger" if name == "12_right.jpg" else "Accept")
    files = unzipped(path := shutil.copy(download(empty, "Download corrections"), tmp_path / "corrections.zip"))
    stems = ["_img onerror_", "=1+1", "12_left", "12_LEFT_v2", "12_right", "_con", "IM0001"]
    images = [f"images/{stem}.{'png' if 'v2' in stem else 'jpg'}" for stem in stems]
    assert set(files) == {"corrections.csv", *images, *(f"masks/{stem}.png" for stem in stems)}
    assert all(files[image] == jpeg() for image in images)

    rows = {row["path"]: row for row in rows_of(files["corrections.csv"])}
    row, mask = rows["images/12_right.jpg"], opened(files["masks/12_right.png"])
    assert list(rows) == images
    assert [row["review"] for row in rows.values()].count("accepted") == 6
    assert mask.shape == fundus().shape[:2]
    assert np.unique(mask).tolist() == [0, 128, 255]
    assert float(row["cdr_area"]) == retinaseg.measure(disc=mask < 255, cup=mask == 0).cdr.area
    assert float(row["cdr_area"]) > float(row["model_cdr_area"]) == reply["disc_cup"]["cdr"]["area"]

    with folder_or_archive(path) as folder:
        samples = {sample.image.stem: sample for sample in read_folders(folder, "disc-cup")}
        assert set(samples) == set(stems)
        assert np.array_equal(samples["12_right"].labels().cup, mask == 0)
        assert {samples[stem].patient for stem in stems[2:5]} == {"12"}

    outputs = ["--out", str(tmp_path / "page.html"), "--json", str(tmp_path / "found.json")]
    assert CliRunner().invoke(app, ["calibrate", str(path), *outputs]).exit_code == 0
    cases = json.loads((tmp_path / "found.json").read_text())["cases"]
    assert sorted(case["graders"] for case in cases) == sorted(float(row["cdr_vertical"]) for row in rows.values())
