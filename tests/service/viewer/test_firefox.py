"""The main path in Firefox, which playwright drives only in a build of its own."""

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By

import retinaseg
from tests.support.pictures import jpeg, mask_of, opened
from tests.support.serving import tool, until
from tests.support.viewer import rows_of, unzipped

ONLY_LOOPBACK = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


@pytest.fixture
def browser(tmp_path, monkeypatch):
    """Given both programs' paths, Selenium doesn't start its manager, which would go online."""
    options = FirefoxOptions()
    options.binary_location = tool("firefox-esr")
    options.add_argument("-headless")
    monkeypatch.setenv("no_proxy", "*")
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    for name, value in (ONLY_LOOPBACK | downloads | {"browser.download.alwaysOpenPanel": False}).items():
        options.set_preference(name, value)
    with Firefox(options, FirefoxService(tool("geckodriver"))) as driver:
        driver.set_window_size(1400, 1000)
        yield driver


def test_segment_correct_reload_and_download(browser, server, reply, tmp_path):
    def element(selector):
        return browser.find_element(By.CSS_SELECTOR, selector)

    def text(identity):
        return browser.execute_script("return document.getElementById(arguments[0])?.textContent ?? ''", identity)

    def downloaded(name):
        element(f"#save-{name}").click()
        file = tmp_path / f"{name}.zip"
        until(lambda: file.exists() and file.stat().st_size and not list(tmp_path.glob("*.part")))
        return unzipped(file)

    model = reply["disc_cup"]
    (photograph := tmp_path / "=1+1.jpg").write_bytes(jpeg())
    browser.get(server.url)
    element("#files").send_keys(str(photograph))
    assert float(until(lambda: text("cdr"))) == pytest.approx(model["cdr"]["vertical"], abs=0.006)
    until(lambda: len(browser.find_elements(By.TAG_NAME, "canvas")) == 3)

    element("#correct").click()
    ActionChains(browser).drag_and_drop_by_offset(element("[aria-label='cup handle, bottom']"), 0, 50).perform()
    element("[aria-label='cup handle, top']").send_keys(Keys.ARROW_UP)
    until(lambda: "corrected" in text("status") and element("#kept").get_attribute("aria-busy") == "false")
    cdr = text("cdr")
    assert float(cdr) > model["cdr"]["vertical"] + 0.08

    photograph.unlink()
    browser.refresh()
    assert until(lambda: text("cdr")) == cdr
    corrections, (row,) = downloaded("corrections"), rows_of(downloaded("results")["results.csv"])
    mask = opened(corrections["masks/=1+1.png"])
    assert corrections["images/=1+1.jpg"] == jpeg() and np.array_equal(mask < 255, mask_of(model["disc_mask"]))
    assert (row["path"], row["warnings"]) == ("'=1+1.jpg", "corrected")
    assert float(row["cdr_vertical"]) == retinaseg.measure(disc=mask < 255, cup=mask == 0).cdr.vertical
