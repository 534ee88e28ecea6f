"""One run of the whole benchmark."""

import io
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from rich.console import Console

from retinaseg.catalogue.options import TASKS
from service import SAMPLE
from service.benchmark.cohort import cohort_scale
from service.benchmark.load import put_load
from service.benchmark.networks import network_times
from service.benchmark.pace import cohort_pace_ms
from service.benchmark.posts import ROUTES
from service.benchmark.processor_time import processor_times
from service.benchmark.results import Load, Results
from service.benchmark.server import LocalServer
from service.settings import Settings
from service.workers.devices import worker_devices
from service.workers.process import spare_idle_cores

MANY_CLIENTS = 32
WIDE_ROUTES = "vessel", "analyse"


def _sample(side: int) -> bytes:
    saved = io.BytesIO()
    with Image.open(SAMPLE) as sample:
        sample.resize((side, side), Image.Resampling.BICUBIC).save(saved, "JPEG", quality=95)
    return saved.getvalue()


def deep_png(side: int) -> bytes:
    with Image.open(SAMPLE) as sample:
        samples = np.asarray(sample.resize((side, side), Image.Resampling.BICUBIC)) * np.uint16(257)
    return bytes(imagecodecs.png_encode(samples, level=1))


def deep_load(device: str, scratch: Path) -> Load:
    """The largest PNG that is read, on a server of its own, so that its peak owes nothing to earlier requests."""
    content = deep_png(8000)
    with LocalServer(scratch / "deep-log", device=device, workers=1) as server:
        return put_load(server, "vessel", "largest, 16 bits", content, 1, 1)


def _loads(server: LocalServer, files: dict[str, bytes], wide: Path | None, requests: int) -> list[Load]:
    """Each route for one client, and then the two tasks for many."""
    loads = [put_load(server, task, label, files[label], 1, requests) for task in ROUTES for label in files]
    if wide:
        loads += [put_load(server, task, "wide, wide field", wide.read_bytes(), 1, requests) for task in WIDE_ROUTES]
    for task in TASKS:
        loads += [put_load(server, task, label, files[label], MANY_CLIENTS, requests) for label in files]
    return loads


def _soak_mb(server: LocalServer, content: bytes, requests: int) -> list[float]:
    """The memory after each tenth of the requests."""
    megabytes = []
    for _ in range(10 if requests else 0):
        for task, share in zip(TASKS, (0.2, 0.8), strict=True):
            put_load(server, task, "small", content, 4, round(requests * share / 10))
        megabytes.append(server.megabytes())
    return megabytes


def run_benchmark(
    settings: Settings,
    small: Path | None,
    large: Path | None,
    requests: int,
    soak: int,
    cohort: bool = False,
    photographs: Path | None = None,
    wide: Path | None = None,
) -> Results:
    """Measures everything on one device. Without photographs of your own, it uses resized copies of the sample."""
    device = worker_devices(settings.device, 1)[0]
    status = Console(stderr=True).status
    files = {
        "small": small.read_bytes() if small else _sample(574),
        "large": large.read_bytes() if large else _sample(2828),
    }
    with (
        status("Timing the networks"),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), spare_idle_cores) as pool,
    ):
        networks = pool.submit(network_times, device).result()

    with (
        status("Timing whole requests"),
        tempfile.TemporaryDirectory() as scratch,
        LocalServer(Path(scratch, "log"), device=device) as server,
    ):
        loads = _loads(server, files, wide, requests)
        soak_mb = _soak_mb(server, files["small"], soak)
        loads.append(put_load(server, "vessel", "largest", _sample(8000), 1, 2))
        cuda_graphs = server.logged("cuda_graphs")[-1]
    with status("Measuring a 16-bit PNG"), tempfile.TemporaryDirectory() as scratch:
        loads.append(deep_load(device, Path(scratch)))
    with status("Timing each process"), tempfile.TemporaryDirectory() as scratch:
        times = processor_times(device, files, Path(scratch))
    with status("Timing a cohort"), tempfile.TemporaryDirectory() as scratch:
        cohort_ms = cohort_pace_ms(device, photographs, Path(scratch))
    with status("Running cohorts of 2,000 and 20,000 rows"):
        scale = cohort_scale() if cohort else None
    return Results(
        device=device,
        networks=networks,
        ready_seconds=server.ready_seconds,
        cuda_graphs=cuda_graphs,
        loads=loads,
        processor_times=times,
        cohort_ms=cohort_ms,
        soak_mb=soak_mb,
        cohort=scale,
    )
