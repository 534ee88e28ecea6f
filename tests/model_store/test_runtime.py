import numpy as np
import pytest
import torch
from torch import nn

from model_store.engines import tuning
from model_store.engines.engine import Engine
from model_store.engines.int8 import Int8Convolution, has_int8
from model_store.engines.runtime import Runtime
from model_store.engines.weights import load_network
from model_store.errors import BadCheckpoint
from model_store.imaging.geometry import resize
from model_store.imaging.photograph import Photograph
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import locate
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Store
from tests.support.pictures import dice, fundus

CPU = torch.device("cpu")
SEGMENTERS = [checkpoint.manifest.name for checkpoint in Store().checkpoints if checkpoint.manifest.locator]


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, gpu):
    return CPU if request.param == "cpu" else gpu


def masks(model, run):
    scene = locate(Photograph(fundus()), model.locator, run)
    if model.manifest.task == "vessel":
        return [segment_vessels(scene, model.segmenter, run).mask()]
    found = segment_disc_cup(scene, model.segmenter, run)
    return [found.disc, found.cup]


def views(count):
    return np.stack([fundus()[160 + 20 * k :, 10 * k :][:256, :288] for k in range(count)])


@pytest.mark.parametrize("name", SEGMENTERS)
def test_the_tuned_path_agrees_with_plain_float32(store, name, device):
    model = store.paired(store.find(name))
    plain, tuned = masks(model, Runtime(torch.device("cpu"), tune=False)), masks(model, Runtime(device))
    assert min(map(dice, plain, tuned)) >= 0.99


@pytest.mark.skipif(not has_int8(), reason="needs oneDNN on x86")
@pytest.mark.parametrize("name", SEGMENTERS)
def test_int8_agrees_with_plain_float32_whichever_path_this_processor_takes(store, name, monkeypatch):
    monkeypatch.setattr(tuning, "fast_dtype", lambda _: torch.float32)
    monkeypatch.setattr(tuning, "has_fast_integers", lambda: True)
    test_the_tuned_path_agrees_with_plain_float32(store, name, CPU)


def test_a_result_does_not_depend_on_its_batch_mates(store, device):
    engine = Engine(load_network(store.find("disc-cup-ag-net")), device)
    engine.warm_up((256, 288), 4)
    batch = views(3)
    batch[2] = 255
    alone = np.concatenate([engine([picture])[0] for picture in batch]) > 0
    assert np.mean(alone[0] == alone[1]) < 0.99
    assert np.mean((np.concatenate(engine(batch)) > 0) == alone) >= (1 if device == CPU else 0.995)

    # On a CPU the engine takes a batch singly, so the network itself is given one too.
    plain = Engine(load_network(store.find("disc-cup-ag-net")), device, tune=False)
    with torch.inference_mode():
        together = plain._forward(torch.from_numpy(batch).to(device)).rows.cpu().numpy()
    np.testing.assert_allclose(together[1], plain(batch[1:2])[0][0].ravel(), atol=0.05, rtol=0.005)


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


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX2", reason="only AVX2's kernels are known to")
@pytest.mark.parametrize("task", ["locator", "disc-cup", "vessel"])
def test_two_threads_give_the_digits_of_one(store, task):
    """A cohort's workers have one thread each, and a server's worker has more."""
    checkpoint = store.default(task)
    engine = Engine.of(checkpoint, CPU)
    picture = resize(fundus(), checkpoint.manifest.input.shape)
    threads = torch.get_num_threads()
    results = []
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            results += engine([picture])
    finally:
        torch.set_num_threads(threads)
    for one, two in zip(*results, strict=True):
        np.testing.assert_array_equal(one, two)


def test_a_vessel_network_gives_rounded_probabilities_and_only_the_wanted_maps(store):
    checkpoint = store.find("retinaseg-vessel-fast")
    picture = np.ascontiguousarray(fundus()[100:356, 100:356])
    with torch.no_grad():
        logits = load_network(checkpoint)(torch.from_numpy(picture).permute(2, 0, 1)[None] / 255).logits[0]
    engine = Engine.of(checkpoint, CPU, tune=False)
    [(both,)] = engine([picture])
    [(vessel,)] = engine([picture], channels=1)
    assert both.dtype == np.uint8
    assert np.abs(both - 255 * logits.sigmoid().numpy()).max() < 0.51
    np.testing.assert_array_equal(vessel, both[:1], strict=True)


@pytest.mark.parametrize("map_type", [torch.uint8, None])
def test_an_output_that_is_no_number_is_never_a_mask(map_type):
    def network(image):
        return ((image - 0.5).log(),)  # not a number for a dark pixel

    engine = Engine(nn.Identity(), CPU, tune=False, map_type=map_type)
    engine.network = network
    bright = np.full((4, 4, 3), 255, np.uint8)
    spotted = bright.copy()
    spotted[2, 1, 0] = 0
    good, bad = engine.start([bright, spotted])
    assert good.result()[0].shape == (3, 4, 4)
    with pytest.raises(BadCheckpoint, match="not a number"):
        bad.result()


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
