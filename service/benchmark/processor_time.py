"""A request's processor time in each kind of process. It shows what limits a server whose networks are fast."""

import io
import statistics
import time
import timeit
from contextlib import closing
from pathlib import Path

import psutil
from PIL import Image

from service.benchmark.posts import Client, Post
from service.benchmark.results import ProcessorTime
from service.benchmark.server import LocalServer

# For each row: the request, the photograph, and the number of posts in a round.
ROWS = ("vessel", "small", 8), ("disc-cup", "small", 8), ("analyse", "large", 2)
PIXEL_WORKERS = 0, 2
ROUNDS = 5


def decoding_seconds(content: bytes) -> float:
    """Pillow's processor time to decode the photograph, which is a unit by which machines can be compared."""

    def decode() -> None:
        Image.open(io.BytesIO(content)).load()

    return statistics.median(timeit.repeat(decode, timer=time.thread_time, repeat=3, number=1))


def _seconds(pids: list[int]) -> float:
    times = [psutil.Process(pid).cpu_times() for pid in pids]
    return sum(each.user + each.system for each in times)


def processor_time(server: LocalServer, task: str, label: str, files: dict[str, bytes], posts: int) -> ProcessorTime:
    """Pillow is timed between the rounds, so that it meets the same conditions as the server."""
    pixel_workers = server.logged("pixel_pid")
    groups = [server.process.pid], pixel_workers, server.logged("pid")[-1:]
    post = Post.of(task, files[label])
    decodings = []
    with closing(Client(server)) as client:
        client.send(post)
        before = list(map(_seconds, groups))
        for _ in range(ROUNDS):
            decodings.append(decoding_seconds(files["large"]))
            for _ in range(posts):
                client.send(post)
    after = map(_seconds, groups)
    http, pixels, networks = (1000 * (end - start) / (ROUNDS * posts) for start, end in zip(before, after, strict=True))
    return ProcessorTime(
        task=task,
        photograph=label,
        pixel_workers=len(pixel_workers),
        http_ms=http,
        pixel_workers_ms=pixels,
        networks_ms=networks,
        pillow_decode_ms=1000 * statistics.median(decodings),
    )


def processor_times(device: str, files: dict[str, bytes], scratch: Path) -> list[ProcessorTime]:
    times = []
    for count in PIXEL_WORKERS:
        with LocalServer(scratch / f"log-{count}", device=device, workers=1, pixel_workers=count) as server:
            times += [processor_time(server, task, label, files, posts) for task, label, posts in ROWS]
    return times
