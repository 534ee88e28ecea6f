"""Which device each worker takes."""

import re
import subprocess
import sys

from service.errors import UsageError


def cuda_count() -> int:
    """Asked of another process, so that this one never touches CUDA."""
    program = "import os, torch; print(torch.cuda.device_count(), flush=True); os._exit(0)"
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    if done.returncode:
        raise UsageError(f"PyTorch can't be loaded: {done.stderr[-500:]}")
    return int(done.stdout.split()[-1])


def worker_devices(device: str, workers: int | None) -> list[str]:
    """`device` is auto, cpu, cuda, or a list such as cuda:0,cuda:2. The workers are dealt out over them in turn."""
    names = [name.strip().lower() for name in device.split(",")]
    if unknown := [name for name in names if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name)]:
        raise UsageError(f"There is no device {unknown[0]!r}. Use auto, cpu, cuda, or a list such as cuda:0,cuda:1.")
    present = [] if set(names) == {"cpu"} else [f"cuda:{index}" for index in range(cuda_count())]
    meaning = {"auto": present or ["cpu"], "cuda": present, "cpu": ["cpu"]} | {name: [name] for name in present}
    if missing := [name for name in names if not meaning.get(name)]:
        found = ", ".join(present) or "no CUDA device"
        raise UsageError(f"The device {missing[0]} is not available: PyTorch finds {found}. Use --device auto or cpu.")
    devices = [found for name in names for found in meaning[name]]
    return [devices[index % len(devices)] for index in range(workers or len(devices))]
