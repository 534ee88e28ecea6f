"""The built image, started as Compose starts it. `make test-image` builds it, and runs these in a private network."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from tests.support.monitoring import DOCKER, empty_panels, prometheus
from tests.support.pictures import DISC, SIDE, dice, ellipse, fundus, jpeg, mask_of
from tests.support.serving import assert_problem, tool, until

pytestmark = pytest.mark.skipif("RETINASEG_IMAGE" not in os.environ, reason="make test-image runs these")
MIB = 1 << 20


class Container:
    """The image's own user, environment and entry point, under the Compose file's command and restrictions."""

    def __init__(self, image):
        self.root = (image / "root").resolve()
        self.config = json.loads((image / "inspect.json").read_text())["Docker"]["config"]
        compose = subprocess.check_output([tool("docker-compose"), "config"], cwd=DOCKER.parent, env={})
        self.service = yaml.safe_load(compose)["services"]["retinaseg"]
        self.url = f"http://127.0.0.1:{self.service['ports'][0]['target']}"

    def start(self, *command, **options):
        """Bubblewrap is the first process, as Compose's `init` is. Docker too gives /dev/shm 64 MiB."""
        assert self.service["read_only"]
        assert self.service["cap_drop"] == ["ALL"]
        sandbox = ["--ro-bind", self.root, "/", "--proc", "/proc", "--dev", "/dev", "--unshare-pid"]
        for folder in self.service["tmpfs"]:
            sandbox += "--perms", "1777", "--tmpfs", folder
        sandbox += "--perms", "1777", "--size", str(64 * MIB), "--tmpfs", "/dev/shm"
        sandbox += "--chdir", self.config["WorkingDir"], "--cap-add", "ALL"
        user = self.config["User"]
        drop = f"setpriv --reuid {user} --regid {user} --clear-groups --inh-caps -all --bounding-set -all".split()
        home = subprocess.check_output(["chroot", self.root, "getent", "passwd", user], text=True).split(":")[5]
        variables = dict(pair.split("=", 1) for pair in self.config["Env"]) | self.service["environment"]
        return subprocess.Popen([tool("bwrap"), *sandbox, *drop, *command], env={"HOME": home} | variables, **options)

    def is_healthy(self):
        kind, *command = self.config["Healthcheck"]["Test"]
        assert kind == "CMD"
        return self.start(*command, stderr=subprocess.DEVNULL).wait() == 0


@pytest.fixture(scope="module")
def container():
    interfaces = [name for name, stats in psutil.net_if_stats().items() if stats.isup]
    assert interfaces == ["lo"], "The image listens on every interface, so loopback must be the only one."
    return Container(Path(os.environ["RETINASEG_IMAGE"]))


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("container") / "log"


@pytest.fixture(scope="module")
def started(container, log):
    assert not container.is_healthy()
    command = *container.config["Entrypoint"], *container.service["command"]
    with log.open("wb") as stream, container.start(*command, stderr=stream) as process:
        with httpx.Client(trust_env=False) as client:

            def is_ready():
                assert process.poll() is None, log.read_text()
                with suppress(httpx.TransportError):
                    return client.get(f"{container.url}/health/ready").is_success

            until(is_ready, 600)
        yield process
        if process.poll() is None:
            server_of(process).kill()


@pytest.fixture(scope="module")
def client(container, started):
    with httpx.Client(base_url=container.url, timeout=300, trust_env=False) as client:
        yield client


def server_of(process):
    (init,) = psutil.Process(process.pid).children()
    (server,) = init.children()
    return server


def test_the_health_check_passes_once_the_server_is_ready(container, started):
    assert container.is_healthy()


def test_it_runs_without_root_on_a_read_only_root_and_can_be_reached_from_outside(container, started):
    server = server_of(started)
    assert set(server.uids()) == {10001}
    assert "CapEff:\t0000000000000000" in Path(f"/proc/{server.pid}/status").read_text()
    assert [container.start("touch", file, stderr=subprocess.DEVNULL).wait() for file in ("/tmp/a", "a")] == [0, 1]
    listening = [tuple(each.laddr) for each in server.net_connections() if each.status == psutil.CONN_LISTEN]
    assert listening == [("0.0.0.0", container.service["ports"][0]["target"])]


def test_the_routes_answer_and_prometheus_fills_every_panel(container, client, tmp_path):
    with prometheus(container.url, tmp_path) as query:
        assert_problem(client.post("/segment/vessel", content=b"no picture"), 415, "unsupported_format")
        vessel, disc, both = (
            client.post(route, content=jpeg()).raise_for_status().json()
            for route in ("/segment/vessel", "/segment/disc-cup", "/analyse")
        )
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


def test_it_ends_on_sigterm_with_a_clean_log(container, started, log):
    server_of(started).send_signal(signal.SIGTERM)
    assert started.wait(100) in (0, 128 + signal.SIGTERM)
    assert not container.is_healthy()
    assert [line for line in log.read_text().splitlines() if not line.startswith("{")] == []
