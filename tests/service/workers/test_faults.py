"""Each against a real server."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from service.benchmark.server import LocalServer
from tests.support.pictures import black_png, fundus, jpeg, saved
from tests.support.serving import assert_problem, is_gone, metric, raw_post, until, worker

pytestmark = pytest.mark.slow
ROUTE = "/segment/disc-cup?format=png&model=disc-cup-ag-net"  # one pass a photograph, so that they can be counted
PHOTOGRAPHS = [saved(np.roll(fundus(), 6 * k, 1)[::flip], "JPEG") for k in range(4) for flip in (1, -1)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def shaky(folder):
    with LocalServer(folder / "log", store=folder, worker_timeout=8, device="cpu") as server:
        yield server


@pytest.fixture(scope="module")
def right(shaky):
    masks = {content: shaky.client.post(ROUTE, content=content).content for content in PHOTOGRAPHS}
    assert len(set(masks.values())) == len(PHOTOGRAPHS)
    return masks


def assert_right_or_503(response, expected):
    if response.is_success:
        assert response.content == expected
    else:
        assert_problem(response, 503, "worker_failed")


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_a_worker_lost_under_load_is_replaced(shaky, right, fault):
    restarts, victim = metric(shaky.client, "worker_restarts_total"), worker(shaky)
    with ThreadPoolExecutor(8) as threads:
        posts = [(content, threads.submit(shaky.client.post, ROUTE, content=content)) for content in PHOTOGRAPHS * 4]
        posts[0][1].result()
        victim.send_signal(fault)
    for content, post in posts:
        assert_right_or_503(post.result(), right[content])
    assert posts[-1][1].result().is_success
    assert is_gone(victim)
    assert metric(shaky.client, "worker_restarts_total") == restarts + 1


def test_waiting_pictures_share_a_batch_and_a_client_that_has_gone_costs_nothing(shaky, right):
    client, stopped = shaky.client, worker(shaky)
    pictures, batches = metric(client, "batch_size_sum"), metric(client, "batch_size_count")
    stopped.suspend()
    with ThreadPoolExecutor() as threads:
        try:
            posts = [threads.submit(client.post, ROUTE, content=PHOTOGRAPHS[0])]
            until(lambda: metric(client, "requests_in_flight") == 1)
            threading.Event().wait(1)  # until the stopped worker has been handed that one
            posts += [threads.submit(client.post, ROUTE, content=content) for content in PHOTOGRAPHS[1:4]]
            with raw_post(shaky, ROUTE, {"Content-Length": len(jpeg())}, jpeg()):
                until(lambda: metric(client, "queue_depth") == 4)
            until(lambda: metric(client, "queue_depth") == 3)
        finally:
            stopped.resume()
    assert [post.result().content for post in posts] == [right[content] for content in PHOTOGRAPHS[:4]]
    assert metric(client, "batch_size_sum") - pictures == 8  # a locator's and a segmenter's pass for each of four
    assert metric(client, "batch_size_count") - batches < 8
    assert metric(client, "refusals_total", code="client_gone") == 1


def test_a_soak_with_workers_killed_loses_no_request(shaky, right):
    bad = {b"text" * 99: 415, jpeg()[:9000]: 400, b"": 400, black_png(9000, 9000): 413, saved(fundus()[:40]): 422}
    bad[black_png(99, 99)] = 422
    rng, kinds = np.random.default_rng(0), (PHOTOGRAPHS, list(bad))
    contents = [kind[rng.integers(len(kind))] for kind in (kinds[k] for k in rng.choice(2, 1000, p=(0.3, 0.7)))]
    with ThreadPoolExecutor(32) as threads:
        posts = [threads.submit(shaky.client.post, ROUTE, content=content) for content in contents]
        for index in (200, 450, 700):
            posts[index].result()
            victim = worker(shaky)
            victim.kill()
            until(lambda victim=victim: is_gone(victim))
    responses = [post.result() for post in posts]
    for content, response in zip(contents, responses, strict=True):
        if response.status_code != bad.get(content):
            assert_right_or_503(response, right.get(content))
    assert sum(response.status_code == 503 for response in responses) <= 3 * 8
    ids = {response.headers["x-request-id"] for response in responses}
    assert len(ids) == 1000
    assert until(lambda: ids <= {line.get("request_id") for line in shaky.log()})


def test_a_worker_that_cannot_start_backs_off_and_recovers(tmp_path, monkeypatch):
    broken = tmp_path / "broken"
    hook = f"import os, sys\nif os.path.exists({str(broken)!r}) and '--multiprocessing-fork' in sys.argv: os._exit(3)"
    (tmp_path / "sitecustomize.py").write_text(hook)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with LocalServer(tmp_path / "log", device="cpu") as server:
        broken.touch()
        worker(server).kill()
        until(lambda: "starts in 2 s" in str(server.log()))
        assert "could not start (exit code 3). The next starts in 1 s" in str(server.log())
        assert_problem(server.client.get("/health/ready"), 503, "worker_failed")
        assert_problem(server.client.post(ROUTE, content=jpeg()), 503, "worker_failed")
        assert server.client.get("/health/live").is_success
        broken.unlink()
        until(lambda: server.client.get("/health/ready").is_success)
        assert server.client.post(ROUTE, content=jpeg()).is_success


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["terminated", "killed"])
def test_the_end_of_a_server(tmp_path, ending):
    with LocalServer(tmp_path / "log", workers=2, device="cpu") as server, ThreadPoolExecutor() as threads:
        until(lambda: metric(server.client, "workers_ready") == 2)
        children = psutil.Process(server.process.pid).children()
        posts = [threads.submit(server.client.post, "/segment/vessel", content=jpeg()) for _ in range(4)]
        until(lambda: metric(server.client, "requests_in_flight") + sum(post.done() for post in posts) >= 4)
        server.process.send_signal(ending)
        if ending == signal.SIGTERM:
            assert [post.result().status_code for post in posts] == [200] * 4
        assert len(children) >= 2
        assert until(lambda: all(map(is_gone, children)))
