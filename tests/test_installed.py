"""What a user gets: the wheel, away from the checkout, and the example notebook."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
import yaml
from nbclient import NotebookClient

from retinaseg import __version__

ROOT = Path(__file__).parent.parent
PROGRAM = """
import json, pathlib, retinaseg, service
from service.benchmark.server import LocalServer

with LocalServer(pathlib.Path("log"), threads=1) as server:
    reply = server.client.post("/analyse", content=service.SAMPLE.read_bytes()).json()
    results = retinaseg.Client(server.url).analyse(service.SAMPLE), retinaseg.analyse(service.SAMPLE)
numbers = [[r.cdr.vertical, r.vessel_density, r.quality.score, r.fovea.x] for r in results]
cdr, density = reply["disc_cup"]["cdr"]["vertical"], reply["vessel"]["vessel_density"]
numbers += [[cdr, density, reply["quality"]["score"], reply["fovea"]["x"]]]
print(json.dumps([retinaseg.__file__, numbers]))
"""


@pytest.mark.slow
def test_from_the_wheel_the_library_the_client_and_the_route_agree(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert (site / "retinaseg/py.typed").exists()
    assert len(list(site.glob("*.dist-info/licenses/LICENSE*"))) == 2
    environment = os.environ | {"PYTHONPATH": str(site), "OMP_NUM_THREADS": "1"}
    home, numbers = json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment))
    assert Path(home).is_relative_to(site)
    assert numbers[0] == numbers[1] == numbers[2]


@pytest.mark.slow
def test_the_notebook_runs_and_shows_the_overlay(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "docs/example.ipynb", 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert any("image/jpeg" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ()))


def test_the_citation_is_of_this_version_and_cites_both_papers():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert citation["version"] == __version__
    assert [paper["year"] for paper in citation["references"]] == [2019, 2020]
