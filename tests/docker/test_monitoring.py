"""Prometheus against the real server, with the dashboard's own queries."""

import json
import math
import socket
import subprocess
from pathlib import Path

import httpx
import numpy as np
import pytest
import yaml

from service.benchmark.server import LocalServer
from tests.support.pictures import jpeg
from tests.support.serving import tool, until

DOCKER = Path(__file__).parents[2] / "docker"
DASHBOARD = json.loads((DOCKER / "grafana/provisioning/dashboards/retinaseg.json").read_text())
QUERIES = {panel["title"]: [target["expr"] for target in panel["targets"]] for panel in DASHBOARD["panels"]}


@pytest.fixture
def watched(tmp_path):
    program = tool("prometheus")
    with LocalServer(tmp_path / "log", compare=True) as server:
        config = yaml.safe_load((DOCKER / "prometheus/prometheus.yml").read_text())
        config["global"]["scrape_interval"], config["rule_files"] = "500ms", [str(DOCKER / "prometheus/alerts.yml")]
        config["scrape_configs"][0]["static_configs"] = [{"targets": [server.url.removeprefix("http://")]}]
        (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"

        def query(expression):
            filled = expression.replace("$__rate_interval", "5m").replace("$__range", "30m")
            try:
                response = httpx.get(f"http://{address}/api/v1/query", params={"query": filled}, trust_env=False)
            except httpx.TransportError:
                return []
            found = response.json()["data"]["result"] if response.is_success else []
            return [(row["metric"], value) for row in found if math.isfinite(value := float(row["value"][1]))]

        flags = [f"--web.listen-address={address}", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        with subprocess.Popen([program, *flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            try:
                until(lambda: query("count_over_time(retinaseg_workers_ready[1m]) >= 2"))
                yield server.client, query
            finally:
                process.terminate()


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
    assert {title for title, expressions in QUERIES.items() if not all(map(query, expressions))} <= {"GPU memory"}
    assert [labels for labels, rate in query(QUERIES["Errors by code"][0]) if rate] == [{"code": "unsupported_format"}]
    live = {labels["task"]: 1000 * seconds for labels, seconds in query(QUERIES["Live network time per image"][0])}
    assert live == pytest.approx({task: np.mean(times) for task, times in replies.items()}, rel=0.01)


def test_promtool_accepts_the_metrics(client):
    done = subprocess.run([tool("promtool"), "check", "metrics"], input=client.get("/metrics").content)
    assert done.returncode == 0


@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_accepts_the_configuration_and_the_alerts(arguments):
    assert subprocess.run([tool("promtool"), *arguments.split()], cwd=DOCKER / "prometheus").returncode == 0
