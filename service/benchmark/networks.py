"""Network time per image: one picture in, its logits out, with the device synchronised."""

import statistics
import time

import numpy as np
import torch

from model_store.engines.allocator import keep_freed_memory
from model_store.engines.hardware import device_name
from model_store.engines.runtime import Engine
from model_store.engines.tuning import precision
from model_store.manifest import Network
from model_store.networks import build
from model_store.store import RESERVED, Checkpoint, Store
from service.benchmark.results import NetworkTimes, Pass

COMPARED = ("m-net", "ag-net", "std-net")


def seconds_per_image(engine: Engine, shape: tuple[int, int], passes: int) -> float:
    """The median time of `passes` passes on a CPU, or of twenty times as many on a GPU. The first is left out."""
    picture = np.random.default_rng(0).integers(256, size=(1, *shape, 3), dtype=np.uint8)
    times = []
    count = passes if engine.device.type == "cpu" else 20 * passes
    for _ in range(1 + count):
        start = time.perf_counter()
        engine(picture)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def paper_seconds(architecture: str, device: torch.device, passes: int) -> float:
    """At the papers' size, in eager float32. The weights are random, which costs the same."""
    spec = Network(architecture=architecture, width=32, norm="group", decoder_convolutions=3, patch=1, levelling="none")
    return seconds_per_image(Engine(build(spec), device, tune=False), (512, 512), passes)


def reference_seconds(device: torch.device, graphs: bool = True) -> dict[tuple[str, str], float]:
    """Each compared architecture at the papers' size, and at the shipped size as it is served."""
    seconds = {}
    for architecture in COMPARED:
        seconds[architecture, "paper"] = paper_seconds(architecture, device, 1)
        engine = Engine(build(Network(architecture=architecture, levelling="local")), device)
        if graphs:
            engine.capture_graphs((1024, 1024), 1)
        engine.warm_up((1024, 1024), graphs=False)
        seconds[architecture, "shipped"] = seconds_per_image(engine, (1024, 1024), 1)
    return seconds


def network_times(device_text: str) -> NetworkTimes:
    """Times each shipped network, eager and tuned. Eager comes first, before the allocator is set as in a worker."""
    device = torch.device(device_text)
    store = Store()
    names = sorted({checkpoint.manifest.name for checkpoint in store.checkpoints})
    checkpoints = [store.find(name) for name in names if name.startswith(RESERVED)]
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True

    def milliseconds(checkpoint: Checkpoint, tune: bool) -> float:
        engine = Engine.of(checkpoint, device, tune)
        shape = checkpoint.manifest.input.shape
        if tune:
            engine.warm_up(shape)
        return 1000 * seconds_per_image(engine, shape, 7)

    paper = {architecture: 1000 * paper_seconds(architecture, device, 3) for architecture in COMPARED}
    eager = {checkpoint: milliseconds(checkpoint, tune=False) for checkpoint in checkpoints}
    keep_freed_memory()
    shipped = {c.manifest.name: Pass(eager_ms=eager[c], tuned_ms=milliseconds(c, tune=True)) for c in checkpoints}
    return NetworkTimes(
        processor=device_name(device_text), precision=precision(device), paper_size_ms=paper, shipped=shipped
    )
