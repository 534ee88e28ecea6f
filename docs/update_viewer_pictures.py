"""Takes the screenshots of viewer.md again, from the viewer's sample photograph. It needs `chromium`.

python docs/update_viewer_pictures.py
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from service.benchmark.server import LocalServer

IMAGES = Path(__file__).with_name("images")


def save(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / name, quality=80)


def take_screenshots(page: Page) -> None:
    page.get_by_role("button", name="Try the sample").click()
    page.locator("#layers canvas").first.wait_for()
    save(page, "viewer.jpg")

    page.get_by_role("button", name="Correct outlines").click()
    for _ in range(3):
        page.get_by_role("button", name="Cup larger").click()
    page.locator("#status", has_text="corrected").wait_for()
    save(page, "viewer-correcting.jpg")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, LocalServer(Path(folder, "log")) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1400, "height": 860})
        tab.set_default_timeout(180_000)
        tab.goto(server.url)
        take_screenshots(tab)
