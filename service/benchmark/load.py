"""Whole requests, upload to reply, as their clients see them."""

import io
import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
from PIL import Image

from service.benchmark.results import Load
from service.benchmark.server import LocalServer
from service.errors import UsageError

WATCH_SECONDS = 0.1


def put_load(server: LocalServer, task: str, label: str, content: bytes, clients: int, requests: int) -> Load:
    """Meanwhile this thread watches the memory and /health/live."""

    def post() -> tuple[float, dict[str, float] | None]:
        start = time.perf_counter()
        response = server.client.post(f"/segment/{task}", content=content)
        milliseconds = 1000 * (time.perf_counter() - start)
        if response.is_client_error:
            raise UsageError(f"The {label} photograph was refused: {response.json()['detail']}")
        return milliseconds, response.json().get("timing_ms")

    post()
    memory: list[float] = []
    health: list[float] = []
    with ThreadPoolExecutor(clients) as threads:
        start = time.perf_counter()
        posts = [threads.submit(post) for _ in range(max(requests, clients))]
        while wait(posts, WATCH_SECONDS).not_done or not memory:
            memory.append(server.megabytes())
            health.append(server.client.get("/health/live").elapsed.total_seconds())
        seconds = time.perf_counter() - start
    served = [(milliseconds, stages) for milliseconds, stages in (done.result() for done in posts) if stages]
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
