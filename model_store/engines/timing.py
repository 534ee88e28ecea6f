"""Network time per image: one picture in, its outputs back, with the device synchronised."""

import statistics
import time

import numpy as np
import torch

from model_store.engines.engine import Engine
from model_store.manifest import Network
from model_store.networks import build

COMPARED = ("m-net", "ag-net", "std-net")


def seconds_per_image(engine: Engine, shape: tuple[int, int], passes: int) -> float:
    """The median time of `passes` passes on a CPU, or of twenty times as many on a GPU. The first is left out."""
    picture = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    times = []
    count = passes if engine.device.type == "cpu" else 20 * passes
    for _ in range(1 + count):
        start = time.perf_counter()
        engine([picture])
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def paper_seconds(architecture: str, device: torch.device, passes: int) -> float:
    """At the papers' size, in eager float32. The weights are random, which costs the same.

    Call `keep_freed_memory` first, as a worker does. Otherwise page faults can double this time.
    """
    spec = Network(architecture=architecture, width=32, norm="group", decoder_convolutions=3, patch=1, levelling="none")
    return seconds_per_image(Engine(build(spec), device, tune=False), (512, 512), passes)


def reference_seconds(device: torch.device, graphs: bool = True) -> dict[tuple[str, str], float]:
    """Each compared architecture at the papers' size, and at the shipped size as it is served."""
    seconds = {}
    for architecture in COMPARED:
        seconds[architecture, "paper"] = paper_seconds(architecture, device, 1)
        engine = Engine(build(Network(architecture=architecture, levelling="local")), device, map_type=torch.uint8)
        if graphs:
            engine.capture_graphs((1024, 1024), 1)
        engine.warm_up((1024, 1024), graphs=False)
        seconds[architecture, "shipped"] = seconds_per_image(engine, (1024, 1024), 1)
    return seconds
