"""Which device each worker takes."""

import json
import logging
import re
import subprocess
import sys

from retinaseg.errors import UsageError

TRIAL = """
import json, os, sys, torch
from model_store.engines.runtime import device_fault
gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
print(json.dumps({str(gpu): device_fault(gpu) for gpu in gpus if str(gpu) in sys.argv}), flush=True)
os._exit(0)
"""

log = logging.getLogger(__name__)


def cuda_count() -> int:
    """Counts the GPUs in another process, so that this one never touches CUDA."""
    program = "import os, torch; print(torch.cuda.device_count(), flush=True); os._exit(0)"
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    if done.returncode:
        raise UsageError(f"PyTorch can't be loaded: {done.stderr[-500:]}")
    return int(done.stdout.split()[-1])


def cuda_faults(gpus: set[str]) -> dict[str, str]:
    """The GPUs on which a small operation fails, and why. It runs in another process, since a driver may crash."""
    done = subprocess.run([sys.executable, "-P", "-c", TRIAL, *gpus], capture_output=True, text=True)
    if done.returncode:
        return dict.fromkeys(
            gpus, f"PyTorch crashed on trying CUDA (exit code {done.returncode}): {done.stderr[-500:]}"
        )
    return {gpu: fault for gpu, fault in json.loads(done.stdout.splitlines()[-1]).items() if fault}


def worker_devices(device: str, workers: int | None) -> list[str]:
    """`device` is auto, cpu, cuda, or a list such as cuda:0,cuda:2. The workers are dealt out over them in turn."""
    names = [name.strip().lower() for name in device.split(",")]
    for name in names:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
            raise UsageError(f"There is no device {name!r}. Use auto, cpu, cuda, or a list such as cuda:0,cuda:1.")
    present = [] if set(names) == {"cpu"} else [f"cuda:{index}" for index in range(cuda_count())]
    devices_of = {"auto": present or ["cpu"], "cuda": present, "cpu": ["cpu"]} | {gpu: [gpu] for gpu in present}
    for name in names:
        if not devices_of.get(name):
            found = ", ".join(present) or "no CUDA device"
            raise UsageError(f"The device {name} is not available: PyTorch finds {found}. Use --device auto or cpu.")

    gpus = {device for name in names for device in devices_of[name]} - {"cpu"}
    faults = cuda_faults(gpus) if gpus else {}
    demanded = [device for name in names if name != "auto" for device in devices_of[name]]
    for device in demanded:
        if device in faults:
            raise UsageError(f"{faults[device]} Use --device auto or cpu.")
    devices_of["auto"] = [gpu for gpu in present if gpu not in faults] or ["cpu"]
    for fault in faults.values():
        log.warning("Running on %s. %s", ", ".join(devices_of["auto"]).replace("cpu", "the CPU"), fault)
    devices = [device for name in names for device in devices_of[name]]
    return [devices[index % len(devices)] for index in range(workers or len(devices))]
