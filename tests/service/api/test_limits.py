import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from PIL import Image

from model_store.imaging.decoding.limits import MAX_SIDE
from service.benchmark.server import LocalServer
from service.settings import MIB
from tests.support.pictures import black_png, fundus, jpeg, saved
from tests.support.serving import assert_problem, metric, raw_post, status_of, until, worker

pytestmark = pytest.mark.slow

ROUTE, KEY = "/segment/disc-cup", {"Authorization": "Bearer sesame"}


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """Small limits, and a cap on memory: 1 GiB more than the HTTP process starts with."""
    limits = {"max_queue": 3, "max_mib_in_flight": 8, "max_megapixels_in_flight": 1, "upload_timeout": 4}
    with LocalServer(
        tmp_path_factory.mktemp("narrow") / "log", api_key="sesame", request_timeout=12, **limits
    ) as server:
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 1024 * MIB, psutil.RLIM_INFINITY))
        server.client.headers.update(KEY)
        yield server


def in_flight(server, count):
    until(lambda: metric(server.client, "requests_in_flight") == count)


@pytest.mark.parametrize("key", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer sésame"}])
def test_a_wrong_key_is_refused_before_the_body(narrow, key):
    assert status_of(raw_post(narrow, f"{ROUTE}?format=bad", key | {"Content-Length": 999})) == 401


def test_health_metrics_and_the_viewer_need_no_key(narrow):
    wrong = {"Authorization": "Bearer wrong"}
    assert_problem(narrow.client.get("/models", headers=wrong), 401, "unauthorized")
    assert all(narrow.client.get(path, headers=wrong).is_success for path in ("/health/ready", "/metrics", "/"))


def test_a_declared_excess_is_refused_before_the_body(narrow):
    assert status_of(raw_post(narrow, ROUTE, KEY | {"Content-Length": 65 * MIB})) == 413


def test_a_chunked_excess_is_refused_before_it_ends(narrow):
    chunks = (b"100000\r\n" + bytes(MIB) + b"\r\n") * 65
    assert status_of(raw_post(narrow, ROUTE, KEY | {"Transfer-Encoding": "chunked"}, chunks)) == 413


def test_the_file_limit_is_exact(narrow):
    padded = jpeg().ljust(64 * MIB, b"\0")
    assert narrow.client.post(ROUTE, files={"file": ("eye", padded)}).is_success
    assert_problem(narrow.client.post(ROUTE, files={"file": ("eye", padded + b"\0")}), 413, "file_too_large")


def test_64_megapixels_are_served_under_the_cap(narrow):
    content = saved(Image.fromarray(fundus()).resize((8000, 8000), Image.Resampling.BILINEAR), "JPEG")
    assert narrow.client.post(ROUTE, content=content).json()["image"] == {"width": 8000, "height": 8000}


@pytest.mark.parametrize("shape", [(64, MAX_SIDE), (MAX_SIDE, 64)])
def test_the_longest_strip_is_measured_under_the_cap(narrow, shape):
    strip = saved(np.pad(np.ones(np.subtract(shape, 40), bool), 20))
    reply = narrow.client.post("/measure", files=dict.fromkeys(("vessel", "disc", "cup"), strip))
    assert reply.json()["cdr"]["vertical"] == 1
    longer = black_png(*(side + (side == MAX_SIDE) for side in shape))
    assert_problem(narrow.client.post("/measure", files={"vessel": longer}), 413, "image_too_large")


def test_bytes_that_are_only_announced_take_no_room(narrow):
    slow = [raw_post(narrow, ROUTE, KEY | {"Content-Length": 64 * MIB}, b"x") for _ in range(2)]
    in_flight(narrow, 2)
    assert narrow.client.post(ROUTE, content=jpeg()).is_success
    assert list(map(status_of, slow)) == [504] * 2


def test_what_does_not_fit_gets_a_503_until_slow_uploads_time_out(narrow):
    slow = [raw_post(narrow, ROUTE, KEY | {"Content-Length": 999}, b"x") for _ in range(3)]
    in_flight(narrow, 3)
    assert_problem(narrow.client.post(ROUTE, content=jpeg()), 503, "overloaded")
    assert list(map(status_of, slow)) == [504] * 3
    assert narrow.client.post(ROUTE, content=jpeg()).is_success


def test_a_connection_that_sends_nothing_is_dropped(narrow):
    with socket.create_connection(("127.0.0.1", narrow.client.base_url.port), timeout=60) as silent:
        assert silent.recv(1) == b""


def test_pixels_in_flight_and_the_whole_requests_deadline(narrow):
    stopped = worker(narrow)
    stopped.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as threads:
        try:
            answers = threads.map(lambda _: narrow.client.post(ROUTE, content=jpeg()), range(3))
            refused, *late = sorted(answers, key=lambda response: response.status_code)
        finally:
            stopped.resume()
    assert_problem(refused, 503, "overloaded")
    assert "pixels" in refused.json()["detail"]
    for response in late:
        assert_problem(response, 504, "timeout")
    in_flight(narrow, 0)
