"""One way to work the viewer in Chromium and in Firefox.

Playwright drives Firefox only in a build of its own, so Firefox goes through Selenium. Elements are named by CSS
selectors, and clicks, drags and keys are real input events.
"""

import base64
import json

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By

from tests.support.pictures import jpeg
from tests.support.serving import until
from tests.support.viewer.actions import rows_of, swipe, unzipped

ADD_FILES = """(files) => {
    const [transfer, input] = [new DataTransfer(), document.getElementById("files")];
    for (const [name, text] of files) {
        transfer.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], name));
    }
    input.files = transfer.files;
    input.dispatchEvent(new Event("change"));
}"""
CHOOSE = """([selector, value]) => {
    Object.assign(document.querySelector(selector), { value }).dispatchEvent(new Event("change", { bubbles: true }));
}"""
RECORD_ERRORS = """() => {
    const record = (event) => (sessionStorage.errors = `${event.message ?? event.reason}`);
    for (const type of ["error", "unhandledrejection"]) addEventListener(type, record);
}"""


class Tab:
    """What a grader does, built on the few actions that each browser's subclass provides."""

    def text(self, selector):
        return self.run("(selector) => document.querySelector(selector)?.textContent ?? ''", selector)

    def texts(self, selector):
        return self.run("(all) => [...document.querySelectorAll(all)].map((node) => node.textContent)", selector)

    def box(self, selector):
        return self.run("(selector) => document.querySelector(selector).getBoundingClientRect().toJSON()", selector)

    def middle(self, selector):
        box = self.box(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def has(self, selector):
        """Whether a visible element matches."""
        return self.run("(all) => [...document.querySelectorAll(all)].some((node) => node.checkVisibility())", selector)

    def wait_for(self, selector, words=""):
        try:
            until(lambda: self.has(selector) and words in self.text(selector), 60)
        except AssertionError:
            raise AssertionError(f"{selector} shows {self.text(selector)!r}, not {words!r}") from None
        return self.text(selector)

    def settle(self):
        """Waits until nothing is being segmented, measured or saved."""
        idle = "() => !document.querySelector('[aria-busy=true], #cancel-all:not([hidden])')"
        until(lambda: self.has("#list li") and self.run(idle))

    def add(self, files):
        """`files` maps each name to its content, or only lists names for the sample."""
        files = files if isinstance(files, dict) else dict.fromkeys(files, jpeg())
        count = len(self.texts("#list li")) + len(files)
        self.offer(files)
        until(lambda: len(self.texts("#list li")) == count)
        self.settle()

    def offer(self, files):
        """Chooses the files, and does not wait."""
        self.run(ADD_FILES, [[name, base64.b64encode(content).decode()] for name, content in files.items()])

    def names(self):
        return self.texts("#list .name")

    def choose(self, selector, value):
        """Sets a menu or a text field."""
        self.run(CHOOSE, [selector, value])

    def show(self, name):
        self.click(f".entry[title='{name}']")

    def on_screen(self, *points):
        """Turns points of the photograph into points of the window."""
        self.run("() => document.getElementById('stage').scrollIntoView({ block: 'nearest' })")
        box, width = self.box("#layers"), self.run("() => document.getElementById('drawing').viewBox.baseVal.width")
        return [(box["x"] + x * box["width"] / width, box["y"] + y * box["width"] / width) for x, y in points]

    def cdr(self):
        self.settle()
        return float(self.text("#cdr"))

    def archive(self, name):
        return unzipped(self.download(f"#save-{name}")[1])

    def rows(self):
        """The rows of results.csv, by path."""
        return {row["path"]: row for row in rows_of(self.archive("results")["results.csv"])}


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page = page

    def open(self, url, width=1400):
        self.page.set_viewport_size({"width": width, "height": 900})
        self.page.goto(url)

    def reload(self):
        self.page.reload()

    def back(self):
        self.page.go_back()

    def another(self):
        return ChromiumTab(self.page.context.new_page())

    def run(self, function, argument=None):
        return self.page.evaluate(function, argument)

    def click(self, selector, count=1):
        self.page.click(selector, click_count=count)

    def press(self, key):
        self.page.keyboard.press(key)

    def drag(self, points, touch=False):
        if touch:
            return swipe(self.page, points)
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def download(self, selector):
        with self.page.expect_download() as event:
            self.click(selector)
        return event.value.suggested_filename, event.value.path()


class FirefoxTab(Tab):
    def __init__(self, driver, downloads):
        driver.switch_to.new_window("tab")
        self._driver, self._downloads, self._handle = driver, downloads, driver.current_window_handle

    @property
    def driver(self):
        if self._driver.current_window_handle != self._handle:
            self._driver.switch_to.window(self._handle)
        return self._driver

    def open(self, url, width=1400):
        self.driver.browsing_context.set_viewport(context=self._handle, viewport={"width": width, "height": 900})
        self.driver.get(url)
        self.run(RECORD_ERRORS)

    def reload(self):
        self.driver.refresh()
        self.run(RECORD_ERRORS)

    def back(self):
        self.driver.back()

    def another(self):
        return FirefoxTab(self._driver, self._downloads)

    def run(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})({json.dumps(argument)})")

    def click(self, selector, count=1):
        element = self.driver.find_element(By.CSS_SELECTOR, selector)
        element.click() if count == 1 else ActionChains(self.driver, duration=0).double_click(element).perform()

    def press(self, key):
        code = {"Enter": Keys.ENTER, "Escape": Keys.ESCAPE, "ArrowUp": Keys.UP, "ArrowRight": Keys.RIGHT}[key]
        ActionChains(self.driver, duration=0).send_keys(code).perform()

    def drag(self, points, touch=False):
        kind = "touch" if touch else "mouse"
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        for index, (x, y) in enumerate(points):
            actions.pointer_action.move_to_location(round(x), round(y))
            if index == 0:
                actions.pointer_action.pointer_down()
        actions.pointer_action.pointer_up()
        actions.perform()

    def download(self, selector):
        def finished():
            files = list(self._downloads.iterdir())
            return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size and files[0]

        for file in self._downloads.iterdir():
            file.unlink()
        self.click(selector)
        file = until(finished)
        return file.name, file
