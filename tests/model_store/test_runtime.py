import numpy as np
import pytest
import torch
from torch import nn

from model_store.engines import tuning
from model_store.engines.int8 import Int8Convolution, has_int8
from model_store.engines.runtime import Engine, Runtime, load_network
from model_store.imaging.photograph import Photograph
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import locate
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Store
from tests.support.pictures import dice, fundus

DEVICES = ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)]
SEGMENTERS = [checkpoint.manifest.name for checkpoint in Store().checkpoints if checkpoint.manifest.locator]


def masks(model, run):
    scene = locate(Photograph(fundus()), model.locator, run)
    if model.manifest.task == "vessel":
        return [segment_vessels(scene, model.segmenter, run).mask()]
    found = segment_disc_cup(scene, model.segmenter, run)
    return [found.disc, found.cup]


def views(count):
    return np.stack([fundus()[160 + 20 * k :, 10 * k :][:256, :288] for k in range(count)])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", SEGMENTERS)
def test_the_tuned_path_agrees_with_plain_float32(store, name, device):
    model = store.paired(store.find(name))
    plain, tuned = masks(model, Runtime(torch.device("cpu"), tune=False)), masks(model, Runtime(torch.device(device)))
    assert min(map(dice, plain, tuned)) >= 0.99


@pytest.mark.skipif(not has_int8(), reason="needs oneDNN on x86")
@pytest.mark.parametrize("name", SEGMENTERS)
def test_int8_agrees_with_plain_float32_whichever_path_this_processor_takes(store, name, monkeypatch):
    monkeypatch.setattr(tuning, "fast_dtype", lambda _: torch.float32)
    monkeypatch.setattr(tuning, "has_fast_integers", lambda: True)
    test_the_tuned_path_agrees_with_plain_float32(store, name, "cpu")


@pytest.mark.parametrize("device", DEVICES)
def test_a_result_does_not_depend_on_its_batch_mates(store, device):
    engine = Engine(load_network(store.find("disc-cup-ag-net")), torch.device(device))
    engine.warm_up((256, 288), 4)
    batch = views(3)
    batch[2] = 255
    alone = np.concatenate([engine(picture[None])[0] for picture in batch]) > 0
    assert np.mean(alone[0] == alone[1]) < 0.99
    assert np.mean((engine(batch)[0] > 0) == alone) >= (1 if device == "cpu" else 0.995)

    # On a CPU the engine takes a batch singly, so the network itself is given one too.
    plain = Engine(load_network(store.find("disc-cup-ag-net")), torch.device(device), tune=False)
    with torch.inference_mode():
        together = plain._forward(torch.from_numpy(batch).to(device))[0].cpu().numpy()
    np.testing.assert_allclose(together[1], plain(batch[1:2])[0][0], atol=0.05, rtol=0.005)


@pytest.mark.skipif(not has_int8(), reason="needs oneDNN on x86")
@pytest.mark.parametrize(
    ("stride", "dilation", "shift", "relu"), [(1, 1, 0, True), (2, 1, -0.7, False), (1, 2, -2, True)]
)
@torch.no_grad()
def test_an_int8_convolution_is_near_its_float32_one(stride, dilation, shift, relu):
    torch.manual_seed(0)
    convolution, x = nn.Conv2d(12, 16, 3, stride, dilation, dilation), torch.rand(1, 12, 9, 14) + shift
    expected = convolution(x).relu() if relu else convolution(x)
    torch.testing.assert_close(Int8Convolution(convolution, relu)(x), expected, atol=0.03, rtol=0)


@pytest.mark.gpu
def test_graphs_give_what_eager_gives_and_keep_earlier_outputs(store):
    network, device = load_network(store.find("disc-cup-ag-net")), torch.device("cuda:0")
    eager, graphed = Engine(network, device), Engine(network, device)
    graphed.warm_up((256, 288), 4)
    assert len(graphed._graphs) == 3
    first = graphed(views(3))[0]
    graphed(255 - views(4))
    assert np.mean((first > 0) == (eager(views(3))[0] > 0)) > 0.995


@pytest.mark.gpu
def test_a_failed_capture_falls_back_to_eager(store, monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("capture failed")

    monkeypatch.setattr(Engine, "_capture", fail)
    engine = Engine(load_network(store.find("disc-cup-ag-net")), torch.device("cuda:0"))
    engine.warm_up((256, 288), 2)
    assert "runs eagerly" in caplog.text
    assert engine(views(2))[0].shape == (2, 2, 256, 288)


@pytest.mark.parametrize(
    ("int8", "fast_integers", "expected"), [(True, True, "int8"), (True, False, "float32"), (False, True, "float32")]
)
def test_a_processor_without_bfloat16_gets_its_fastest_arithmetic(int8, fast_integers, expected, monkeypatch):
    monkeypatch.setattr(tuning, "fast_dtype", lambda _: torch.float32)
    monkeypatch.setattr(tuning, "has_int8", lambda: int8)
    monkeypatch.setattr(tuning, "has_fast_integers", lambda: fast_integers)
    assert tuning.precision(torch.device("cpu")) == expected


@pytest.mark.parametrize(
    ("usual", "fast_floats", "expected"),
    [
        ("bfloat16", False, ["bfloat16"] * 3),
        ("bfloat16", True, ["float32", "float32", "bfloat16"]),
        ("int8", False, ["float32", "int8", "int8"]),
        ("float32", False, ["float32"] * 3),
    ],
)
def test_a_small_network_stays_in_float32_where_that_is_faster(store, usual, fast_floats, expected, monkeypatch):
    monkeypatch.setattr(tuning, "precision", lambda _: usual)
    monkeypatch.setattr(tuning, "has_fast_floats", lambda: fast_floats)
    cpu, checkpoints = torch.device("cpu"), [store.default(task) for task in ("locator", "disc-cup", "vessel")]
    assert [tuning.precision_of(load_network(c), cpu, c.manifest.input.shape) for c in checkpoints] == expected
    if expected[0] == "float32":
        assert {weight.dtype for weight in Engine.of(checkpoints[0], cpu).network.parameters()} == {torch.float32}


@pytest.mark.parametrize("autotune", [True, False])
def test_float32_on_a_gpu_turns_off_tf32_and_nothing_else(autotune):
    engine, cudnn = Engine(nn.Identity(), torch.device("cuda:0"), tune=False), torch.backends.cudnn
    with cudnn.flags(enabled=True, benchmark=autotune, deterministic=True), engine._without_tf32():
        assert (cudnn.enabled, cudnn.benchmark, cudnn.deterministic, cudnn.allow_tf32) == (True, autotune, True, False)
