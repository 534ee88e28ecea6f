"""The processes of a run: one, or one for each device under torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from model_store.engines.runtime import default_device, device_fault
from training.errors import TrainingError


def _rank_device() -> torch.device:
    """No rank may fall back to the CPU by itself: it would choose another backend, and all would wait for ever."""
    gpus = torch.cuda.device_count()
    ranks = int(os.environ["LOCAL_WORLD_SIZE"])
    if not gpus:
        return torch.device("cpu")
    on_cpu = 'To train on the CPU, set CUDA_VISIBLE_DEVICES="".'
    if ranks > gpus:
        raise TrainingError(f"torchrun started {ranks} processes for {gpus} GPU(s). Lower --nproc-per-node. {on_cpu}")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    if fault := device_fault(device):
        raise TrainingError(f"{fault} {on_cpu}")
    return device


@contextmanager
def process_group() -> Iterator[tuple[int, torch.device]]:
    """This process's rank and device, alone or under torchrun."""
    if not distributed.is_torchelastic_launched():
        yield 0, default_device()
        return
    device = _rank_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # The others wait while rank 0 validates.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=2))
    try:
        yield distributed.get_rank(), device
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
