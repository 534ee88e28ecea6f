"""Memory that the server and all its workers see, so that the networks' pictures and outputs cross no socket.

It is one file without a name. So it needs no `/dev/shm` and no writable folder, and the kernel frees it when the last
process ends, however that happens. Only the pages that have been written take any memory.

A request has one slot of it. The request's pixel work writes its pictures there, and a network's worker writes each
picture's outputs behind it. Their messages only say where the arrays lie. The server frees a slot only when every
process that may write to it has answered or has ended, so a killed process can't corrupt the slot's next request.
"""

import ctypes
import math
import mmap
import os
import sys
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import shared_memory
from multiprocessing.reduction import DupFd
from queue import PriorityQueue
from typing import Any, NamedTuple, Self

import numpy as np

from retinaseg.errors import UsageError
from service.settings import MIB

SLOT_BYTES = 128 * MIB  # holds a wide field's 16 tiles, or the largest input that a checkpoint may have
KEPT_BYTES = 8 * MIB  # of a free slot: enough for an ordinary request, which then meets no page faults
CLOSE_ON_EXEC = 1  # MFD_CLOEXEC


class Place(NamedTuple):
    """Where an array lies in the shared memory."""

    offset: int
    shape: tuple[int, ...]
    dtype: str

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * np.dtype(self.dtype).itemsize


def _nameless_file(size: int) -> int:
    """The descriptor of a new file in memory. Only Linux can make one that never had a name."""
    if sys.platform == "linux":
        descriptor = ctypes.CDLL(None).memfd_create(
            b"retinaseg", CLOSE_ON_EXEC
        )  # some builds of Python lack its wrapper
        os.ftruncate(descriptor, size)
        return descriptor
    named = shared_memory.SharedMemory(create=True, size=size)
    named.unlink()
    return os.dup(named._fd)  # type: ignore[attr-defined]


class SharedMemory:
    """It reaches a worker as an argument of the worker's process."""

    def __init__(self, descriptor: int, size: int) -> None:
        self._descriptor = descriptor
        self._bytes = mmap.mmap(descriptor, size)
        weakref.finalize(self, os.close, descriptor)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._inherited, (DupFd(self._descriptor), len(self._bytes))

    @classmethod
    def _inherited(cls, descriptor: Any, size: int) -> Self:
        return cls(descriptor.detach(), size)

    def array(self, place: Place) -> np.ndarray:
        """A view, which is valid only while its request has the slot."""
        return np.ndarray(place.shape, place.dtype, self._bytes, place.offset)

    def write(self, offset: int, array: np.ndarray) -> Place:
        place = Place(offset, array.shape, array.dtype.str)
        self.array(place)[...] = array
        return place

    def write_outputs(self, picture: Place, outputs: Iterable[np.ndarray]) -> tuple[Place, ...]:
        """Puts a picture's outputs in the room behind it."""
        places: list[Place] = []
        for output in outputs:
            offset = places[-1].end if places else picture.end
            if offset + output.nbytes > picture.offset + room_for(picture.shape):
                raise ValueError("the network's outputs are larger than the room that is kept for them")
            places.append(self.write(offset, output))
        return tuple(places)

    def discard(self, start: int, end: int) -> None:
        """Gives these pages back to the system, where it can take them."""
        if hasattr(mmap, "MADV_REMOVE"):
            with suppress(OSError):  # some sandboxes refuse it
                self._bytes.madvise(mmap.MADV_REMOVE, start, end - start)


def room_for(shape: tuple[int, ...]) -> int:
    """The bytes for a picture and its outputs. A pixel has three bytes, and its outputs at most two float16 values."""
    return shape[0] * shape[1] * (3 + 2 * 2)


@dataclass(frozen=True)
class Slot:
    memory: SharedMemory
    offset: int

    def write_in_turns(self, pictures: Sequence[np.ndarray]) -> Iterator[list[Place]]:
        """Writes as many of these pictures of one size as fit. Each turn overwrites the one before."""
        room = room_for(pictures[0].shape)
        count = SLOT_BYTES // room
        if not count:
            raise ValueError(f"A network's input of {pictures[0].shape} is too large for the shared memory.")
        for first in range(0, len(pictures), count):
            turn = pictures[first : first + count]
            yield [self.memory.write(self.offset + index * room, picture) for index, picture in enumerate(turn)]


class Slots:
    """The server's record of the free slots. The first `kept` keep their pages for the next request."""

    def __init__(self, count: int, kept: int) -> None:
        size = count * SLOT_BYTES
        try:
            self.memory = SharedMemory(_nameless_file(size), size)
        except OSError as error:
            raise UsageError(
                f"Can't reserve {size // MIB} MiB of addresses for shared memory, of which it uses little: {error}. "
                "Raise `ulimit -f` and `ulimit -v`, or give a server a lower --max-queue."
            ) from None
        self._kept = kept
        self._free: PriorityQueue[int] = PriorityQueue()  # the lowest first, so that few slots ever take memory
        for index in range(count):
            self._free.put(index)

    @contextmanager
    def claim(self) -> Iterator[Slot]:
        index = self._free.get()
        offset = index * SLOT_BYTES
        try:
            yield Slot(self.memory, offset)
        finally:
            kept_bytes = KEPT_BYTES if index < self._kept else 0
            self.memory.discard(offset + kept_bytes, offset + SLOT_BYTES)
            self._free.put(index)
