import io
import json

import pytest
from playwright.sync_api import expect, sync_playwright

from service.benchmark.server import LocalServer
from tests.support.dicom import dicom
from tests.support.pictures import fundus, jpeg, opened, saved
from tests.support.serving import tool

expect.set_options(timeout=60_000)
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    path = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[ONLY_LOOPBACK])


@pytest.fixture
def page(browser):
    """Fails a test that meets a script error, or asks another host for anything."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", faults.append)
    own = ("http://127.0.0.1:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def upload(page, files):
    page.set_input_files(
        "#files", [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    )


def test_the_sample_by_keyboard(page, server):
    page.goto(server.url)
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#cdr")).to_contain_text("0.")
    expect(page.locator(".rim polyline")).to_be_visible()
    expect(page.locator("#layers canvas")).to_have_count(5)

    def yellow():
        red, green, blue = opened(page.locator("#stage").screenshot())[..., :3].transpose(2, 0, 1)
        return ((red > 200) & (green > 190) & (blue < 90)).sum()

    with_arteries = yellow()
    page.get_by_label("Arteries").press("Space")
    assert yellow() < with_arteries / 20
    page.get_by_label("Opacity").press("Home")
    expect(page.locator("[data-layer=vein]")).to_have_css("opacity", "0")

    fitted = page.locator("#layers").bounding_box()
    page.locator("#stage").press("+")
    zoomed = page.locator("#layers").bounding_box()
    page.locator("#stage").press("ArrowRight")
    assert zoomed["width"] == pytest.approx(1.4 * fitted["width"], abs=1)
    assert page.locator("#layers").bounding_box()["x"] == pytest.approx(zoomed["x"] - 40, abs=1)


def test_several_files_errors_and_downloads(page, server):
    page.goto(server.url)
    name = "<img src=x onerror=alert(1)>.dcm"
    blank, no_disc = saved(0 * fundus()), saved(fundus()[:, 220:], "TIFF")
    upload(page, {name: dicom(fundus(), Laterality="R"), "blank.png": blank, "macula.tif": no_disc})
    expect(page.locator("#panel")).to_contain_text("right, from DICOM")
    expect(page.locator("#status")).to_contain_text(name)
    assert page.locator("img").count() == 0

    def download(label):
        with page.expect_download() as event:
            page.get_by_role("button", name=label).click()
        return event.value.path().read_bytes()

    assert opened(download("cup mask")).shape == fundus().shape[:2]
    assert json.load(io.BytesIO(download("measurements")))["disc-cup"]["eye"] == "right"
    assert download("overlay").startswith(b"\xff\xd8")

    page.get_by_role("button", name="macula.tif").click()
    expect(page.get_by_role("alert")).to_contain_text("No optic disc was found")
    expect(page.locator("#layers canvas")).to_have_count(3)
    page.get_by_role("button", name="blank.png").click()
    expect(page.get_by_role("alert")).to_contain_text("doesn't look like a fundus")
    page.get_by_role("button", name="Segment anyway").click()
    expect(page.locator("#panel")).to_contain_text("may mean nothing")


def test_a_drop_on_a_phone_with_a_key(page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 740})
    with LocalServer(tmp_path / "log", api_key="sesame") as server:
        page.goto(server.url)
        files = "b => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(b)], 'eye')); return d }"
        page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(files, list(jpeg()))})
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#cdr")).to_contain_text("0.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_api_docs_work_offline(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/segment/disc-cup").first).to_be_visible()
