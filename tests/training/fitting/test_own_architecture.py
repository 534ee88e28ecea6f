"""The manual's example of an architecture from another package."""

import json
import os
import tomllib
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from model_store.engines.engine import Engine
from model_store.errors import BadCheckpoint
from model_store.manifest import ARCHITECTURE_GROUP, BUILT_IN_ARCHITECTURES, Network
from model_store.networks import ARCHITECTURES, build
from model_store.store import Store, publish
from service.benchmark.server import LocalServer
from tests.support.drawn import drawn_vessels, write_set
from tests.support.pictures import dice, mask_of, saved
from training.cli import app

EXAMPLE = Path(__file__).parents[3] / "docs/example-architecture"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes a package's metadata as pip does, where this process and its children find it."""
    site = tmp_path / "site"
    site.mkdir()
    for folder in (site, EXAMPLE):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)

    def install(package, entries):
        metadata = site / f"{package}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        lines = [f"[{ARCHITECTURE_GROUP}]", *(f"{name} = {target}" for name, target in entries.items())]
        (metadata / "entry_points.txt").write_text("\n".join(lines))

    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    install("small_unet", project["entry-points"][ARCHITECTURE_GROUP])
    return install


@pytest.mark.slow
def test_the_example_is_trained_evaluated_and_served(tmp_path, install):
    data = write_set(tmp_path / "data/train").parent
    write_set(data / "test", ["a"])
    recipe = tmp_path / "recipe.toml"
    recipe.write_text((EXAMPLE / "recipe.toml").read_text().replace("512", "64").replace("128", "32"))
    shared = "--data", str(data), "--store", str(tmp_path / "store")
    for command in (["fit", str(recipe), "--steps", "100"], ["evaluate", "small-unet", "--out", str(tmp_path)]):
        result = CliRunner().invoke(app, [*command, *shared])
        assert result.exit_code == 0, (result.output, result.exception)
    scored = json.loads((tmp_path / "scores.json").read_text())["sets"]["."]["summary"]["dice"]["value"]
    assert scored > 0.7

    picture, mask = drawn_vessels(0)
    with LocalServer(tmp_path / "log", store=tmp_path / "store") as server:
        reply = server.client.post("/segment/vessel?model=small-unet&force=true", content=saved(picture)).json()
    assert reply["model"]["architecture"] == "small-unet"
    assert dice(mask_of(reply["mask"]), mask > 0) == pytest.approx(scored, abs=0.002)


def test_another_packages_network_is_run_as_it_is(install):
    network = build(Network(architecture="small-unet"))
    pictures = drawn_vessels(0)[0][None]
    tuned, plain = (Engine(network, torch.device("cpu"), tune)(pictures)[0][0] for tune in (True, False))
    assert (tuned == plain).all()


@pytest.mark.parametrize("architecture", ["small-unet", "small_unet:SmallUNet", "torch.nn.Identity"])
def test_a_checkpoint_cannot_name_code_or_a_package_that_is_not_installed(tmp_path, store, caplog, architecture):
    manifest = store.default("vessel").manifest
    network = manifest.network.model_copy(update={"architecture": architecture})
    publish(tmp_path, manifest.model_copy(update={"name": "foreign", "network": network}), b"")
    assert "foreign" not in [checkpoint.manifest.name for checkpoint in Store(tmp_path).checkpoints]
    assert "Install the package that provides it" in caplog.text


def test_a_package_cannot_replace_a_built_in_architecture(install):
    install("other", {"m-net": "small_unet:SmallUNet"})
    assert type(build(Network(architecture="m-net", width=4))).__name__ == "MNet"
    assert tuple(ARCHITECTURES) == BUILT_IN_ARCHITECTURES


@pytest.mark.parametrize(
    ("name", "target", "said"),
    [
        ("small-unet", "torch.nn:Identity", "small_unet:SmallUNet and torch.nn:Identity"),
        ("mine", "no_such_module:Net", "could not be built: ModuleNotFoundError"),
        ("mine", "builtins:str", "must return a torch.nn.Module"),
        ("mine", "torch.nn:Identity", r"shape \(2, 32, 32\) for each picture. It returned \(3, 32, 32\)"),
    ],
)
def test_a_faulty_package_is_named(install, name, target, said):
    install("other", {name: target})
    with pytest.raises(BadCheckpoint, match=said):
        build(Network(architecture=name))(torch.rand(1, 3, 32, 32))
