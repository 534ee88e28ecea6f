import numpy as np
import pytest
import safetensors.torch
import torch

from model_store.engines.weights import serialise
from model_store.manifest import Network
from model_store.networks import ARCHITECTURES, build
from model_store.networks.demixer import Demixer
from model_store.networks.group_norm import GroupNorm
from model_store.networks.guided_filter import LAMBDA, RADIUS, WindowMean, coefficients
from model_store.networks.levelling import level, level_and_fold
from model_store.networks.mnet import unfold
from tests.support.networks import lively, pictures
from tests.support.pictures import fundus

SPECS = [
    Network(architecture=name, width=4, norm=norm, patch=patch, levelling=levelling, fovea=patch == 1, flaws=patch == 1)
    for name in ARCHITECTURES
    for norm, patch, levelling in (("batch", 2, "local"), ("group", 1, "none"))
]
every_network = pytest.mark.parametrize("spec", SPECS, ids=lambda spec: f"{spec.architecture}-{spec.norm}")


@every_network
def test_every_weight_gets_a_gradient(spec):
    network = lively(spec)
    output = network(pictures())
    assert output.logits.shape == ((3, 1, 32, 48) if spec.architecture == "linknet" else (3, 2, 64, 96))
    parts = [part for value in output if value is not None for part in (value if type(value) is tuple else [value])]
    sum((part * torch.randn_like(part)).sum() for part in parts).backward()
    assert not [name for name, weight in network.named_parameters() if not 0 < weight.grad.norm() < torch.inf]


@every_network
@torch.no_grad()
def test_a_result_survives_saving_and_ignores_batch_mates(spec):
    network, loaded = lively(spec).half().float().eval(), build(spec).eval()
    loaded.load_state_dict(safetensors.torch.load(serialise(network.state_dict())))
    together, tolerance = network(pictures()).logits, 2e-3
    assert (together[0] - together[1]).abs().mean() > 10 * tolerance
    torch.testing.assert_close(loaded(pictures()[:1]).logits, together[:1], atol=tolerance, rtol=0)


@pytest.mark.parametrize(("channels", "width"), [(3, 32), (12, 16), (3, 1)])
@torch.no_grad()
def test_a_new_demixer_takes_no_texture_and_passes_fine_detail_on(channels, width):
    torch.manual_seed(0)
    noise = torch.randn(1, channels, 48, 48)
    texture, features = Demixer(channels, width)(noise)
    given, passed = (x[0].flatten(1).T.double() for x in (noise, features))
    recovered = passed @ torch.linalg.lstsq(passed, given, driver="gelsd").solution
    assert not texture.any()
    assert recovered.var() > 0.5 * min(1, width / 2 / channels)


def test_ag_net_has_the_papers_number_of_parameters():
    spec = Network(architecture="ag-net", width=32, norm="group", decoder_convolutions=3, patch=1)
    assert sum(weight.numel() for weight in build(spec).parameters()) == pytest.approx(9.3e6, rel=0.01)


def test_the_guided_filter_agrees_with_a_window_by_window_reference():
    rng = np.random.default_rng(0)
    guide, coarse, attention = rng.normal(size=(3, 7, 9)), rng.normal(size=(3, 7, 9)), rng.random((1, 7, 9))
    t = np.sqrt(attention[0] ** 2 + 1e-4)
    places = list(np.ndindex(3, 7, 9))

    def window(y, x):
        return slice(max(0, y - RADIUS), y + RADIUS + 1), slice(max(0, x - RADIUS), x + RADIUS + 1)

    a, b = np.zeros((2, 3, 7, 9))
    for c, y, x in places:
        i, o, w = guide[c][window(y, x)], coarse[c][window(y, x)], t[window(y, x)]
        a[c, y, x] = (w * w * i * o).mean() / ((w * w * i * i).mean() + LAMBDA)
        b[c, y, x] = (w * (o - a[c, y, x] * i)).mean() / w.mean()
    found = coefficients(*(torch.tensor(x[None], dtype=torch.float32) for x in (guide, coarse, attention)))
    for ours, each in zip(found, (a, b), strict=True):
        expected = np.reshape([each[c][window(y, x)].mean() for c, y, x in places], each.shape)
        np.testing.assert_allclose(ours[0], expected, atol=1e-5)


def test_the_window_mean_has_the_right_gradient():
    assert torch.autograd.gradcheck(WindowMean.apply, torch.rand(1, 2, 6, 7, dtype=torch.double, requires_grad=True))


def test_contrast_levelling_takes_haze_out_where_local_levelling_does_not():
    rng = np.random.default_rng(0)
    clear = torch.tensor(0.5 + 0.015 * rng.standard_normal((1, 3, 128, 128)), dtype=torch.float32)
    hazy = 0.5 * clear + 0.25
    kept = {kind: level(hazy, kind).std() / level(clear, kind).std() for kind in ("local", "contrast")}
    assert kept["local"] < 0.55
    assert kept["contrast"] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("patch", [2, 4])
def test_contrast_levelling_is_alike_for_every_patch_and_leaves_black_alone(patch):
    image = torch.tensor(fundus()[:640, :640]).permute(2, 0, 1)[None] / 255
    difference = (unfold(level_and_fold(image, "contrast", patch), patch) - level(image, "contrast")).abs()
    assert difference[..., 160:480, 160:480].mean() < 0.02
    assert not level_and_fold(0 * image, "contrast", patch).any()


@pytest.mark.parametrize(("width", "groups"), [(3, {3, 6, 12, 24, 16}), (16, {16, 32}), (24, {24, 16, 32})])
def test_group_norm_suits_any_width(width, groups):
    network = build(Network(architecture="ag-net", width=width, norm="group"))
    assert {layer.num_groups for layer in network.modules() if isinstance(layer, GroupNorm)} == groups


@pytest.mark.parametrize(("channels", "groups"), [(8, 8), (8, 4), (12, 2)])
def test_group_norm_has_pytorchs_gradients(channels, groups):
    torch.manual_seed(0)
    ours = GroupNorm(groups, channels).double()
    torch.nn.init.normal_(ours.weight)
    theirs = torch.nn.GroupNorm(groups, channels).double()
    theirs.load_state_dict(ours.state_dict())
    picture, gradient = torch.randn(2, 3, channels, 5, 7, dtype=torch.float64) + 2

    def results(norm, layout):
        x = picture.clone(memory_format=layout).requires_grad_()
        normalised = norm(x)
        return normalised, *torch.autograd.grad(normalised, [x, norm.weight, norm.bias], gradient)

    torch.testing.assert_close(results(ours, torch.channels_last), results(theirs, torch.contiguous_format))
