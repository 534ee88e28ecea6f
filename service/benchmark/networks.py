"""The benchmark's times of the networks alone: at the papers' size, and as they are shipped."""

import torch

from model_store.engines.allocator import keep_freed_memory
from model_store.engines.engine import Engine
from model_store.engines.hardware import device_name
from model_store.engines.timing import COMPARED, paper_seconds, seconds_per_image
from model_store.engines.tuning import precision
from model_store.store import Checkpoint, Store
from service.benchmark.results import NetworkTimes, Pass


def network_times(device_text: str) -> NetworkTimes:
    """Times each shipped network, eager and tuned. The allocator keeps its memory for all of them, as in a worker."""
    keep_freed_memory()
    device = torch.device(device_text)
    store = Store()
    checkpoints = sorted(filter(store.is_current, store.checkpoints), key=lambda checkpoint: checkpoint.name)
    if device.type == "cuda":
        torch.cuda.set_device(device)

    def milliseconds(checkpoint: Checkpoint, tune: bool) -> float:
        engine = Engine.of(checkpoint, device, tune)
        shape = checkpoint.manifest.input.shape
        if tune:
            engine.warm_up(shape)
        return 1000 * seconds_per_image(engine, shape, 7)

    paper = {architecture: 1000 * paper_seconds(architecture, device, 3) for architecture in COMPARED}
    shipped = {
        checkpoint.name: Pass(
            eager_ms=milliseconds(checkpoint, tune=False), tuned_ms=milliseconds(checkpoint, tune=True)
        )
        for checkpoint in checkpoints
    }
    return NetworkTimes(
        processor=device_name(device_text), precision=precision(device), paper_size_ms=paper, shipped=shipped
    )
