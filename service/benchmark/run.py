"""One run of the whole benchmark."""

import io
import multiprocessing
import statistics
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from rich.console import Console

from retinaseg.catalogue.options import TASKS
from service import SAMPLE
from service.benchmark.cohort import cohort_scale
from service.benchmark.load import FAST, ROUTES, put_load
from service.benchmark.networks import network_times
from service.benchmark.pace import cohort_pace_ms
from service.benchmark.pixel_work import pixel_work
from service.benchmark.results import Load, Results
from service.benchmark.server import LocalServer
from service.benchmark.targets import judge
from service.settings import Settings
from service.workers.devices import worker_devices
from service.workers.process import spare_idle_cores

CLIENTS = (1, 4, 32)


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
    with LocalServer(scratch / "deep-log", device=device) as server:
        return put_load(server, "vessel", "largest, 16 bits", content, 1, 1)


def run_benchmark(
    settings: Settings,
    small: Path | None,
    large: Path | None,
    requests: int,
    soak: int,
    cohort: bool = False,
    photographs: Path | None = None,
) -> Results:
    """Measures everything on one worker. Without photographs of your own, it uses resized copies of the sample."""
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
    decodings = timeit.repeat(lambda: Image.open(io.BytesIO(files["large"])).load(), number=1, repeat=9)

    with (
        status("Timing whole requests"),
        tempfile.TemporaryDirectory() as scratch,
        LocalServer(Path(scratch, "log"), device=device) as server,
    ):
        loads = [
            put_load(server, task, label, content, clients, requests)
            for task in TASKS
            for label, content in files.items()
            for clients in CLIENTS
        ]
        loads += [put_load(server, task, label, files[label], 1, requests) for label in files for task in ROUTES]
        loads.append(put_load(server, FAST, "small", files["small"], CLIENTS[-1], requests))
        soak_mb = []
        for _ in range(10 if soak else 0):
            for task, share in zip(TASKS, (0.2, 0.8), strict=True):
                put_load(server, task, "small", files["small"], 4, round(soak * share / 10))
            soak_mb.append(server.megabytes())
        loads.append(put_load(server, "vessel", "largest", _sample(8000), 1, 2))
    with status("Measuring a 16-bit PNG"), tempfile.TemporaryDirectory() as scratch:
        loads.append(deep_load(device, Path(scratch)))
    with status("Timing the work around the networks"), tempfile.TemporaryDirectory() as scratch:
        pixel_results = pixel_work(device, files, Path(scratch))
    with status("Timing a cohort"), tempfile.TemporaryDirectory() as scratch:
        cohort_ms = cohort_pace_ms(device, photographs, Path(scratch))
    with status("Running cohorts of 2,000 and 20,000 rows"):
        scale = cohort_scale() if cohort else None
    results = Results(
        device=device,
        networks=networks,
        ready_seconds=server.ready_seconds,
        pillow_decode_ms=1000 * statistics.median(decodings),
        loads=loads,
        soak_mb=soak_mb,
        cohort=scale,
        pixel_work=pixel_results,
        cohort_ms=cohort_ms,
    )
    return results.model_copy(update={"targets": judge(results)})
