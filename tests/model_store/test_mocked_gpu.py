"""What an engine does on a GPU, with the GPU mocked. `make check-gpu` tests the real thing."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from model_store.engines import engine as engines
from model_store.engines.engine import Engine, Graph
from tests.support.pictures import fundus

# In a process of its own, because PyTorch can't undo the mixing of its older and newer options.
SETTINGS = """
import torch
from model_store.engines.cuda_settings import repeatable_arithmetic
cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
def show():
    print(cudnn.benchmark, cudnn.deterministic, cudnn.conv.fp32_precision, matmul.fp32_precision)
cudnn.benchmark = True
cudnn.rnn.fp32_precision = "ieee"
cudnn.conv.fp32_precision = matmul.fp32_precision = "tf32"
for exact in (True, False):
    with repeatable_arithmetic(exact):
        show()
show()
cudnn.conv.fp32_precision = matmul.fp32_precision = "none"
torch.backends.fp32_precision = "tf32"
with repeatable_arithmetic(True):
    show()
torch.backends.fp32_precision = "ieee"
show()
"""


def test_no_timed_trial_chooses_an_algorithm_and_a_programs_settings_come_back():
    printed = subprocess.check_output([sys.executable, "-c", SETTINGS], text=True)
    assert printed.splitlines() == [
        *("False True ieee ieee", "False True tf32 tf32", "True False tf32 tf32"),
        *("False True ieee ieee", "True False ieee ieee"),  # options that were inherited still are
    ]


@pytest.mark.parametrize(("name", "channels"), [("retinaseg-locator", None), ("retinaseg-vessel-fast", 1)])
@torch.inference_mode()
def test_a_graphs_rows_reach_their_own_pictures_in_one_copy(store, monkeypatch, name, channels):
    fetched = []

    def pinned(shape, dtype):
        fetched.append(tuple(shape))
        return torch.empty(shape, dtype=dtype)

    event = SimpleNamespace(record=lambda _: None, synchronize=lambda: None)
    monkeypatch.setattr(engines, "_pinned", pinned)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: None)
    monkeypatch.setattr(torch.cuda, "Event", lambda blocking: event)
    engine = Engine.of(store.find(name), torch.device("cpu"), tune=False)
    inputs = torch.zeros(4, 64, 64, 3, dtype=torch.uint8)
    outputs = engine._forward(inputs)
    recording = SimpleNamespace(replay=lambda: outputs.rows.copy_(engine._forward(inputs).rows))
    engine._graphs[tuple(inputs.shape)] = Graph(recording, inputs, outputs)

    pictures = [fundus()[k : k + 256 : 4, 200:456:4] for k in (100, 200, 300)]
    pending = engine._start_on_gpu(pictures, channels)
    expected = engine(pictures, channels)
    assert fetched == [(3, 64, 64, 3), (3, sum(output.size for output in expected[0])), (3,)]
    assert torch.equal(inputs[:3], torch.from_numpy(np.stack(pictures)))  # so the graph was used
    engine._start_on_gpu(pictures[::-1], channels)
    for each, wanted in zip(pending, expected, strict=True):
        for ours, theirs in zip(each.result(), wanted, strict=True):
            np.testing.assert_allclose(ours.astype(float), theirs, atol=1 if channels else 0.02, rtol=0.01)
