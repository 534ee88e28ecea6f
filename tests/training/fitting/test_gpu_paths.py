"""What training does on a GPU, with the GPU mocked."""

import multiprocessing
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from tests.support.drawn import write_recipe, write_set
from training.errors import TrainingError
from training.examples import Examples
from training.fitting import processes
from training.fitting.loop import batches
from training.fitting.muon import Muon
from training.recipe import read_recipe


def test_loader_workers_start_where_the_default_is_forkserver(tmp_path, run, monkeypatch):
    recipe = read_recipe(write_recipe(tmp_path, 2))
    examples = Examples(recipe, write_set(tmp_path / "data", "ab"), None, run)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("forkserver", force=True)
    try:
        loader = batches(examples, SimpleNamespace(device=torch.device("cuda"), step=0, recipe=recipe))
        pictures = [batch[0] for batch in loader]
    finally:
        multiprocessing.set_start_method(method, force=True)
    assert loader.num_workers == 1
    assert torch.equal(pictures[1], examples[1][0])


def test_muon_skips_a_step_whose_gradients_overflowed():
    layer, scaler = nn.Conv2d(2, 2, 3), torch.amp.GradScaler("cpu")
    optimiser, start = Muon(layer.parameters(), fused=True), layer.weight.detach().clone()
    for factor, moves in ((float("inf"), False), (1, True)):
        optimiser.zero_grad()
        scaler.scale(factor * layer(torch.ones(1, 2, 3, 3)).sum()).backward()
        scaler.unscale_(optimiser)
        scaler.step(optimiser)
        scaler.update()
        assert layer.weight.isfinite().all()
        assert torch.equal(layer.weight, start) != moves


@pytest.mark.parametrize("rank", "01")
@pytest.mark.parametrize(("gpus", "said"), [(1, "2 processes for 1 GPU"), (2, "The GPU is broken")])
def test_no_rank_falls_back_to_the_cpu_alone(monkeypatch, rank, gpus, said):
    for name, value in {"TORCHELASTIC_RUN_ID": "run", "LOCAL_WORLD_SIZE": "2", "LOCAL_RANK": rank}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(processes, "device_fault", lambda _: "The GPU is broken.")
    with pytest.raises(TrainingError, match=said), processes.process_group():
        pass
