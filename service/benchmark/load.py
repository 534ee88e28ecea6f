"""Whole requests, upload to reply, as their clients see them."""

import io
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
from PIL import Image

from retinaseg.errors import UsageError
from service.benchmark.results import Load
from service.benchmark.server import LocalServer

WATCH_SECONDS = 0.1
FAST = "vessel, fast"
# The requests that are timed besides each task's plain route.
ROUTES = {
    FAST: "/segment/vessel?model=retinaseg-vessel-fast",
    "vessel, measured": "/segment/vessel?measure=true&artery_vein=true",
    "analyse": "/analyse",
}


def _health_seconds(address: str) -> float:
    """The time that /health/live takes on a new connection, which is how an orchestrator's probe asks."""
    start = time.perf_counter()
    with closing(HTTPConnection(address)) as connection:
        connection.request("GET", "/health/live")
        connection.getresponse().read()
    return time.perf_counter() - start


def put_load(server: LocalServer, task: str, label: str, content: bytes, clients: int, requests: int) -> Load:
    """Posts one photograph from several clients at once.

    Meanwhile this thread watches the memory. /health/live is probed from another process, which clients can't delay.
    """

    def post() -> tuple[float, dict[str, float] | None]:
        start = time.perf_counter()
        response = server.client.post(ROUTES.get(task, f"/segment/{task}"), content=content)
        milliseconds = 1000 * (time.perf_counter() - start)
        if response.is_client_error:
            raise UsageError(f"The {label} photograph was refused: {response.json()['detail']}")
        return milliseconds, response.json().get("timing_ms")

    post()
    memory: list[float] = []
    health: list[float] = []
    address = server.url.removeprefix("http://")
    with ThreadPoolExecutor(clients) as threads, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as probe:
        probe.submit(_health_seconds, address).result()
        start = time.perf_counter()
        posts = [threads.submit(post) for _ in range(max(requests, clients))]
        while wait(posts, WATCH_SECONDS).not_done or not memory:
            memory.append(server.megabytes())
            health.append(probe.submit(_health_seconds, address).result())
        seconds = time.perf_counter() - start
    replies = [done.result() for done in posts]
    served = [(milliseconds, stages) for milliseconds, stages in replies if stages]
    if not served:
        raise UsageError(f"The server answered no {task} request with the {label} photograph.")
    median, p95, p99 = np.percentile([milliseconds for milliseconds, _ in served], [50, 95, 99])
    width, height = Image.open(io.BytesIO(content)).size
    return Load(
        task=task,
        photograph=label,
        megapixels=width * height / 1e6,
        clients=clients,
        requests=len(posts),
        refused=len(posts) - len(served),
        median_ms=median,
        p95_ms=p95,
        p99_ms=p99,
        images_per_second=len(served) / seconds,
        stage_ms={stage: np.median([stages[stage] for _, stages in served]) for stage in served[0][1]},
        peak_mb=max(memory),
        slowest_health_ms=1000 * max(health),
    )
