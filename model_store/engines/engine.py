"""One network on one device: uint8 pictures in, and its outputs back in as few bytes as they need.

A vessel network's logits are as large as its picture, so they come back as probability maps in levels from 0 to 255,
and only the channels that are wanted. The other networks' outputs are small, and come back as float16 logits.
"""

import logging
import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from model_store.engines.cuda_settings import repeatable_arithmetic
from model_store.engines.tuning import tuned
from model_store.engines.weights import load_network
from model_store.errors import OutputNotANumber
from model_store.store import Checkpoint

log = logging.getLogger(__name__)


class CaptureFailed(RuntimeError):
    """A CUDA graph could not be captured. The process's CUDA context may be unusable after that."""


class Packed(NamedTuple):
    """A batch's outputs with one row for each picture, so that one copy fetches them all from the device."""

    rows: Tensor
    highest: Tensor  # each picture's highest logit, which is NaN if any of its logits is
    shapes: tuple[tuple[int, ...], ...]  # of one picture's outputs, in their order in a row


class Graph(NamedTuple):
    """A replay reads `inputs` and overwrites `outputs`."""

    recording: torch.cuda.CUDAGraph
    inputs: Tensor
    outputs: Packed


@dataclass(frozen=True, eq=False)
class Pending:
    """One picture's outputs, which a GPU may still be computing."""

    batch: Packed
    index: int
    copied: torch.cuda.Event | None = None

    def result(self) -> tuple[np.ndarray, ...]:
        """Waits for the outputs. Raises `OutputNotANumber` if one is not a number."""
        if self.copied is not None:
            self.copied.synchronize()
        if np.isnan(self.batch.highest.numpy()[self.index]):
            raise OutputNotANumber("the network's output is not a number")
        row = self.batch.rows.numpy()[self.index]
        outputs = []
        for shape in self.batch.shapes:
            size = math.prod(shape)
            outputs.append(row[:size].reshape(shape))
            row = row[size:]
        return tuple(outputs)


class Engine:
    """With `tune` off it computes in plain float32, which is the reference for the tuned path.

    `map_type` is uint8 for a vessel network, or float32 to leave its levels unrounded. It is None for the others.
    """

    def __init__(
        self,
        network: nn.Module,
        device: torch.device,
        tune: bool = True,
        shape: tuple[int, int] | None = None,
        map_type: torch.dtype | None = None,
    ) -> None:
        self.device = device
        self._tune = tune
        self._map_type = map_type
        self.network = tuned(network, device, shape) if tune else network.eval().to(device)
        self._graphs: dict[tuple[int, ...], Graph] = {}  # by the shape of their inputs
        # On a CPU a batch is no faster, and an int8 convolution takes one picture. On a GPU, cuDNN chooses its
        # algorithms by the batch's size, so in float32 a picture's digits would depend on how many others wait.
        self._takes_batches = device.type == "cuda" and tune

    @classmethod
    def of(
        cls,
        checkpoint: Checkpoint,
        device: torch.device,
        tune: bool = True,
        network: nn.Module | None = None,
        rounds_maps: bool = True,
    ) -> Self:
        """The checkpoint as it is served. `network` replaces its weights, for a checkpoint that is still a draft."""
        manifest = checkpoint.manifest
        network = load_network(checkpoint) if network is None else network
        map_type = torch.uint8 if rounds_maps else torch.float32
        return cls(network, device, tune, manifest.input.shape, map_type if manifest.task == "vessel" else None)

    @property
    def graph_count(self) -> int:
        return len(self._graphs)

    def __call__(self, pictures: Sequence[np.ndarray], channels: int | None = None) -> list[tuple[np.ndarray, ...]]:
        return [pending.result() for pending in self.start(pictures, channels)]

    @torch.inference_mode()
    def start(self, pictures: Sequence[np.ndarray], channels: int | None = None) -> list[Pending]:
        """Takes pictures of rows x columns x RGB. On a GPU it returns as soon as their work is queued.

        `channels` is how many of a vessel network's maps are wanted. The default is all.
        """
        if len(pictures) > 1 and not self._takes_batches:
            return [pending for picture in pictures for pending in self.start([picture], channels)]
        if self.device.type == "cuda":
            return self._start_on_gpu(pictures, channels)
        batch = torch.from_numpy(np.require(pictures[0], requirements=["C_CONTIGUOUS", "WRITEABLE"]))[None]
        return [Pending(self._forward(batch, channels), 0)]

    def _start_on_gpu(self, pictures: Sequence[np.ndarray], channels: int | None) -> list[Pending]:
        """Both copies use pinned memory, so neither makes this thread wait.

        All the work is queued on one stream. So a graph's outputs are copied out before its next replay starts.
        """
        count = len(pictures)
        batch = _pinned((count, *pictures[0].shape), torch.uint8)
        np.stack(pictures, out=batch.numpy())
        fitting = [shape for shape in self._graphs if shape[0] >= count and shape[1:] == batch.shape[1:]]
        if fitting:
            graph = self._graphs[min(fitting)]
            graph.inputs[:count].copy_(batch, non_blocking=True)
            graph.recording.replay()
            packed = self._first_channels(graph.outputs, channels)
        else:
            packed = self._forward(batch.to(self.device, non_blocking=True), channels)
        fetched = Packed(_fetched(packed.rows[:count]), _fetched(packed.highest[:count]), packed.shapes)
        copied = torch.cuda.Event(blocking=True)  # whoever waits for it sleeps, and leaves the core to others
        copied.record(torch.cuda.current_stream(self.device))
        return [Pending(fetched, index, copied) for index in range(count)]

    def _first_channels(self, packed: Packed, channels: int | None) -> Packed:
        """A graph computes every map, but only the wanted ones are fetched."""
        if self._map_type is None or channels is None:
            return packed
        [(available, *size)] = packed.shapes
        shape = min(channels, available), *size
        return Packed(packed.rows[:, : math.prod(shape)], packed.highest, (shape,))

    def _forward(self, pictures: Tensor, channels: int | None = None) -> Packed:
        image = pictures.permute(0, 3, 1, 2).float().div_(255)
        with repeatable_arithmetic(exact=not self._tune) if self.device.type == "cuda" else nullcontext():
            outputs = [output for output in self.network(image) if isinstance(output, Tensor)]
        if self._map_type is not None:
            logits = outputs[0][:, :channels].flatten(1).float()
            levels = logits.sigmoid().mul_(255)
            if self._map_type == torch.uint8:
                levels = levels.round_().to(torch.uint8)
            return Packed(levels, logits.amax(1), (tuple(outputs[0][0, :channels].shape),))
        logits = torch.cat([output.flatten(1).float() for output in outputs], 1)
        return Packed(logits.half(), logits.amax(1), tuple(tuple(output.shape[1:]) for output in outputs))

    def warm_up(self, shape: tuple[int, int], max_batch: int = 1, graphs: bool = True) -> None:
        """Captures the graphs, or stays eager if that fails, and runs one picture."""
        if graphs:
            try:
                self.capture_graphs(shape, max_batch)
            except CaptureFailed as error:
                torch.cuda.empty_cache()
                log.warning("CUDA graph capture failed, so this network runs eagerly: %s", error)
        self([np.zeros((*shape, 3), np.uint8)])

    @torch.inference_mode()
    def capture_graphs(self, shape: tuple[int, int], max_batch: int) -> None:
        """On a GPU, a CUDA graph for each power of two up to the batch limit."""
        if self.device.type != "cuda":
            return
        largest = max_batch if self._takes_batches else 1
        powers_of_two = {1 << k for k in range(largest.bit_length())}
        try:
            with torch.cuda.device(self.device):
                pool = torch.cuda.graph_pool_handle()  # one pool: outputs are copied out before the next replay
                stream = torch.cuda.Stream()
                for count in sorted(powers_of_two | {largest}, reverse=True):
                    self._capture(torch.zeros(count, *shape, 3, dtype=torch.uint8, device=self.device), pool, stream)
        except RuntimeError as error:
            self._graphs.clear()
            raise CaptureFailed(str(error)) from error

    def _capture(self, inputs: Tensor, pool: "torch.cuda._POOL_HANDLE", stream: torch.cuda.Stream) -> None:
        """Records a CUDA graph for inputs of this shape, after the warm-up on a side stream that CUDA asks for."""
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                self._forward(inputs)
        torch.cuda.current_stream().wait_stream(stream)
        recording = torch.cuda.CUDAGraph()
        with torch.cuda.graph(recording, pool=pool, stream=stream):
            outputs = self._forward(inputs)
        self._graphs[tuple(inputs.shape)] = Graph(recording, inputs, outputs)


def _pinned(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """PyTorch keeps pinned memory for reuse, and reuses none while a copy of it is still queued."""
    return torch.empty(shape, dtype=dtype, pin_memory=True)


def _fetched(on_device: Tensor) -> Tensor:
    return _pinned(on_device.shape, on_device.dtype).copy_(on_device, non_blocking=True)
