"""A few items at a time, in threads that nobody has to wait for."""

import threading
import time
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from queue import Empty, SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
PARTING_SECONDS = 2


def as_finished(
    work: Callable[[Item], Result], items: Iterable[Item], parallel: int | Callable[[], int]
) -> Generator[Result, None, None]:
    """Unlike an executor's, these threads don't keep the program from ending while one waits for a frozen server.

    A function as `parallel` is asked again and again, for a cluster that grows or shrinks.
    """
    finished: SimpleQueue[tuple[threading.Thread, Result | BaseException]] = SimpleQueue()
    running: set[threading.Thread] = set()
    waiting = iter(items)

    def one(item: Item) -> None:
        try:
            finished.put((threading.current_thread(), work(item)))
        except BaseException as error:
            finished.put((threading.current_thread(), error))

    try:
        while True:
            for item in islice(waiting, max(0, (parallel() if callable(parallel) else parallel) - len(running))):
                (thread := threading.Thread(target=one, args=(item,), daemon=True)).start()
                running.add(thread)
            if not running:
                return
            try:
                thread, outcome = finished.get(timeout=0.2)  # Windows can't interrupt a wait without a limit
            except Empty:
                continue
            running.remove(thread)
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome
    finally:
        end = time.monotonic() + PARTING_SECONDS  # a thread that is inside OpenCV at the exit aborts the program
        for thread in running:
            thread.join(max(0, end - time.monotonic()))
