"""Working the viewer's page, as a grader does."""

import csv
import io
import json
import zipfile

from playwright.sync_api import expect

from tests.support.pictures import jpeg
from tests.support.serving import until

expect.set_options(timeout=120_000)
ANALYSE = "**/analyse?*"


def upload(page, files):
    """`files` holds each name's content, or is only names, for the sample."""
    files = files if isinstance(files, dict) else dict.fromkeys(files, jpeg())
    page.set_input_files("#files", [{"name": name, "mimeType": "", "buffer": file} for name, file in files.items()])


def replay(page, reply):
    """Answers for the sample with a reply that the server gave before. Other files go to the server."""
    body = json.dumps(reply)

    def answer(route):
        is_sample = route.request.post_data_buffer == jpeg()
        route.fulfill(body=body, content_type="application/json") if is_sample else route.continue_()

    page.route(ANALYSE, answer)


def hold(page, act):
    """The analysis that `act` leads to, unanswered."""
    held = []
    page.route(ANALYSE, lambda route: held.append(route), times=1)
    act()
    return until(lambda: page.evaluate("true") and held)[0]  # playwright hears of a request only during a call


def finished(page, count):
    """Every photograph has had its turn, and is kept."""
    expect(page.locator("#list li")).to_have_count(count)
    expect(page.locator("#summary")).not_to_contain_text("waiting")
    expect(page.locator("#kept")).not_to_have_attribute("aria-busy", "true")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def entry(page, name):
    return page.locator(".entry").filter(has=page.get_by_text(name, exact=True))


def names(page):
    return page.locator("#list .name").all_text_contents()


def handle(page, kind, where):
    return page.get_by_label(f"{kind} handle, {where}", exact=True)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, locator, right, down):
    x, y = middle(locator)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y + down, steps=3)
    page.mouse.up()


def swipe(page, *strokes):
    """Real touches, which the browser may take for scrolling. A stroke is a finger's first and last point."""
    session, steps = page.context.new_cdp_session(page), 6
    for step in range(steps + 1):
        points = [
            {"id": finger, "x": x0 + (x1 - x0) * step / steps, "y": y0 + (y1 - y0) * step / steps}
            for finger, ((x0, y0), (x1, y1)) in enumerate(strokes)
        ]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def corrected_cdr(page):
    expect(page.locator("#status")).to_contain_text("corrected")
    return float(page.locator("#cdr").text_content())


def download(page, name):
    with page.expect_download(timeout=120_000) as event:
        page.get_by_role("button", name=name).click()
    return event.value.path()


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        assert len({name.casefold() for name in archive.namelist()}) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def rows_of(content):
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
