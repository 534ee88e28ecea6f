import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.support.dicom import dicom
from tests.support.pictures import DISC, FOVEA, fundus, opened, saved
from tests.support.serving import missing, until
from tests.support.viewer.actions import (
    corrected_cdr,
    download,
    entry,
    finished,
    middle,
    press,
    swipe,
    unzipped,
    upload,
)

AXE = Path(__file__).parents[3] / ".tools/node_modules/axe-core/axe.min.js"

# Lists each text that leaves the window or its control, and each pair of texts that touch.
CRAMPED_TEXTS = """(selector) => {
    const walker = document.createTreeWalker(document.querySelector(selector), NodeFilter.SHOW_TEXT);
    const [texts, faults] = [[], []];
    while (walker.nextNode()) {
        const node = walker.currentNode, parent = node.parentElement, text = node.data.trim();
        if (!text || !parent.checkVisibility() || parent.closest("option, #list")) continue;
        const range = new Range();
        range.selectNodeContents(node);
        const cell = parent.closest("td, th, dd, dt, button");
        const frame = parent.closest("button, svg, .stage")?.getBoundingClientRect() ?? { left: 0, right: 360 };
        for (const box of range.getClientRects()) {
            if (box.left < Math.max(frame.left, 0) - 1 || box.right > Math.min(frame.right, 360) + 1) faults.push(text);
            if (cell) texts.push({ text, cell, box });
        }
    }
    const touch = (a, b) => Math.abs(a.y - b.y) < a.height / 2 && a.left < b.right + 4 && b.left < a.right + 4;
    texts.forEach((one, at) => texts.slice(at + 1).forEach((other) => {
        const areApart = !one.cell.contains(other.cell) && !other.cell.contains(one.cell);
        if (areApart && touch(one.box, other.box)) faults.push(`${one.text} | ${other.text}`);
    }));
    return faults;
}"""


def width(page):
    return page.locator("#layers").bounding_box()["width"]


def pixels(page, test):
    return test(*opened(page.locator("#stage").screenshot())[..., :3].transpose(2, 0, 1)).sum()


def test_the_sample_by_keyboard(page, server):
    page.goto(server.url)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#cdr")).to_contain_text("0.")
    expect(page.locator(".rim polyline")).to_be_visible()
    expect(page.locator("#layers canvas")).to_have_count(3)

    def yellow(red, green, blue):
        return (red > 200) & (green > 190) & (blue < 90)

    with_arteries = pixels(page, yellow)
    page.get_by_label("Arteries").press("Space")
    assert pixels(page, yellow) < with_arteries / 20
    page.get_by_label("Opacity").press("Home")
    expect(page.locator("canvas[data-layer=vein]")).to_have_css("opacity", "0")

    fitted = width(page)
    page.locator("#stage").press("+")
    zoomed = page.locator("#layers").bounding_box()
    page.locator("#stage").press("ArrowRight")
    assert zoomed["width"] == pytest.approx(1.4 * fitted, abs=1)
    assert page.locator("#layers").bounding_box()["x"] == pytest.approx(zoomed["x"] - 40, abs=1)


def test_dicom_no_disc_and_no_fundus(empty):
    page, blank, no_disc = empty, saved(0 * fundus()), saved(fundus()[:, 220:], "TIFF")
    upload(page, {"a.dcm": dicom(fundus(), Laterality="R"), "blank.png": blank, "macula.tif": no_disc})
    expect(page.locator("#findings")).to_contain_text("right, from DICOM")

    entry(page, "macula.tif").click()
    expect(page.locator("#findings")).to_contain_text("No disc was found")
    expect(page.locator("#layers canvas")).to_have_count(3)
    entry(page, "blank.png").click()
    expect(page.locator("#error")).to_contain_text("doesn't look like a fundus")
    press(page, "Segment anyway")
    expect(page.locator("#findings")).to_contain_text("may mean nothing")


def test_the_fovea_the_grade_and_one_photographs_downloads(loaded, reply):
    grades = [reply["quality"]["grade"], reply["disc_cup"]["disc_quality"]["grade"]]
    expect(loaded.locator("#findings .tag")).to_have_text(grades)
    (x, y), box = middle(loaded.locator("#drawing [data-layer=fovea]")), loaded.locator("#layers").bounding_box()
    scale = box["width"] / fundus().shape[1]
    assert ((x - box["x"]) / scale, (y - box["y"]) / scale) == pytest.approx(FOVEA, abs=15)

    assert opened(download(loaded, "cup mask").read_bytes()).shape == fundus().shape[:2]
    assert opened(download(loaded, "overlay").read_bytes()).shape == fundus().shape
    assert json.loads(download(loaded, "measurements").read_bytes())["disc-cup"]["cdr"] == reply["disc_cup"]["cdr"]


def test_the_vessel_measures_are_the_replys_with_its_marks(loaded, reply):
    measures, panel = reply["vessel"]["measurements"], loaded.locator("#panel")
    shown = {
        "avr": ("Artery-to-vein ratio", measures["avr"], "{:.2f}"),
        "curvature": ("Radians per DD", measures["vessels"]["curvature"]["per_disc_diameter"], "{:.2f}"),
        "arcade_angle": ("Arcade angle", measures["arcade_angle"], "{:.0f}°"),
        "regions.superior": ("Density in the upper half", measures["regions"]["superior"]["density"], "{:.1%}"),
    }
    for key, (label, value, form) in shown.items():
        text = "\N{EN DASH}" if value is None else form.format(value)
        expect(panel).to_contain_text(label + " *" * (key in measures["experimental"]) + text)
    expect(panel).to_contain_text(f"Disc to fovea{reply['disc_fovea']['distance']['px']:.1f} px")


def turned_by_exif(upright):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(upright.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)


def turned_by_xmp(upright):
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="3"/></x:xmpmeta>'
    return saved(upright.transpose(Image.Transpose.ROTATE_180), "JPEG", xmp=xmp)


@pytest.mark.parametrize("turned", [turned_by_exif, turned_by_xmp])
def test_a_large_turned_jpeg_is_shown_whole_and_upright(empty, turned):
    content = turned(Image.fromarray(fundus()).resize((2158, 2080)))
    empty.set_input_files("#files", {"name": "eye.jpg", "mimeType": "image/jpeg", "buffer": content})
    expect(empty.locator("#layers canvas").first).to_have_attribute("width", "2158")
    empty.get_by_label("Opacity").press("Home")
    shown = Image.fromarray(opened(empty.locator("#layers").screenshot())[..., :3]).resize(fundus().shape[1::-1])
    assert np.abs(np.asarray(shown, int) - fundus()).mean() < 3
    press(empty, "Accept")
    mask = opened(unzipped(download(empty, "Download corrections"))["masks/eye.png"])
    assert mask.shape == (2080, 2158)
    assert mask[round(3.25 * DISC[1]), round(3.25 * DISC[0])] == 0


def test_the_settings_reach_the_server_and_one_unit_holds(page, server, reply):
    page.goto(server.url)
    pixel_size, model = page.get_by_label("Pixel size"), "{name}:{version}".format(**reply["disc_cup"]["model"])
    pixel_size.fill("nine")
    pixel_size.press("Enter")
    expect(page.locator("#settings-error")).to_contain_text("The pixel size is a number from")
    pixel_size.fill(" 18,5")
    pixel_size.press("Enter")
    page.get_by_label("Cup style").select_option("wide")
    page.get_by_label("Disc model").select_option(model)
    with page.expect_request(re.compile("disc_cup_model=" + model.replace(":", "%3A"))):
        upload(page, ["eye.jpg"])
    page.get_by_role("combobox", name="Eye").select_option("right")
    expect(page.locator("#findings")).to_contain_text("right, as given")
    assert float(page.locator("#cdr").text_content()) > reply["disc_cup"]["cdr"]["vertical"] + 0.05

    rim = json.loads(download(page, "measurements").read_bytes())["disc-cup"]["rim"]
    text = page.locator("#measurements").text_content()
    assert " px" not in text
    assert f"Inferior rim{18.5 * rim['inferior']['px']:.0f} µm" in text
    top = page.locator(".rim text", has_text="µm").text_content()
    assert int(top.split()[0]) == pytest.approx(18.5 * max(rim["profile_px"]), abs=1)


def test_settings_go_to_all_but_the_eye(loaded):
    upload(loaded, ["other.jpg"])
    finished(loaded, 2)
    loaded.get_by_role("combobox", name="Eye").select_option("right")
    loaded.get_by_label("Cup style").select_option("own")
    loaded.get_by_label("Power").fill("0,8")
    loaded.keyboard.press("Enter")
    finished(loaded, 2)
    with loaded.expect_request(re.compile(r"analyse\?preview=true&cup_style=0.8$")):
        press(loaded, "Apply to all")
    entry(loaded, "eye.jpg").click()
    expect(loaded.get_by_label("Power")).to_have_value("0.8")
    expect(loaded.get_by_role("combobox", name="Eye")).to_have_value("")


def test_the_wheel_zooms_in_proportion(loaded):
    def growth(*deltas):
        press(loaded, "Fit")
        fitted = width(loaded)
        for delta in deltas:
            loaded.dispatch_event("#stage", "wheel", {"deltaY": delta})
        return width(loaded) / fitted

    assert 1 < growth(-2) < 1.01
    assert 1.1 < growth(-100) < 1.4
    assert growth(*[-10] * 10) == pytest.approx(growth(-100), rel=0.001)


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_on_a_phone_one_finger_scrolls_and_two_zoom(loaded):
    expect(loaded.locator("#layers canvas")).to_have_count(3)
    assert loaded.evaluate("document.documentElement.scrollWidth") <= 360
    # A cup of 20 pixels has an edge of 60.
    assert pixels(loaded, lambda red, green, blue: (red < 90) & (green > 170) & (blue > 120) & (blue < 190)) > 60

    fitted, (x, y) = width(loaded), middle(loaded.locator("#stage"))
    swipe(loaded, ((x - 30, y), (x - 90, y)), ((x + 30, y), (x + 90, y)))
    until(lambda: width(loaded) > 2 * fitted)
    before, place = loaded.evaluate("scrollY"), loaded.locator("#layers").get_attribute("style")
    swipe(loaded, ((x, y + 80), (x, y - 80)))
    until(lambda: loaded.evaluate("scrollY") > before + 80)
    assert loaded.locator("#layers").get_attribute("style") == place


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_large_text_on_a_phone_is_neither_cut_off_nor_run_together(empty):
    page = empty

    def assert_readable(name, selector="body"):
        for size in (16, 21, 32):
            page.evaluate("(size) => { document.documentElement.style.fontSize = `${size}px`; }", size)
            assert page.evaluate(CRAMPED_TEXTS, selector) == [], (name, size)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, (name, size)

    upload(page, ["left_eye_of_a_long_name_2024.jpg", "other.jpg"])
    finished(page, 2)
    press(page, "Correct outlines")
    press(page, "Cup larger")
    corrected_cdr(page)
    assert_readable("correcting")
    page.click("#number-rim_inferior_px")
    expect(page.locator("#explanation-caption")).to_contain_text("Each sector's width")
    assert_readable("explaining")
    press(page, "Compare")
    expect(page.locator("#compare-findings .rim")).to_be_visible()
    assert_readable("comparing", "#comparison")


@pytest.mark.parametrize("page", ["desktop", "phone"], indirect=True)
def test_axe_finds_nothing(empty):
    if not AXE.exists():
        missing("axe-core")
    page = empty
    page.evaluate(AXE.read_text(encoding="utf-8"))

    def violations():
        report = page.evaluate("axe.run({ rules: { 'target-size': { enabled: true } }, resultTypes: ['violations'] })")
        assert len(report["passes"]) > 20
        return {rule["id"]: [node["html"][:120] for node in rule["nodes"]] for rule in report["violations"]}

    assert violations() == {}
    upload(page, {"notes.txt": b"no picture" * 20})
    expect(page.locator("#error")).not_to_be_empty()
    page.evaluate("document.getElementById('key-form').hidden = false")
    assert violations() == {}
    upload(page, ["eye.jpg"])
    finished(page, 2)
    press(page, "Correct outlines")
    press(page, "Cup larger")
    corrected_cdr(page)
    assert violations() == {}


def test_the_api_docs_work_offline(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/segment/disc-cup").first).to_be_visible()
