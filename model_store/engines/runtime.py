"""Runs checkpoints on a device: uint8 pictures in, float16 logits out."""

import logging
import os
import re
import threading
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from model_store.engines.tuning import precision, tuned
from model_store.errors import BadCheckpoint
from model_store.networks import build
from model_store.store import Checkpoint

log = logging.getLogger(__name__)
_LOADED_BY = os.getpid()  # any other process that has this module was forked from that one


def load_network(checkpoint: Checkpoint) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers are not ours to use up
        network = build(checkpoint.manifest.network)
    try:
        network.load_state_dict(safetensors.torch.load(checkpoint.weights()))
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise BadCheckpoint(f"{checkpoint.folder}: the weights don't fit the manifest's network") from error
    return network.eval()


def serialise(state: dict[str, Tensor]) -> bytes:
    """A state dict as a checkpoint's float16 safetensors file."""
    limit = torch.finfo(torch.float16).max
    halved = {key: v.clamp(-limit, limit).half() if v.is_floating_point() else v for key, v in state.items()}
    return safetensors.torch.save({key: value.cpu().contiguous() for key, value in halved.items()})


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


class CaptureFailed(RuntimeError):
    """A CUDA graph could not be captured. The process's CUDA context may be unusable after that."""


class Engine:
    """One network on one device. With `tune` off it is plain eager float32, the reference for the tuned path."""

    def __init__(
        self, network: nn.Module, device: torch.device, tune: bool = True, shape: tuple[int, int] | None = None
    ) -> None:
        self.device = device
        self._tune = tune
        self.network = tuned(network, device, shape) if tune else network.eval().to(device)
        self._graphs: dict[tuple[int, ...], tuple[torch.cuda.CUDAGraph, Tensor, tuple[Tensor, ...]]] = {}

    @classmethod
    def of(cls, checkpoint: Checkpoint, device: torch.device, tune: bool = True) -> "Engine":
        """The checkpoint's network, tuned for the size of its input."""
        return cls(load_network(checkpoint), device, tune, checkpoint.manifest.input.shape)

    def _without_tf32(self) -> AbstractContextManager[None]:
        """Stops cuDNN from rounding float32 to TF32. The other flags are passed on, or `flags` would reset them."""
        if self.device.type != "cuda" or self._tune:
            return nullcontext()
        cudnn = torch.backends.cudnn
        return cudnn.flags(cudnn.enabled, cudnn.benchmark, deterministic=cudnn.deterministic, allow_tf32=False)

    def _forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        image = pictures.permute(0, 3, 1, 2).float().div_(255)
        with self._without_tf32():
            outputs = [output for output in self.network(image) if isinstance(output, Tensor)]
        return tuple(output.to(torch.float16, memory_format=torch.contiguous_format) for output in outputs)

    @torch.inference_mode()
    def __call__(self, pictures: np.ndarray) -> tuple[np.ndarray, ...]:
        """N x rows x columns x RGB to the network's outputs, each with N rows. Copying them out synchronises."""
        if self.device.type == "cpu" and len(pictures) > 1:
            # One picture at a time is as fast on a CPU, and an int8 convolution takes only one.
            singles = [self(picture[None]) for picture in pictures]
            return tuple(np.concatenate(output) for output in zip(*singles, strict=True))
        count = len(pictures)
        batch = torch.from_numpy(pictures)
        fitting = [shape for shape in self._graphs if shape[0] >= count and shape[1:] == pictures.shape[1:]]
        if fitting:
            graph, inputs, outputs = self._graphs[min(fitting)]
            inputs[:count].copy_(batch)
            graph.replay()
        else:
            outputs = self._forward(batch.to(self.device))
        return tuple(output[:count].cpu().numpy() for output in outputs)

    def warm_up(self, shape: tuple[int, int], max_batch: int = 1, graphs: bool = True) -> None:
        """Captures the graphs, or stays eager if that fails, and runs one picture."""
        if graphs:
            try:
                self.capture_graphs(shape, max_batch)
            except CaptureFailed as error:
                torch.cuda.empty_cache()
                log.warning("CUDA graph capture failed, so this network runs eagerly: %s", error)
        self(np.zeros((1, *shape, 3), np.uint8))

    @torch.inference_mode()
    def capture_graphs(self, shape: tuple[int, int], max_batch: int) -> None:
        """On a GPU, a CUDA graph for each power of two up to the batch limit."""
        if self.device.type == "cuda":
            try:
                pool = torch.cuda.graph_pool_handle()  # one pool: outputs are copied out before the next replay
                powers_of_two = {1 << k for k in range(max_batch.bit_length())}
                for count in sorted(powers_of_two | {max_batch}, reverse=True):
                    self._capture(torch.zeros(count, *shape, 3, dtype=torch.uint8, device=self.device), pool)
            except RuntimeError as error:
                self._graphs.clear()
                raise CaptureFailed(str(error)) from error

    def _capture(self, inputs: Tensor, pool: "torch.cuda._POOL_HANDLE") -> None:
        """Records a CUDA graph for inputs of this shape, after the warm-up on a side stream that CUDA asks for."""
        stream = torch.cuda.Stream(self.device)
        stream.wait_stream(torch.cuda.current_stream(self.device))
        with torch.cuda.stream(stream):
            for _ in range(3):
                self._forward(inputs)
        torch.cuda.current_stream(self.device).wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool):
            outputs = self._forward(inputs)
        self._graphs[tuple(inputs.shape)] = graph, inputs, outputs


class Runtime:
    """A pipeline's `Run` in this process. It loads each checkpoint on first use, and threads take turns.

    A forked process computes on one thread, because OpenMP would wait for ever on threads that only its parent has.
    """

    def __init__(self, device: torch.device | None = None, tune: bool = True) -> None:
        self.device = device or default_device()
        self.tune = tune
        self.engines: dict[Checkpoint, Engine] = {}
        self._locks: dict[int, threading.Lock] = {}  # by process, since a fork may copy a lock while it is held

    @property
    def precision(self) -> str:
        return precision(self.device) if self.tune else "float32"

    def __call__(self, checkpoint: Checkpoint, picture: np.ndarray) -> tuple[np.ndarray, ...]:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if os.getpid() != _LOADED_BY and torch.get_num_threads() > 1:
                torch.set_num_threads(1)
            if checkpoint not in self.engines:
                self.engines[checkpoint] = Engine.of(checkpoint, self.device, self.tune)
            return tuple(output[0] for output in self.engines[checkpoint](picture[None]))
