"""Pickled messages between two processes. The networks' arrays don't go this way: see `shared_memory`."""

import pickle
import socket
from collections.abc import Hashable
from types import SimpleNamespace
from typing import Any

from model_store.store import Checkpoint


class Pipe:
    """One end of a socket. After any error it must be closed, because a message may be half sent.

    A checkpoint's manifest is large, so it crosses only once, and after that a number stands for it. A checkpoint that
    comes back is therefore the very object that was sent. Only one of the two ends may send new checkpoints.
    """

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._reader = connection.makefile("rb")
        self._numbers: dict[Checkpoint, int] = {}
        self._checkpoints: list[Checkpoint] = []

    def send(self, message: object) -> None:
        pickler = _Pickler(SimpleNamespace(write=self._connection.sendall), pickle.HIGHEST_PROTOCOL)
        pickler.pipe = self
        pickler.dump(message)

    def receive(self) -> Any:
        """Raises `EOFError` if the other end has gone, even in the middle of a message."""
        unpickler = _Unpickler(self._reader)
        unpickler.pipe = self
        try:
            return unpickler.load()
        except pickle.UnpicklingError as error:
            raise EOFError from error

    def set_timeout(self, seconds: float) -> None:
        """From now on, sending or receiving raises `TimeoutError` if the other end is silent for so long."""
        self._connection.settimeout(seconds)

    def close(self) -> None:
        self._reader.close()
        self._connection.close()

    def number_or_content(self, checkpoint: Checkpoint) -> Hashable:
        if checkpoint in self._numbers:
            return self._numbers[checkpoint]
        self._remember(checkpoint)
        return checkpoint.folder, checkpoint.manifest

    def checkpoint(self, number_or_content: Any) -> Checkpoint:
        if isinstance(number_or_content, int):
            return self._checkpoints[number_or_content]
        self._remember(Checkpoint(*number_or_content))
        return self._checkpoints[-1]

    def _remember(self, checkpoint: Checkpoint) -> None:
        self._numbers[checkpoint] = len(self._checkpoints)
        self._checkpoints.append(checkpoint)


class _Pickler(pickle.Pickler):
    pipe: Pipe

    def persistent_id(self, value: object) -> Hashable:
        return self.pipe.number_or_content(value) if isinstance(value, Checkpoint) else None


class _Unpickler(pickle.Unpickler):
    pipe: Pipe

    def persistent_load(self, number_or_content: Any) -> Checkpoint:
        return self.pipe.checkpoint(number_or_content)
