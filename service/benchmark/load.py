"""Whole requests, upload to reply, as their clients see them."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple

import numpy as np

from model_store.imaging.decoding import open_file
from service.benchmark.posts import Client, Post
from service.benchmark.results import Load
from service.benchmark.server import LocalServer

WATCH_SECONDS = 0.1
LEAST_SECONDS = 2  # for which the replies of several clients are counted, however fast the server is


class Reply(NamedTuple):
    sent: float
    received: float
    stage_ms: dict[str, float] | None  # None if the server was too busy


class SteadyState:
    """The replies that come while every client is still posting.

    The clients all start at once, so each one's first reply is left out. So are those that come after they have begun
    to stop, when the server is no longer full.
    """

    def __init__(self, clients: int, requests: int) -> None:
        self.replies: list[Reply] = []
        self.is_over = False
        self._started = 0.0
        self._skipped = clients
        self._least_served = max(requests, 2 * clients)
        self._least_seconds = LEAST_SECONDS if clients > 1 else 0
        self._served = 0
        self._lock = threading.Lock()

    def add(self, reply: Reply) -> None:
        is_served = reply.stage_ms is not None
        with self._lock:
            if self._skipped:
                self._skipped -= is_served
                self._started = reply.received
            elif not self.is_over:
                self.replies.append(reply)
                self._served += is_served
                self.is_over = self._served >= self._least_served and self._seconds >= self._least_seconds

    @property
    def _seconds(self) -> float:
        return self.replies[-1].received - self._started

    @property
    def rate(self) -> float:
        return self._served / self._seconds


def _health_seconds(address: str) -> float:
    """The time that /health/live takes on a new connection, which is how an orchestrator's probe asks."""
    start = time.perf_counter()
    with closing(HTTPConnection(address)) as connection:
        connection.request("GET", "/health/live")
        connection.getresponse().read()
    return time.perf_counter() - start


def _keep_posting(server: LocalServer, post: Post, state: SteadyState) -> None:
    with closing(Client(server)) as client:
        try:
            while not state.is_over:
                sent = time.perf_counter()
                stage_ms = client.send(post)
                state.add(Reply(sent, time.perf_counter(), stage_ms))
                if stage_ms is None:
                    time.sleep(WATCH_SECONDS)
        finally:
            state.is_over = True  # after a failure, for the other clients


def put_load(server: LocalServer, task: str, label: str, content: bytes, clients: int, requests: int) -> Load:
    """Posts one photograph from several clients at once.

    Meanwhile this thread watches the memory. /health/live is probed from another process, which clients can't delay.
    """
    post = Post.of(task, content)
    state = SteadyState(clients, requests)
    memory: list[float] = []
    health: list[float] = []
    address = server.url.removeprefix("http://")
    with ThreadPoolExecutor(clients) as threads, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as probe:
        probe.submit(_health_seconds, address).result()
        posting = [threads.submit(_keep_posting, server, post, state) for _ in range(clients)]
        while wait(posting, WATCH_SECONDS).not_done or not memory:
            memory.append(server.megabytes())
            health.append(probe.submit(_health_seconds, address).result())
    for client in posting:
        client.result()
    served = [reply for reply in state.replies if reply.stage_ms is not None]
    median, p95, p99 = np.percentile([1000 * (reply.received - reply.sent) for reply in served], [50, 95, 99])
    stages = [reply.stage_ms or {} for reply in served]
    file = open_file(content)
    return Load(
        task=task,
        photograph=label,
        megapixels=file.width * file.height / 1e6,
        clients=clients,
        requests=len(state.replies),
        refused=len(state.replies) - len(served),
        median_ms=median,
        p95_ms=p95,
        p99_ms=p99,
        images_per_second=state.rate,
        stage_ms={stage: np.median([times[stage] for times in stages]) for stage in stages[0]},
        peak_mb=max(memory),
        slowest_health_ms=1000 * max(health),
    )
