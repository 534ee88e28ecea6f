import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from service.settings import Settings
from tests.support.listening import listening, through
from tests.support.serving import tool

ROOT = Path(__file__).parents[2]


def documents(program, *arguments):
    return list(yaml.safe_load_all(subprocess.check_output([tool(program), *arguments], cwd=ROOT)))


def test_compose_needs_no_gpu_and_stays_on_loopback():
    services = documents("docker-compose", "config")[0]["services"]
    assert set(services) == {"retinaseg", "prometheus", "grafana"}
    assert "deploy" not in services["retinaseg"]
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}
    assert all(
        Path(v["source"]).exists() for s in services.values() for v in s.get("volumes", []) if v["type"] == "bind"
    )


def test_the_override_moves_the_service_to_gpus():
    files = "-f", "docker-compose.yml", "-f", "docker/compose.gpu.yml"
    service = documents("docker-compose", *files, "config")[0]["services"]["retinaseg"]
    assert service["build"]["args"]["TORCH"].startswith("cu")
    assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


@pytest.mark.parametrize("variant", ["base", "gpu", "store"])
def test_kustomize(client, variant):
    built = {document["kind"]: document for document in documents("kustomize", "build", f"docker/kubernetes/{variant}")}
    pod = built["Deployment"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert set(built) == {"Deployment", "Service", "HorizontalPodAutoscaler"}
    assert (
        ("nvidia.com/gpu" in container["resources"]["limits"])
        == container["image"].endswith("cuda")
        == (variant == "gpu")
    )
    assert pod["terminationGracePeriodSeconds"] > Settings.model_fields["request_timeout"].default + 10
    assert {variable["name"].removeprefix("RETINASEG_").lower() for variable in container["env"]} <= set(
        Settings.model_fields
    )
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert client.get(container[probe]["httpGet"]["path"]).is_success


def test_compose_mounts_the_store_that_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("RETINASEG_STORE", str(tmp_path))
    service = documents("docker-compose", "config")[0]["services"]["retinaseg"]
    [mount] = service["volumes"]
    assert (mount["source"], mount["target"]) == (str(tmp_path), service["environment"]["RETINASEG_STORE"])


def test_the_store_overlay_mounts_a_claim_where_the_server_looks():
    [deployment] = (d for d in documents("kustomize", "build", "docker/kubernetes/store") if d["kind"] == "Deployment")
    pod = deployment["spec"]["template"]["spec"]
    [container] = pod["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert mounts.keys() == {volume["name"] for volume in pod["volumes"]} == {"tmp", "store"}
    assert {"name": "RETINASEG_STORE", "value": mounts["store"]} in container["env"]


def test_the_gpu_overlay_takes_the_bases_registry_and_rolls_out_without_a_spare_gpu(tmp_path):
    base = shutil.copytree(ROOT / "docker/kubernetes", tmp_path / "k") / "base/kustomization.yaml"
    base.write_text(
        base.read_text().replace("{name: retinaseg,", "{name: retinaseg, newName: 'example.test:5000/eye',")
    )
    (spec,) = (d["spec"] for d in documents("kustomize", "build", tmp_path / "k/gpu") if d["kind"] == "Deployment")
    assert re.fullmatch(r"example\.test:5000/eye:[\d.]+-cuda", spec["template"]["spec"]["containers"][0]["image"])
    assert spec["strategy"]["rollingUpdate"] == {"maxUnavailable": 1, "maxSurge": 0}


@pytest.mark.parametrize(("status", "healthy"), [(200, True), (503, False)])
def test_the_health_check_goes_past_a_proxy(status, healthy):
    text = (ROOT / "docker/Dockerfile").read_text().replace("\\\n", "")
    _, *arguments = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", text, re.M)[1])
    with listening(status=status) as service, listening() as proxy:
        variables = os.environ | through(proxy) | {"RETINASEG_PORT": str(service.server_port)}
        check = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
    assert (check.returncode == 0, service.asked, proxy.asked) == (healthy, ["/health/ready"], [])
