import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from retinaseg.calibration.fitting import fit
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.outcome import LeftOut, Target
from retinaseg.calibration.page import write_page
from retinaseg.calibration.readings import POWERS, Reading
from retinaseg.calibration.screening import screen
from tests.support.serving import tool

NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND"
# Each number that stands as a word of its own, and whether it is drawn on one line.
NUMBERS = r"""() => {
    const [walker, found] = [document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), []];
    while (walker.nextNode()) {
        for (const match of walker.currentNode.data.matchAll(/(?<=^|[\s(=])[-+]?\d[\d.]*%?(?=$|[\s),])/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, match.index);
            range.setEnd(walker.currentNode, match.index + match[0].length);
            found.push([match[0], new Set([...range.getClientRects()].map((box) => box.top)).size == 1]);
        }
    }
    return found;
}"""


def test_the_advice_comes_before_any_list_and_the_lists_are_folded(tmp_path):
    readings = [
        Reading(Graded(f"{k}.jpg", None, cdr**0.7, has_glaucoma=k > 9), cdr**POWERS, cdr)
        for k, cdr in enumerate(np.linspace(0.25, 0.75, 20))
    ]
    missing = [LeftOut(f"missing{k}.jpg", f"Line {k} names no photograph.") for k in range(620)]
    found = fit(readings, "retinaseg-disc-cup:2", left_out=missing)
    found.screening = screen(readings, Target("sensitivity", 0.8), missing)
    write_page(found, tmp_path / "page.html")
    shown, _, folded = (tmp_path / "page.html").read_text().partition("<details>")
    assert "Use the cup style 0.7." in shown
    assert "--refer-cdr" in shown
    assert "missing" not in shown
    assert "Left out of the screening figures: 620" in folded


@pytest.mark.slow
def test_on_a_phone_no_number_is_broken_and_the_page_does_not_scroll_sideways(tmp_path):
    name = "clinic_north/2024/a_long_name_for_a_photograph_{}.jpg"
    readings = [
        Reading(Graded(name.format(k), None, cdr**0.7, has_glaucoma=k % 4 == 0 or k > 14), cdr**POWERS, cdr, 100 * cdr)
        for k, cdr in enumerate(np.linspace(0.25, 0.75, 20))
    ]
    found = fit(readings, "retinaseg-disc-cup:2", left_out=[LeftOut(name, "It has no CDR.")])
    dark = Reading(Graded(name, None, has_glaucoma=True), problem="The disc can't be read.")
    found.screening = screen([*readings, dark], Target("sensitivity", 0.8))
    write_page(found, tmp_path / "page.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=tool("chromium"), args=[NO_NETWORK]).new_page()
        page.goto((tmp_path / "page.html").as_uri(), timeout=120_000)
        page.evaluate("document.querySelectorAll('details').forEach((list) => list.open = true)")
        for width in (320, 360, 375, 390, 412):
            page.set_viewport_size({"width": width, "height": 700})
            numbers = page.evaluate(NUMBERS)
            assert len(numbers) > 100
            assert [number for number, is_whole in numbers if not is_whole] == []
            assert page.evaluate("document.documentElement.scrollWidth") == width
