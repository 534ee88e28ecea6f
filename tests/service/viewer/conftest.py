import pytest
from playwright.sync_api import sync_playwright
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService

from tests.support.pictures import jpeg
from tests.support.serving import tool
from tests.support.viewer.actions import finished, replay, upload
from tests.support.viewer.browsers import ChromiumTab, FirefoxTab
from tests.support.viewer.canned import CannedServer

ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
FIREFOX_ONLY_LOOPBACK = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
DESKTOP = {"viewport": {"width": 1400, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    path = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[ONLY_LOOPBACK])


@pytest.fixture(scope="session")
def reply(client):
    """The server's reply for the sample. A test that is not about the networks replays it."""
    return client.post("/analyse?preview=true", content=jpeg()).json()


@pytest.fixture
def page(browser, request):
    """Fails a test that meets a script error, or asks another host for anything. With the parameter `phone`, on one."""
    context = browser.new_context(**PHONE if getattr(request, "param", None) == "phone" else DESKTOP)
    context.set_default_timeout(120_000)
    page, faults = context.new_page(), []
    context.on("weberror", lambda error: faults.append(error.error))
    own = ("http://127.0.0.1:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def empty(page, server, reply):
    replay(page, reply)
    page.goto(server.url)
    return page


@pytest.fixture
def loaded(empty):
    """The page with the sample's result shown, as eye.jpg."""
    upload(empty, ["eye.jpg"])
    finished(empty, 1)
    return empty


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Given both programs' paths, Selenium doesn't start its manager, which would go online."""
    options, downloads = FirefoxOptions(), tmp_path_factory.mktemp("downloads")
    options.binary_location, options.enable_bidi = tool("firefox-esr"), True
    options.add_argument("-headless")
    saving = {"folderList": 2, "dir": str(downloads), "alwaysOpenPanel": False}
    for name, value in (FIREFOX_ONLY_LOOPBACK | {f"browser.download.{key}": saving[key] for key in saving}).items():
        options.set_preference(name, value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        with Firefox(options, FirefoxService(tool("geckodriver"))) as driver:
            yield driver, downloads


@pytest.fixture
def canned(client, reply):
    """A server that answers every analysis with the sample's reply, until a test says otherwise."""
    with CannedServer(client) as server:
        server.answers["/analyse"] = reply
        yield server
        server.shutdown()


@pytest.fixture
def chromium(page, canned):
    """The empty viewer in Chromium alone, for a test of nothing in which browsers differ."""
    tab = ChromiumTab(page)
    tab.open(canned.url)
    return tab


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.slow) for name in ("chromium", "firefox")])
def tab(request, canned):
    """The empty viewer, in each browser in turn. A script error fails the test."""
    if request.param == "chromium":
        yield request.getfixturevalue("chromium")
        return
    driver, downloads = request.getfixturevalue("firefox")
    first, *_ = driver.window_handles
    tab = FirefoxTab(driver, downloads)
    tab.open(canned.url)
    yield tab
    errors = tab.run("() => sessionStorage.errors")
    for handle in set(driver.window_handles) - {first}:
        driver.switch_to.window(handle)
        driver.close()
    driver.switch_to.window(first)
    assert not errors
