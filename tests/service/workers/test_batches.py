import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from retinaseg.errors import UsageError
from service.benchmark.server import LocalServer
from service.workers import devices
from tests.support.pictures import fundus, jpeg, saved
from tests.support.serving import assert_problem, metric, until, worker

# Loaded into the server's workers: a device with memory for two pictures, and a network that fails on a grey one.
SMALL_DEVICE = """
import sys
if "--multiprocessing-fork" in sys.argv:
    import torch
    from model_store.engines.engine import Engine
    real = Engine.start
    def limited(self, pictures, channels=None):
        if len(pictures) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        if any(p.any() and (p[..., 0] == p[..., 1]).all() for p in pictures):
            raise RuntimeError("a bad picture")
        return real(self, pictures, channels)
    Engine.start = limited
"""


@pytest.mark.slow
def test_a_full_device_splits_the_batch_and_a_bad_picture_fails_alone(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SMALL_DEVICE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    route, contents = "/segment/disc-cup?format=png", [jpeg()] * 7 + [saved(fundus()[..., 1])]
    with LocalServer(tmp_path / "log", device="cpu") as server, ThreadPoolExecutor(8) as threads:
        alone, stopped = server.client.post(route, content=jpeg()).content, worker(server)
        stopped.suspend()
        posts = [threads.submit(server.client.post, route, content=content) for content in contents]
        until(lambda: metric(server.client, "requests_in_flight") == 8 and metric(server.client, "queue_depth") >= 4)
        stopped.resume()
        assert [post.result().content for post in posts[:7]] == [alone] * 7
        assert_problem(posts[7].result(), 503, "worker_failed")
        assert "out of memory" in json.dumps(server.log())
        assert metric(server.client, "worker_restarts_total") == 0


@pytest.mark.parametrize(
    ("gpus", "device", "workers", "expected"),
    [
        (0, "auto", None, ["cpu"]),
        (2, "auto", None, ["cuda:0", "cuda:1"]),
        (2, "cuda", 3, ["cuda:0", "cuda:1", "cuda:0"]),
        (2, "cuda:1, CPU", None, ["cuda:1", "cpu"]),
        (2, "cpu", 2, ["cpu", "cpu"]),
    ],
)
def test_devices(monkeypatch, gpus, device, workers, expected):
    monkeypatch.setattr(devices, "cuda_count", lambda: gpus)
    assert devices.worker_devices(device, workers) == expected


@pytest.mark.parametrize(("gpus", "device"), [(0, "cuda"), (1, "cuda:1"), (1, "tpu")])
def test_a_missing_device_is_named(monkeypatch, gpus, device):
    monkeypatch.setattr(devices, "cuda_count", lambda: gpus)
    with pytest.raises(UsageError, match=device):
        devices.worker_devices(device, None)
