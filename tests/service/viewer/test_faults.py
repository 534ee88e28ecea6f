import re
import signal

import pytest
from playwright.sync_api import expect

from retinaseg.errors import MAX_FILE_BYTES
from service.benchmark.server import LocalServer
from tests.support.serving import until
from tests.support.viewer.actions import (
    ANALYSE,
    corrected_cdr,
    download,
    entry,
    finished,
    handle,
    hold,
    press,
    rows_of,
    unzipped,
    upload,
)

DASH = "\N{EN DASH}"


def test_a_server_that_wants_a_key_then_freezes_then_stops(page, tmp_path):
    error = page.locator("#error")

    def offer(key):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")

    with LocalServer(tmp_path / "log", api_key="open-sésame", request_timeout=200, threads=1) as server:
        assert server.client.post("/table", json=[]).status_code == 401
        page.clock.install()
        page.goto(server.url)
        upload(page, ["a.jpg"])
        expect(page.locator("#status")).to_have_text("Waiting for the API key…")
        offer(f"open{DASH}sésame")
        expect(page.locator("#key-error")).to_contain_text(f"It holds “{DASH}” (U+2013), a long dash")
        offer("open-barley")
        expect(page.locator("#key-error")).to_contain_text("it is wrong")
        offer(" open-sésame ")
        expect(page.locator("#cdr")).to_contain_text("0.")
        expect(page.locator("#key-form")).to_be_hidden()
        cdr = page.locator("#cdr").text_content()

        server.process.send_signal(signal.SIGSTOP)
        try:
            with page.expect_request(ANALYSE):
                upload(page, ["b.jpg", "c.jpg", "d.jpg"])
            page.clock.fast_forward(11_000)
            expect(page.locator("#status")).to_contain_text("slow to answer")
            with page.expect_request(ANALYSE):
                press(page, "Cancel")
            expect(error).to_have_text("Cancelled.")
            press(page, "Next photograph")
            page.clock.fast_forward(203_000)
            expect(error).to_contain_text("no answer in 200 s")
            expect(entry(page, "d.jpg")).to_contain_text("not sent")
        finally:
            server.process.kill()

    entry(page, "a.jpg").click()
    for button in ("Segment again", "Try again"):
        with page.expect_event("requestfailed"):
            press(page, button)
        expect(error).to_contain_text("The earlier result stays. The server can't be reached")
        expect(page.locator("#cdr")).to_have_text(cdr)
        expect(page.locator("#layers canvas")).to_have_count(3)


@pytest.mark.parametrize(
    ("status", "words"), [(413, "refused the upload as too large"), (502, "can't reach it"), (200, "A web page came")]
)
def test_a_proxys_page_is_put_in_words(empty, status, words):
    empty.route(ANALYSE, lambda route: route.fulfill(status=status, content_type="text/html", body="<h1>nginx</h1>"))
    with empty.expect_request(ANALYSE) as sent:
        upload(empty, ["eye.jpg"])
    expect(empty.locator("#error")).to_contain_text(words)
    expect(empty.locator("#error")).to_contain_text(f"Request id: {sent.value.headers['x-request-id']}")


def test_a_refusal_has_its_cause_and_the_logs_id(empty, server, tmp_path):
    upload(empty, {"notes.txt": b"no picture" * 20})
    expect(empty.locator("#error")).to_contain_text("Request id")
    identity = re.search(r"JPEG.* Request id: (\S+)$", empty.locator("#error").text_content())[1]
    assert until(lambda: [line["code"] for line in server.log() if line.get("request_id") == identity]) == [
        "unsupported_format"
    ]
    expect(empty.locator("#retry")).to_be_hidden()

    with (huge := tmp_path / "huge.tif").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    empty.set_input_files("#files", huge)
    expect(empty.locator("#error")).to_contain_text("larger than 64 MiB")


def test_a_correction_is_kept_while_it_cannot_be_measured(loaded, reply):
    loaded.route("**/measure?*", lambda route: route.abort())
    press(loaded, "Correct outlines")
    press(loaded, "Cup larger")
    expect(loaded.locator("#error")).to_contain_text("Your outlines are kept, but not measured")
    expect(loaded.locator("#cdr")).to_have_text(DASH)
    (row,) = rows_of(unzipped(download(loaded, "Download corrections"))["corrections.csv"])
    assert (row["review"], row["cdr_vertical"]) == ("corrected", "")
    (row,) = rows_of(unzipped(download(loaded, "Download results"))["results.csv"])
    assert (row["warnings"], row["cdr_vertical"], row["disc_area"]) == ("corrected not_measured", "", "")
    expect(loaded.locator("#saving")).to_contain_text("results.zip lacks numbers for 1 review")

    loaded.unroute("**/measure?*")
    press(loaded, "Try again")
    assert corrected_cdr(loaded) > reply["disc_cup"]["cdr"]["vertical"]
    expect(loaded.locator("#stage")).to_be_focused()


def test_the_focus_and_the_zoom_stay_when_a_result_arrives(loaded, reply):
    upload(loaded, ["other.jpg"])
    finished(loaded, 2)
    loaded.get_by_label("Sort").select_option("largest-cdr")
    press(loaded, "Correct outlines")
    press(loaded, "Zoom in")
    pixel_size, mask = loaded.get_by_label("Pixel size"), loaded.get_by_role("button", name="cup mask")
    controls = (
        entry(loaded, "other.jpg"),
        handle(loaded, "cup", "top"),
        mask,
        loaded.get_by_role("checkbox", name="Cup"),
    )
    for control, cdr in zip((*controls, pixel_size), (0.91, 0.11, 0.92, 0.12, 0.93), strict=True):
        route = hold(loaded, lambda: press(loaded, "Segment again"))
        control.focus()
        zoom = loaded.locator("#layers").get_attribute("style")
        if control is pixel_size:
            loaded.keyboard.type("1")
        part = reply["disc_cup"] | {"cdr": reply["disc_cup"]["cdr"] | {"vertical": cdr}}
        route.fulfill(json=reply | {"disc_cup": part})
        expect(loaded.locator("#cdr")).to_have_text(str(cdr))
        expect(control).to_be_focused()
        assert loaded.locator("#layers").get_attribute("style") == zoom
    expect(pixel_size).to_have_value("1")


def test_an_earlier_result_is_marked_in_the_download(loaded, reply):
    def row():
        return rows_of(unzipped(download(loaded, "Download results"))["results.csv"])[0]

    fresh = row()
    hold(loaded, lambda: press(loaded, "Segment again"))
    marked = fresh | {"warnings": f"earlier_result {fresh['warnings']}".strip()}
    assert "earlier_result" not in fresh["warnings"]
    assert row() == marked
    press(loaded, "Cancel")
    assert row() == marked


def test_a_calibrated_style_asks_for_its_power(loaded):
    asked = []
    loaded.on("request", lambda request: "/analyse" in request.url and asked.append(request.url))
    loaded.get_by_label("Cup style").select_option("own")
    expect(loaded.locator("#settings-error")).to_contain_text("Enter the power")
    with loaded.expect_request(ANALYSE):
        loaded.get_by_label("Power").fill("1,5")
        loaded.keyboard.press("Tab")
    expect(loaded.locator("#settings-error")).to_be_empty()
    assert len(asked) == 1
    assert "cup_style=1.5" in asked[0]
