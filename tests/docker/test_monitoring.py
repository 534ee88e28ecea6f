"""Prometheus against the real server, with the dashboard's own queries."""

import subprocess

import numpy as np
import pytest

from service.benchmark.server import LocalServer
from tests.support.monitoring import DOCKER, QUERIES, empty_panels, prometheus
from tests.support.pictures import jpeg
from tests.support.serving import tool, until


@pytest.fixture
def watched(tmp_path):
    tool("prometheus")
    with LocalServer(tmp_path / "log", compare=True) as server, prometheus(server.url, tmp_path) as query:
        yield server.client, query


@pytest.mark.slow
def test_every_panel_has_data_and_latency_agrees_with_the_replies(watched):
    client, query = watched
    assert [len(query(expression)) for expression in QUERIES["Time per image: the paper and this device"]] == [2, 6]
    client.post("/segment/vessel", content=b"no picture")
    replies = {
        task: [
            client.post(f"/segment/{task}?eye=right", content=jpeg()).json()["timing_ms"]["inference"] for _ in range(3)
        ]
        for task in ("vessel", "disc-cup")
    }
    until(lambda: query("sum(retinaseg_request_seconds_count) == 7"))
    assert empty_panels(query) == set()
    assert [labels for labels, rate in query(QUERIES["Errors by code"][0]) if rate] == [{"code": "unsupported_format"}]
    live = {labels["task"]: 1000 * seconds for labels, seconds in query(QUERIES["Live network time per image"][0])}
    assert live == pytest.approx({task: np.mean(times) for task, times in replies.items()}, rel=0.01)


def test_promtool_accepts_the_metrics(client):
    done = subprocess.run([tool("promtool"), "check", "metrics"], input=client.get("/metrics").content)
    assert done.returncode == 0


@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_accepts_the_configuration_and_the_alerts(arguments):
    assert subprocess.run([tool("promtool"), *arguments.split()], cwd=DOCKER / "prometheus").returncode == 0
