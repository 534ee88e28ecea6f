"""A real server whose pixel work runs in processes."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch

from service.benchmark.pixel_work import pixel_cost
from service.benchmark.server import LocalServer
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers.pixel_pool import PixelPool, pixel_worker_count
from service.workers.pool import Pool
from service.workers.progress import RequestProgress
from tests.support.pictures import black_png, ellipse, jpeg, saved
from tests.support.serving import assert_problem, is_gone, metric, until, worker

ROUTE = "/segment/disc-cup?format=png"


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    settings = {"pixel_workers": 2, "instant_networks": True, "max_megapixels_in_flight": 1}
    with LocalServer(tmp_path_factory.mktemp("apart") / "log", threads=torch.get_num_threads(), **settings) as server:
        yield server
        last = pixel_workers(server)
    assert all(map(is_gone, last))


def pixel_workers(server):
    pids = [line["pixel_pid"] for line in server.log() if "pixel_pid" in line]
    return [psutil.Process(pid) for pid in pids[-2:]]


def without_times(reply):
    return {k: without_times(v) if isinstance(v, dict) else v for k, v in reply.items() if k != "timing_ms"}


def test_by_default_only_a_gpu_has_pixel_workers():
    counts = [
        pixel_worker_count(Settings(threads=12), devices) for devices in (["cpu"], ["cuda:0"], ["cuda:0", "cuda:1"])
    ]
    assert counts == [0, 8, 12]
    assert pixel_worker_count(Settings(pixel_workers=0), ["cuda:0"]) == 0


@pytest.mark.slow
def test_replies_metrics_and_the_log_are_as_without_them(apart, client):
    disc = {"disc": saved(ellipse((200, 200), (100, 100), (50, 40)))}
    for route, body in (("/analyse?colour=1", {"content": jpeg()}), ("/measure", {"files": disc})):
        theirs, ours = (each.post(route, **body) for each in (apart.client, client))
        assert without_times(theirs.json()) == without_times(ours.json())
        assert theirs.headers["x-provenance"] == ours.headers["x-provenance"]
    assert metric(apart.client, "warnings_total", code="unknown_parameter") == metric(apart.client, "cdr_count") == 1
    assert metric(apart.client, "stage_seconds_sum", task="analyse", stage="inference") > 0
    assert_problem(apart.client.post(ROUTE, content=black_png(300, 300)), 422, "not_a_fundus")
    assert (
        len(until(lambda: [line for line in apart.log() if line.get("code") == "not_a_fundus"])[0]["input_sha256"])
        == 64
    )


@pytest.mark.slow
def test_one_limit_holds_for_all_of_them(apart):
    stopped = worker(apart)
    stopped.suspend()
    with ThreadPoolExecutor() as threads:
        try:
            posts = [threads.submit(apart.client.post, ROUTE, content=jpeg()) for _ in range(3)]  # 0.42 megapixels each
            until(lambda: any(post.done() for post in posts))
        finally:
            stopped.resume()
    assert sorted(post.result().status_code for post in posts) == [200, 200, 503]


@pytest.mark.slow
def test_one_that_dies_fails_its_request_and_is_replaced(apart):
    expected, victims = apart.client.post(ROUTE, content=jpeg()).content, pixel_workers(apart)
    victims[0].suspend()
    with ThreadPoolExecutor() as threads:
        post = threads.submit(apart.client.post, ROUTE, content=jpeg())
        until(lambda: metric(apart.client, "requests_in_flight") == 1)
        assert until(lambda: apart.client.post(ROUTE, content=jpeg())).content == expected  # by the other one
        victims[0].send_signal(signal.SIGKILL)
    assert_problem(post.result(), 503, "worker_failed")
    until(lambda: is_gone(victims[0]))
    assert apart.client.post(ROUTE, content=jpeg()).content == expected
    assert metric(apart.client, "worker_restarts_total", device="pixels") == 1


def die_slowly(segmenter):
    """As in a killed process with much memory to free, the connection closes some time before the process ends."""
    segmenter._connection.close()
    time.sleep(0.3)
    os._exit(1)


def process_id(_):
    return os.getpid()


@pytest.mark.slow
def test_the_next_request_does_not_go_to_one_that_is_still_dying(store):
    settings, metrics = Settings(pixel_workers=1), Metrics()
    with PixelPool(Pool(settings, ["cpu"], store, metrics), metrics, __name__) as pixels:
        victim = pixels.run(process_id, RequestProgress())
        with pytest.raises(WorkerFailed):
            pixels.run(die_slowly, RequestProgress())
        assert pixels.run(process_id, RequestProgress()) != victim


@pytest.mark.slow
def test_the_benchmark_measures_the_http_processs_time(server):
    cost = pixel_cost(server, "/segment/disc-cup", "small", {"small": jpeg(), "large": jpeg()}, 1)
    assert cost.processor_ms > 0
    assert cost.decodings > 1
