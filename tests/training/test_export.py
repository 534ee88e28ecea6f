import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import retinaseg
from model_store.engines.engine import Engine
from model_store.engines.weights import load_network, serialise
from model_store.imaging.geometry import resize
from model_store.manifest import Geometry, Network, output_names
from model_store.networks import ARCHITECTURES
from model_store.store import publish
from tests.support.networks import lively
from tests.support.pictures import dice, fundus, opened, saved
from training.cli import app
from training.publishing.export import describe

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before its import
SCRIPT = Path(__file__).parents[2] / "docs/onnx_masks.py"
WITHOUT_RETINASEG = """
import runpy, sys
sys.modules.update(dict.fromkeys(["retinaseg", "model_store", "torch"]))
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def agree(checkpoint, folder, count, name="model"):
    import onnxruntime

    file, manifest = folder / "out" / f"{name}.onnx", checkpoint.manifest
    result = CliRunner().invoke(app, ["export", str(checkpoint.folder), "--out", str(file)])
    assert result.exit_code == 0, (result.output, result.exception)
    described = json.loads(file.with_suffix(".json").read_text())
    pictures = np.stack([resize(np.rot90(fundus(), turn).copy(), manifest.input.shape) for turn in range(count)])
    batch = pictures.transpose(0, 3, 1, 2).astype(np.float32) / 255
    names = [output["name"] for output in described["outputs"]]
    theirs = onnxruntime.InferenceSession(file).run(names, {described["input"]["name"]: batch})
    with torch.no_grad():
        outputs = load_network(checkpoint)(torch.tensor(batch))
    ours = [channel for output in outputs if isinstance(output, torch.Tensor) for channel in output.split(1, 1)]
    assert tuple(names) == output_names(manifest.task, manifest.network)
    for description, their, our in zip(described["outputs"], theirs, ours, strict=True):
        np.testing.assert_allclose(their, our, atol=1e-3, rtol=0)
        assert description["shape"] == ["batch", *their.shape[1:]]
        assert description["threshold"] == manifest.thresholds.get(description["name"])
    served = Engine(load_network(checkpoint), torch.device("cpu"), tune=False)(pictures[:1])[0][0][None, :1]
    np.testing.assert_allclose(theirs[0][:1], served, atol=1e-2, rtol=2e-3)  # which is in float16
    assert b"site-packages" not in file.read_bytes()
    assert ours[0].std() > 0.02


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_onnx_runtime_agrees_with_pytorch(tmp_path, store, architecture):
    if architecture == "linknet":
        return agree(store.default("locator"), tmp_path, 3)
    more = {
        "u-net": {"norm": "group", "patch": 1, "levelling": "none"},
        "m-net": {"patch": 4, "finest_width": 8, "levelling": "contrast"},
        "gf-net": {"levelling": "global"},
        "ag-net": {"levelling": "contrast"},
        "std-net": {"levelling": "local"},
    }
    spec = Network(architecture=architecture, width=4, **more[architecture])
    changes = {"name": "tiny", "network": spec, "input": Geometry(size=128)}
    manifest = store.default("vessel").manifest.model_copy(update=changes)
    agree(publish(tmp_path, manifest, serialise(lively(spec, (128, 128)).state_dict())), tmp_path, 3)


@pytest.mark.slow
def test_the_shipped_script_gets_the_masks_from_the_exports_alone(tmp_path, store):
    for task in ("locator", "vessel", "disc-cup"):
        agree(store.default(task), tmp_path, 1, task)
    (tmp_path / "eye.png").write_bytes(saved(fundus()))
    command = sys.executable, "-c", WITHOUT_RETINASEG, SCRIPT, tmp_path / "out", tmp_path / "eye.png", tmp_path
    subprocess.run(command, check=True)
    result = retinaseg.analyse(fundus())
    for name in ("vessel", "disc", "cup"):
        assert dice(opened((tmp_path / f"eye.{name}.png").read_bytes()) > 0, getattr(result, f"{name}_mask")) > 0.93


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("training.publishing.export.find_spec", lambda name: None)
    result = CliRunner().invoke(app, ["export", "vessel-m-net"])
    assert result.exit_code == 1
    assert "pip install 'retinaseg[onnx]'" in result.output


def test_the_description_tells_what_serving_does_around_the_network(store):
    described = describe(store.default("vessel").manifest, {"vessel": [1, 8, 8]})
    assert "close crop" in described["input"]["preparation"]
    assert all(step in described["outputs"][0]["meaning"] for step in ("outside the field", "rim"))
