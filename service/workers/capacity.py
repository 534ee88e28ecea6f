"""Bounds on what the service holds at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from service import machine
from service.errors import Overloaded
from service.settings import MIB, Settings

PIXEL_WORKER_BYTES = 256 * MIB  # one that is idle, with the memory that it keeps for reuse
BYTES_FOR_EACH_PIXEL = 12  # of a photograph that is being analysed, with its masks
# A core needs three photographs of 8 megapixels to stay busy, because the other two may be waiting for a network.
MEGAPIXELS_FOR_EACH_CORE = 24
FEWEST_MEGAPIXELS = 16


def core_count(settings: Settings) -> int:
    return settings.threads or machine.cores()


def pixel_worker_count(settings: Settings, devices: list[str]) -> int:
    """Beside a GPU there is one for each core, as far as a quarter of the memory and the limit on requests allow.

    On a CPU the networks take most of the time, so pixel workers would only cost memory.
    """
    if settings.pixel_workers is not None:
        return settings.pixel_workers
    if set(devices) == {"cpu"}:
        return 0
    affordable = machine.memory_bytes() // 4 // PIXEL_WORKER_BYTES
    return max(1, min(core_count(settings), affordable, settings.max_queue // 2))


def megapixels_decoded(settings: Settings) -> int:
    """By default, enough to keep every core busy, as far as a quarter of the memory allows."""
    if settings.max_megapixels_decoded is not None:
        return settings.max_megapixels_decoded
    wanted = MEGAPIXELS_FOR_EACH_CORE * max(2, core_count(settings))
    affordable = machine.memory_bytes() // 4 // BYTES_FOR_EACH_PIXEL // 1_000_000
    return max(FEWEST_MEGAPIXELS, min(wanted, affordable))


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
