"""Works through a stream of items, a few at a time, with a progress bar."""

import threading
import time
from collections.abc import Callable, Iterator
from itertools import islice
from queue import Empty, SimpleQueue
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
EXIT_SECONDS = 2


def run_in_threads(
    title: str,
    items: Iterator[Item],
    total: int,
    work: Callable[[Item], Result],
    store: Callable[[Result], None],
    parallel: Callable[[], int],
) -> None:
    """Runs `work` in threads, and `store` in the calling thread as each result arrives.

    These are daemon threads, unlike an executor's, so the program can end while one of them waits for a frozen server.
    `parallel` is called repeatedly, since a cluster may grow or shrink.
    """
    finished: SimpleQueue[tuple[threading.Thread, Result | BaseException]] = SimpleQueue()
    running: set[threading.Thread] = set()

    def work_on(item: Item) -> None:
        try:
            finished.put((threading.current_thread(), work(item)))
        except BaseException as error:
            finished.put((threading.current_thread(), error))

    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as progress:
        bar = progress.add_task(title, total=total)
        try:
            while True:
                free_threads = max(0, parallel() - len(running))
                for item in islice(items, free_threads):
                    thread = threading.Thread(target=work_on, args=(item,), daemon=True)
                    thread.start()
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
                store(outcome)
                progress.advance(bar)
        finally:
            end = time.monotonic() + EXIT_SECONDS  # a thread that is inside OpenCV at the exit aborts the program
            for thread in running:
                thread.join(max(0, end - time.monotonic()))
