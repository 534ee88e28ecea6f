"""The processes of a run: one, or one for each device under torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import cv2
import torch
from torch import distributed

from model_store.engines.runtime import device_fault, named_device
from training.errors import TrainingError


def _rank_device(name: str) -> torch.device:
    """This process's device under torchrun.

    No rank may fall back to the CPU by itself: it would choose another backend, and all would wait for ever.
    """
    if name not in ("auto", "cpu", "cuda"):
        raise TrainingError("Under torchrun each process takes its own GPU, so --device is auto, cpu or cuda.")
    gpus = torch.cuda.device_count()
    ranks = int(os.environ["LOCAL_WORLD_SIZE"])
    if name == "cpu" or (name == "auto" and not gpus):
        return torch.device("cpu")
    on_cpu = "To train on the CPU, add --device cpu."
    if ranks > gpus:
        raise TrainingError(f"torchrun started {ranks} processes for {gpus} GPU(s). Lower --nproc-per-node. {on_cpu}")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    if fault := device_fault(device):
        raise TrainingError(f"{fault} {on_cpu}")
    return device


def _lone_device(name: str) -> torch.device:
    try:
        return named_device(name)
    except ValueError as error:
        raise TrainingError(f"--device: {error}") from None


def use_threads(count: int) -> None:
    """Limits the threads that this process computes with."""
    torch.set_num_threads(count)
    cv2.setNumThreads(count)


@contextmanager
def process_group(device_name: str = "auto") -> Iterator[tuple[int, torch.device]]:
    """This process's rank and device, alone or under torchrun."""
    if not distributed.is_torchelastic_launched():
        yield 0, _lone_device(device_name)
        return
    device = _rank_device(device_name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # The others wait while rank 0 validates.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=2))
    try:
        yield distributed.get_rank(), device
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
