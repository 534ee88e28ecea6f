"""What `make check-gpu` asks of a GPU. With `--device cpu` the same tests run, apart from their CUDA graphs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from model_store.engines.engine import Engine
from model_store.engines.runtime import Runtime
from model_store.imaging.geometry import resize
from model_store.store import Store
from service import SAMPLE
from service.benchmark.server import LocalServer
from tests.support.drawn import changed, write_recipe, write_set
from tests.support.pictures import dice, fundus, jpeg, opened, saved
from tests.support.serving import metric
from training.fitting.run import fit
from training.recipe import read_recipe

pytestmark = [pytest.mark.gpu, pytest.mark.slow]
CURRENT = [checkpoint.name for checkpoint in Store().checkpoints if Store().is_current(checkpoint)]
DIGITS = """
import hashlib, sys, torch, retinaseg
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.conv.fp32_precision = "ieee"
result = retinaseg.Analyser(sys.argv[1], precision=sys.argv[2]).analyse(sys.argv[3])
print(result.row(), hashlib.sha256(result.probability("vessel").tobytes()).hexdigest())
"""


def pictures_for(checkpoint, count):
    return [resize(fundus()[30 * k :, 20 * k :], checkpoint.manifest.input.shape) for k in range(count)]


def difference(ours, theirs):
    """The largest mean difference of an output, as a share of that output's size."""
    pairs = [(a.astype(float), b.astype(float)) for a, b in zip(ours, theirs, strict=True)]
    return max(np.abs(a - b).mean() / (np.abs(b).mean() + 1) for a, b in pairs)


@pytest.mark.parametrize("name", CURRENT)
def test_graphs_give_what_eager_gives_while_the_next_batch_is_queued(store, gpu, name):
    checkpoint = store.find(name)
    pictures = pictures_for(checkpoint, 5)
    expected = Engine.of(checkpoint, gpu)(pictures)
    graphed = Engine.of(checkpoint, gpu)
    graphed.capture_graphs(checkpoint.manifest.input.shape, 4)
    assert graphed.graph_count == (3 if gpu.type == "cuda" else 0)
    if gpu.type == "cuda":
        graphed.network = None  # from here on, only a replay can give a result

    pending = [*graphed.start(pictures[:3]), *graphed.start(pictures[3:])]
    graphed.start([255 - picture for picture in pictures[:4]])  # overwrites the first batch's buffers on the device
    assert difference(expected[0], expected[4]) > 0.1
    for ours, theirs in zip(pending, expected, strict=True):
        assert difference(ours.result(), theirs) < 0.05
    if checkpoint.task == "vessel":
        [(first_map,)] = graphed(pictures[:1], channels=1)
        assert np.array_equal(first_map, graphed(pictures[:1])[0][0][:1])


def test_a_server_replays_graphs_and_keeps_concurrent_requests_apart(store, gpu, tmp_path):
    photographs = [jpeg(), saved(fundus()[:, ::-1]), saved(fundus()[::-1])]
    with LocalServer(tmp_path / "log", device=gpu, max_batch=4) as server, ThreadPoolExecutor(6) as threads:

        def mask(content):
            return opened(server.client.post("/segment/vessel?format=png", content=content).content)

        alone = list(map(mask, photographs))
        for together, expected in zip(threads.map(mask, photographs * 4), alone * 4, strict=True):
            assert dice(together, expected) > 0.99
        assert server.client.post("/analyse", content=jpeg()).json()["provenance"]["device"] == str(gpu)
        assert metric(server.client, "worker_restarts_total") == 0
        assert [line for line in server.log() if line["level"] == "error"] == []
        if gpu.type == "cuda":
            assert metric(server.client, "cuda_graphs", device=str(gpu)) == 9  # three networks, for 1, 2 and 4 pictures
            assert metric(server.client, "gpu_memory_bytes", device=str(gpu)) > 0


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_the_digits_are_the_same_after_a_restart_whatever_the_program_has_set(gpu, precision):
    command = [sys.executable, "-c", DIGITS, str(gpu), precision, SAMPLE]
    assert subprocess.check_output(command) == subprocess.check_output(command)


def test_a_network_learns_in_mixed_precision_and_its_checkpoint_runs_on_a_cpu(gpu, tmp_path):
    recipe = changed(read_recipe(write_recipe(tmp_path, 100)), train={"mixed_precision": True})
    checkpoint = fit(recipe, write_set(tmp_path / "data"), tmp_path / "store", str(gpu))
    assert checkpoint.manifest.scores["validation"]["."]["score"] > 0.7
    pictures = pictures_for(checkpoint, 1)
    [on_gpu], [on_cpu] = (Runtime(device, tune=False)(checkpoint, pictures) for device in (gpu, torch.device("cpu")))
    assert difference(on_gpu, on_cpu) < 0.01


def test_a_failed_capture_falls_back_to_eager(store, gpu, monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("capture failed")

    monkeypatch.setattr(Engine, "_capture", fail)
    checkpoint = store.default("disc-cup")
    engine = Engine.of(checkpoint, gpu)
    engine.warm_up(checkpoint.manifest.input.shape, 2)
    assert ("runs eagerly" in caplog.text) == (gpu.type == "cuda")
    assert len(engine(pictures_for(checkpoint, 2))) == 2
