"""A real server whose pixel work runs in processes."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch

from service.benchmark.processor_time import processor_time
from service.benchmark.server import LocalServer
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers.pixel_pool import PixelPool
from service.workers.pool import Pool
from service.workers.progress import RequestProgress
from tests.support.pictures import black_png, ellipse, jpeg, saved
from tests.support.serving import assert_problem, is_gone, metric, until, worker

ROUTE = "/segment/disc-cup?format=png"


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    settings = {"pixel_workers": 2, "max_megapixels_in_flight": 1}
    with LocalServer(tmp_path_factory.mktemp("apart") / "log", threads=torch.get_num_threads(), **settings) as server:
        yield server
        last = pixel_workers(server)
    assert all(map(is_gone, last))


def pixel_workers(server):
    return [psutil.Process(pid) for pid in server.logged("pixel_pid")[-2:]]


def without_times(reply):
    return {k: without_times(v) if isinstance(v, dict) else v for k, v in reply.items() if k != "timing_ms"}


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
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_http_process_never_touches_a_networks_arrays(apart):
    def shared_bytes(process):
        return sum(part.rss for part in process.memory_maps() if "memfd:retinaseg" in part.path)

    assert apart.client.post("/segment/vessel", content=jpeg()).is_success
    assert shared_bytes(worker(apart)) >= 4 * 1024 * 1024  # the picture, and an 8-bit map
    assert shared_bytes(psutil.Process(apart.process.pid)) == 0


@pytest.mark.slow
def test_the_benchmark_times_each_kind_of_process(apart):
    times = processor_time(apart, "disc-cup", "small", {"small": jpeg(), "large": jpeg()}, 2)
    assert times.pixel_workers == 2
    assert min(times.http_ms, times.pixel_workers_ms, times.networks_ms, times.pillow_decode_ms) > 0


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
    segmenter._host.pipe.close()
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


def write_after_the_timeout(segmenter):
    time.sleep(2)
    next(segmenter._slot.write_in_turns([np.full((8, 8, 3), 255, np.uint8)]))


@pytest.mark.slow
def test_one_that_hangs_is_dead_before_its_slot_is_used_again(store):
    metrics = Metrics()
    pool = Pool(Settings(pixel_workers=1), ["cpu"], store, metrics)
    with PixelPool(pool, metrics, __name__) as pixels:
        victim = pixels.run(process_id, RequestProgress())
        pool.settings = pool.settings.model_copy(update={"request_timeout": 0.2})
        with pytest.raises(WorkerFailed):
            pixels.run(write_after_the_timeout, RequestProgress())
        assert not psutil.pid_exists(victim)
