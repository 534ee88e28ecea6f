import pytest
from playwright.sync_api import sync_playwright

from tests.support.pictures import jpeg
from tests.support.serving import tool
from tests.support.viewer import finished, replay, upload

ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
DESKTOP = {"viewport": {"width": 1400, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    path = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[ONLY_LOOPBACK])


@pytest.fixture(scope="session")
def reply(client):
    """The server's for the sample, to be replayed where a test is not about the networks."""
    return client.post("/analyse?preview=true", content=jpeg()).json()


@pytest.fixture
def page(browser, request):
    """Fails a test that meets a script error, or asks another host for anything. With the parameter `phone`, on one."""
    context = browser.new_context(**PHONE if getattr(request, "param", None) == "phone" else DESKTOP)
    context.set_default_timeout(120_000)
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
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
def desk(empty):
    """With the sample's result shown, as eye.jpg."""
    upload(empty, ["eye.jpg"])
    finished(empty, 1)
    return empty
