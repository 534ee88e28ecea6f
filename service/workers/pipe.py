"""Messages over a worker's pipe, with their arrays sent as they lie in memory.

Pickling would copy a batch's megabytes while it holds the interpreter's lock, and so stall the health checks.
"""

import os
import pickle
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np


def send(connection: Connection, message: object) -> None:
    arrays: list[pickle.PickleBuffer] = []
    head = pickle.dumps(message, 5, buffer_callback=arrays.append)
    connection.send((head, [array.raw().nbytes for array in arrays]))
    for array in arrays:
        _move(os.writev, connection, array.raw())


def receive(connection: Connection) -> Any:
    head, sizes = connection.recv()
    arrays = [np.empty(size, np.uint8).data for size in sizes]
    for array in arrays:
        _move(os.readv, connection, array)
    return pickle.loads(head, buffers=arrays)


def _move(transfer: Callable[[int, list[memoryview]], int], connection: Connection, rest: memoryview) -> None:
    while rest:
        moved = transfer(connection.fileno(), [rest])
        if not moved:
            raise EOFError
        rest = rest[moved:]
