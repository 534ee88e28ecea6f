"""The work around the networks, on servers whose networks answer at once with recorded outputs."""

import io
import os
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import psutil
from PIL import Image

from retinaseg.errors import UsageError
from service.benchmark.results import PixelCost, PixelWork, Scaling
from service.benchmark.server import LocalServer

# For each cost that is measured: the route, the photograph, and the number of posts in a round.
COSTS = ("/segment/vessel", "small", 8), ("/segment/disc-cup", "small", 8), ("/analyse", "large", 2)
ROUNDS = 5
SCALED = "/segment/vessel", "/analyse"  # the routes whose gain from a second core is measured
CLIENTS = 6
SECONDS = 2.5  # for each rate


def _decode(content: bytes) -> None:
    Image.open(io.BytesIO(content)).load()


def _post(server: LocalServer, route: str, content: bytes) -> None:
    """Posts with the standard library's client, which takes the least time from the server's cores."""
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        connection.request("POST", route, content)
        response = connection.getresponse()
        body = response.read()
    if response.status != 200:
        raise UsageError(f"{route} answered {response.status}: {body[:300].decode(errors='replace')}")


def _processor_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def pixel_cost(server: LocalServer, route: str, label: str, files: dict[str, bytes], posts: int) -> PixelCost:
    """The HTTP process's processor time. Pillow is timed between the rounds, so that both meet the same conditions."""
    process = psutil.Process(server.process.pid)
    decode_large = partial(_decode, files["large"])
    seconds = []
    decodings = []
    _post(server, route, files[label])
    for _ in range(ROUNDS):
        pillow_seconds = statistics.median(timeit.repeat(decode_large, timer=time.thread_time, repeat=3, number=1))
        before = _processor_seconds(process)
        for _ in range(posts):
            _post(server, route, files[label])
        request_seconds = (_processor_seconds(process) - before) / posts
        seconds.append(request_seconds)
        decodings.append(request_seconds / pillow_seconds)
    return PixelCost(
        route=route,
        photograph=label,
        processor_ms=1000 * statistics.median(seconds),
        decodings=statistics.median(decodings),
    )


@contextmanager
def _confined(process: psutil.Process, count: int) -> Iterator[None]:
    """Keeps every thread of the process and of its children on so many cores."""

    def confine(allowed: list[int]) -> None:
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                for thread in member.threads():
                    with suppress(ProcessLookupError):
                        os.sched_setaffinity(thread.id, allowed)

    everywhere = sorted(os.sched_getaffinity(0))
    confine(everywhere[:count])
    try:
        yield
    finally:
        confine(everywhere)


def _rate(action: Callable[[], None], seconds: float) -> float:
    """How many times a second the action completes, when `CLIENTS` threads repeat it."""
    start = time.perf_counter()

    def repeat(_: int) -> int:
        count = 0
        while time.perf_counter() - start < seconds:
            action()
            count += 1
        return count

    with ThreadPoolExecutor(CLIENTS) as threads:
        return sum(threads.map(repeat, range(CLIENTS))) / (time.perf_counter() - start)


def _scaling(work: str, pixel_workers: int | None, process: psutil.Process, action: Callable[[], None]) -> Scaling:
    _rate(action, 0.2)  # a warm-up
    rates = []
    for count in (1, 2):
        with _confined(process, count):
            rates.append(_rate(action, SECONDS))
    return Scaling(work=work, pixel_workers=pixel_workers, one_core=rates[0], two_cores=rates[1])


def pixel_work(device: str, files: dict[str, bytes], scratch: Path) -> PixelWork:
    """Scaling needs two cores, and Linux. Pillow's own scaling shows what this machine's second core is worth."""
    can_scale = hasattr(os, "sched_setaffinity") and len(os.sched_getaffinity(0)) > 1
    costs = []
    scalings = []
    for count in (0, 2) if can_scale else (0,):
        with LocalServer(scratch / f"log-{count}", device=device, instant_networks=True, pixel_workers=count) as server:
            if not count:
                costs = [pixel_cost(server, route, label, files, posts) for route, label, posts in COSTS]
            for route in SCALED if can_scale else ():
                post = partial(_post, server, route, files["small"])
                scalings.append(_scaling(route, count, psutil.Process(server.process.pid), post))
    if can_scale:
        scalings.append(_scaling("Pillow's decoding", None, psutil.Process(), partial(_decode, files["large"])))
    return PixelWork(costs=costs, scalings=scalings)
