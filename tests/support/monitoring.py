"""A real Prometheus with the shipped configuration, and the dashboard's queries."""

import json
import math
import socket
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import yaml

from tests.support.serving import tool, until

DOCKER = Path(__file__).parents[2] / "docker"
DASHBOARD = json.loads((DOCKER / "grafana/provisioning/dashboards/retinaseg.json").read_text())
QUERIES = {panel["title"]: [target["expr"] for target in panel["targets"]] for panel in DASHBOARD["panels"]}


def query_prometheus(url, expression):
    """The labels and the finite values that a query of the dashboard gives."""
    filled = expression.replace("$__rate_interval", "5m").replace("$__range", "30m")
    try:
        response = httpx.get(f"{url}/api/v1/query", params={"query": filled}, trust_env=False)
    except httpx.TransportError:
        return []
    assert response.status_code not in (400, 422), response.text
    found = response.json()["data"]["result"] if response.is_success else []
    rows = [(row["metric"], float(row["value"][1])) for row in found]
    return [(labels, value) for labels, value in rows if math.isfinite(value)]


@contextmanager
def prometheus(url, folder):
    """Watches the server at `url`. Gives a function from a dashboard's query to its labels and finite values."""
    config = yaml.safe_load((DOCKER / "prometheus/prometheus.yml").read_text())
    config["global"]["scrape_interval"], config["rule_files"] = "500ms", [str(DOCKER / "prometheus/alerts.yml")]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [url.removeprefix("http://")]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    query = partial(query_prometheus, f"http://{address}")
    flags = [f"--web.listen-address={address}", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen([tool("prometheus"), *flags], cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: query("count_over_time(retinaseg_workers_ready[1m]) >= 2"))
            yield query
        finally:
            process.terminate()


def empty_panels(query):
    """The panels that have a query with no data, apart from the one that needs a GPU."""
    return {title for title, expressions in QUERIES.items() if not all(map(query, expressions))} - {"GPU memory"}
