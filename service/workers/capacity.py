"""Bounds on what the service holds at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from service.errors import Overloaded


class Budget:
    """Refuses what doesn't fit. One claim alone always fits, so that any legal request can be served."""

    def __init__(self, limit: int, what: str) -> None:
        self.limit = limit
        self.used = 0
        self._what = what
        self._lock = threading.Lock()

    @contextmanager
    def claim(self, amount: int, held: int = 0) -> Iterator[None]:
        """Reserves `amount` during the block, or raises `Overloaded`.

        `held` is what this request has already reserved. A request that is alone is never refused.
        """
        with self._lock:
            if self.used > held and self.used + amount > self.limit:
                raise Overloaded(f"The server holds as many {self._what} as it may. Try again shortly.")
            self.used += amount
        try:
            yield
        finally:
            with self._lock:
                self.used -= amount


class WeightedSemaphore:
    """Queues the claims that don't fit, so that small claims can't starve a large one."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._used = 0
        self._turn = threading.Lock()
        self._freed = threading.Condition()

    @contextmanager
    def claim(self, amount: int) -> Iterator[None]:
        with self._turn, self._freed:
            self._freed.wait_for(lambda: self._used == 0 or self._used + amount <= self._limit)
            self._used += amount
        try:
            yield
        finally:
            with self._freed:
                self._used -= amount
                self._freed.notify()


class SizeClassSemaphore:
    """Makes large claims wait for one another, so that a small claim never queues behind a row of them.

    A claim is small up to a quarter of the limit, and that much room is kept beside whatever the large ones hold.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._reserve = limit // 4
        self._small = WeightedSemaphore(limit)
        self._large = WeightedSemaphore(limit)
        self._both = WeightedSemaphore(limit + self._reserve)

    @contextmanager
    def claim(self, amount: int) -> Iterator[None]:
        size_class = self._large if amount > self._reserve else self._small
        with size_class.claim(amount), self._both.claim(min(amount, self._limit)):
            yield
