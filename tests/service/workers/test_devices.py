"""GPUs that are listed but don't work, and graphs that can't be captured. None of it needs a GPU."""

import os
import sys

import numpy as np
import psutil
import pytest
import torch

from model_store.engines import runtime
from retinaseg.errors import UsageError
from service.metrics import Metrics
from service.settings import Settings
from service.workers import devices
from service.workers.pool import Pool
from service.workers.progress import RequestProgress
from service.workers.segmenter import local_segmenter
from tests.support.serving import until

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"

# Loaded into the process that tries the GPUs: there are two, and the second is too old.
OLD_GPU = f"""
import torch
real = torch.ones
def ones(*size, device):
    if device.index == 1:
        raise RuntimeError({NO_KERNEL!r})
    return real(*size)
torch.ones, torch.cuda.device_count = ones, lambda: 2
"""

# Loaded into the workers: capture fails while the file exists.
NO_CAPTURE = """
import os, sys
if "--multiprocessing-fork" in sys.argv:
    from model_store.engines.engine import CaptureFailed, Engine
    def capture(*_):
        if os.path.exists({!r}):
            raise CaptureFailed("operation not permitted when stream is capturing")
    Engine.capture_graphs = capture
"""


def load_into_children(program, folder, monkeypatch):
    (folder / "sitecustomize.py").write_text(program)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")


def test_the_default_device_is_tried_first(monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError(f"{NO_KERNEL}\nCUDA kernel errors might be asynchronously reported")

    assert runtime.device_fault(torch.device("cpu")) is None
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert runtime.default_device().type == "cpu"
    assert not caplog.text
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch, "ones", fail)
    assert runtime.default_device().type == "cpu"
    assert "Running on the CPU" in caplog.text
    assert NO_KERNEL in caplog.text
    assert "asynchronously" not in caplog.text
    monkeypatch.setattr(runtime, "device_fault", lambda _: None)
    assert runtime.default_device() == torch.device("cuda:0")


def test_auto_leaves_out_a_gpu_that_does_not_work(tmp_path, monkeypatch, caplog):
    load_into_children(OLD_GPU, tmp_path, monkeypatch)
    monkeypatch.setattr(devices, "cuda_count", lambda: 2)
    assert devices.worker_devices("auto", 2) == ["cuda:0", "cuda:0"]
    assert f"can't use cuda:1: {NO_KERNEL}" in caplog.text


def test_a_driver_that_crashes_leaves_auto_the_cpu_and_stops_a_named_gpu(tmp_path, monkeypatch, caplog):
    load_into_children("import os; os._exit(139)", tmp_path, monkeypatch)
    monkeypatch.setattr(devices, "cuda_count", lambda: 1)
    assert devices.worker_devices("auto", None) == ["cpu"]
    assert "Running on the CPU. PyTorch crashed" in caplog.text
    for device in ("cuda", "cuda:0", "auto,cuda:0"):
        with pytest.raises(UsageError, match="exit code 139"):
            devices.worker_devices(device, None)


@pytest.mark.parametrize("at_start", [True, False], ids=["at the start", "on a model's first request"])
def test_a_failed_capture_restarts_the_worker_without_graphs(store, tmp_path, monkeypatch, caplog, at_start):
    failing, checkpoint = tmp_path / "failing", store.find("disc-cup-std-net")
    load_into_children(NO_CAPTURE.format(str(failing)), tmp_path, monkeypatch)
    if at_start:
        failing.touch()
    with Pool(Settings(threads=2), ["cpu"], store, Metrics()) as pool:
        until(lambda: pool.ready)
        failing.touch()
        with local_segmenter(pool, RequestProgress()) as run, run.room(1):
            [outputs] = run(checkpoint, [np.zeros((*checkpoint.manifest.input.shape, 3), np.uint8)])
        (supervisor,) = pool.supervisors
        assert outputs[0].shape[1:] == checkpoint.manifest.input.shape
        assert not supervisor.graphs
        (ending,) = [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
        assert "without graphs (operation not permitted" in ending
        assert "starts in 0 s" in ending

        if sys.platform == "linux":
            threads = psutil.Process(supervisor.worker.process.pid).threads()
            niceness = {os.getpriority(os.PRIO_PROCESS, thread.id) for thread in threads}
            assert len(threads) > 1
            assert niceness == {min(19, os.nice(0) + 5)}
