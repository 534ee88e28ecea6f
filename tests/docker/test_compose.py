"""`docker compose up`, on the unchanged Compose file. `make test-image` runs these in order, on a private Podman."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import psutil
import pytest

from model_store.store import publish
from service.benchmark.server import plain_environment
from tests.support.monitoring import DOCKER, empty_panels, query_prometheus
from tests.support.pictures import DISC, SIDE, dice, ellipse, fundus, jpeg, mask_of
from tests.support.serving import assert_problem, tool, until

pytestmark = pytest.mark.skipif("RETINASEG_TEST_COMPOSE" not in os.environ, reason="make test-image runs these")
CONTAINER = "retinaseg-retinaseg-1"
START_SECONDS = 900  # Compose's command times the papers' networks first
query = partial(query_prometheus, "http://127.0.0.1:9090")


def podman(*arguments):
    return subprocess.run([tool("podman"), *arguments], capture_output=True, text=True)


def inspect():
    return json.loads(podman("inspect", CONTAINER).stdout)[0]


def is_healthy():
    """Without systemd, Podman runs the image's health check only when it is asked to."""
    return podman("healthcheck", "run", CONTAINER).returncode == 0


def server_process():
    [server] = psutil.Process(inspect()["State"]["Pid"]).children()  # the container's first process is its init
    return server


def is_ready(client):
    with suppress(httpx.TransportError):
        return client.get("/health/ready", timeout=5).is_success


@pytest.fixture(scope="module")
def store_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def compose(store_folder):
    variables = plain_environment() | {"RETINASEG_STORE": str(store_folder), "RETINASEG_THREADS": "1"}

    def run(*arguments):
        subprocess.run([tool("docker-compose"), *arguments], cwd=DOCKER.parent, env=variables, check=True)

    return run


@pytest.fixture(scope="module")
def client(compose):
    """Grafana is left out, since it has no build outside a registry."""
    compose("up", "--detach", "retinaseg", "prometheus")
    try:
        with httpx.Client(base_url="http://127.0.0.1:8000", timeout=300, trust_env=False) as client:
            until(lambda: is_ready(client), START_SECONDS)
            yield client
    finally:
        log = podman("logs", CONTAINER).stderr.splitlines()
        print(*(line for line in log if '"/health/ready"' not in line and '"/metrics"' not in line), sep="\n")
        compose("down", "--volumes")


def test_the_health_check_passes_once_the_server_is_ready(client):
    until(is_healthy)


def test_it_runs_without_root_on_a_read_only_root(client):
    server = server_process()
    assert set(server.uids()) == {10001}
    assert "CapEff:\t0000000000000000" in Path(f"/proc/{server.pid}/status").read_text()
    writable = {file: podman("exec", CONTAINER, "touch", file).returncode == 0 for file in ("/tmp/a", "a", "/store/a")}
    assert writable == {"/tmp/a": True, "a": False, "/store/a": False}


def test_the_library_path_has_the_folder_where_gke_mounts_the_driver(client):
    assert "/usr/local/nvidia/lib64" in podman("exec", CONTAINER, "printenv", "LD_LIBRARY_PATH").stdout


def test_the_routes_answer_and_prometheus_fills_every_panel(client):
    scraped = until(lambda: query("up == 1"))
    assert [labels["instance"] for labels, _ in scraped] == ["retinaseg:8000"]
    until(lambda: query("retinaseg_workers_ready == 1"))

    assert_problem(client.post("/segment/vessel", content=b"no picture"), 415, "unsupported_format")
    vessel = client.post("/segment/vessel", content=jpeg()).raise_for_status().json()
    disc = client.post("/segment/disc-cup", content=jpeg()).raise_for_status().json()
    both = client.post("/analyse", content=jpeg()).raise_for_status().json()
    assert 0.03 < mask_of(vessel["mask"]).mean() < 0.2
    assert mask_of(vessel["mask"]).shape[0] == SIDE
    x, y, diameter = DISC
    assert dice(mask_of(disc["disc_mask"]), ellipse(fundus().shape[:2], (x, y), (diameter / 2,) * 2)) > 0.85
    assert 0.2 < disc["cdr"]["vertical"] == both["disc_cup"]["cdr"]["vertical"] < 0.6

    # A rate needs a series to grow between two scrapes. The sample is a left eye, so this gives a warning too.
    until(lambda: query("sum(retinaseg_request_seconds_count) == 4"))
    assert client.post("/segment/disc-cup?eye=right", content=jpeg()).json()["warnings"]
    until(lambda: query("sum(retinaseg_request_seconds_count) == 5"))
    assert empty_panels(query) == set()


@pytest.mark.parametrize("page", ["/", "/docs", "/openapi.json", "/models"])
def test_the_pages_are_packaged(client, page):
    assert client.get(page).is_success


def test_a_checkpoint_rolls_out_and_back_through_the_mounted_store(client, store, store_folder):
    def names():
        return {entry["name"] for entry in client.get("/models").json()["models"]}

    shipped = store.default("disc-cup")
    own = publish(store_folder, shipped.manifest.model_copy(update={"name": "own"}), shipped.weights())
    until(lambda: "own" in names(), START_SECONDS)
    assert client.post("/segment/disc-cup?model=own", content=jpeg()).headers["x-model"] == "own:1"
    until(lambda: query('retinaseg_model_cdr_count{model="own", version="1"} == 1'))
    shutil.rmtree(own.folder)
    until(lambda: "own" not in names())


def test_a_killed_server_is_restarted(client):
    killed = server_process()
    killed.kill()
    until(lambda: inspect()["RestartCount"] == 1)
    until(lambda: is_ready(client), START_SECONDS)
    assert server_process() != killed
    assert client.post("/segment/disc-cup", content=jpeg()).is_success
    until(lambda: query("sum(retinaseg_request_seconds_count) == 1"))  # Prometheus has found the new server by name


def test_it_ends_on_sigterm_with_a_clean_log(client, compose):
    compose("stop", "retinaseg")
    assert inspect()["State"]["ExitCode"] in (0, 143)
    assert not is_healthy()
    log = podman("logs", CONTAINER).stderr.splitlines()
    assert len(log) > 10
    assert [line for line in log if not line.startswith("{")] == []
