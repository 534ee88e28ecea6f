"""Chooses a device, and runs checkpoints on it in this process."""

import logging
import os
import re
import threading
from collections.abc import Sequence

import numpy as np
import torch

from model_store.engines.engine import Engine
from model_store.engines.tuning import precision
from model_store.store import Checkpoint

LARGEST_BATCH = 8  # bounds a GPU's memory, whatever the number of a wide field's tiles

log = logging.getLogger(__name__)
_LOADED_BY = os.getpid()  # any other process that has this module was forked from that one


def device_fault(device: torch.device) -> str | None:
    """Why this PyTorch can't compute on a GPU that it lists, or None if one small convolution works."""
    try:
        ones = torch.ones(1, 1, 3, 3, device=device)
        torch.conv2d(ones, ones).item()
    except Exception as error:  # CUDA's failures share no narrower class
        cause = str(error).strip().partition("\n")[0]
        return (
            f"PyTorch {torch.__version__} can't use {device}: {cause} "
            f"(It is built for CUDA {torch.version.cuda}. Update the NVIDIA driver, or install a build of PyTorch "
            "that suits this driver and GPU. CUDA 13 needs driver 580 and compute capability 7.5.)"
        )
    return None


def default_device() -> torch.device:
    """The first GPU if it works, else the CPU, with a warning in the log that says why."""
    if torch.cuda.device_count():  # unlike `is_available`, this counts a GPU whose driver is too old
        gpu = torch.device("cuda", 0)
        fault = device_fault(gpu)
        if not fault:
            return gpu
        log.warning("Running on the CPU. %s", fault)
    return torch.device("cpu")


def named_device(name: str) -> torch.device:
    """`auto`, `cpu`, `cuda` or `cuda:N`. Raises ValueError for one that can't be used."""
    if name == "auto":
        return default_device()
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise ValueError(f"The device is auto, cpu, cuda or cuda:N, not {name!r}.")
    fault = None if name == "cpu" else device_fault(torch.device(name))
    if fault:
        raise ValueError(fault)
    return torch.device("cuda:0" if name == "cuda" else name)


class Runtime:
    """A pipeline's `Run` in this process. It loads each checkpoint on first use, and threads take turns.

    A forked process computes on one thread, because OpenMP would wait for ever on threads that only its parent has.

    Unless `rounds_maps` is set, vessel maps are not rounded to bytes. The masks are the same either way, but bytes make
    all faint probabilities equal, which lowers the area under an ROC curve by up to 0.003.
    """

    def __init__(self, device: torch.device | None = None, tune: bool = True, rounds_maps: bool = False) -> None:
        self.device = device or default_device()
        self.tune = tune
        self._rounds_maps = rounds_maps
        self.engines: dict[Checkpoint, Engine] = {}
        self._locks: dict[int, threading.Lock] = {}  # by process, since a fork may copy a lock while it is held

    @property
    def precision(self) -> str:
        return precision(self.device) if self.tune else "float32"

    def __call__(
        self, checkpoint: Checkpoint, pictures: Sequence[np.ndarray], channels: int | None = None
    ) -> list[tuple[np.ndarray, ...]]:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if os.getpid() != _LOADED_BY and torch.get_num_threads() > 1:
                torch.set_num_threads(1)
            if checkpoint not in self.engines:
                self.engines[checkpoint] = Engine.of(checkpoint, self.device, self.tune, rounds_maps=self._rounds_maps)
            results = []
            for first in range(0, len(pictures), LARGEST_BATCH):
                results += self.engines[checkpoint](pictures[first : first + LARGEST_BATCH], channels)
        # Copied, so that the results that a caller keeps hold none of a GPU's pinned memory.
        return [tuple(output.copy() for output in outputs) for outputs in results]
