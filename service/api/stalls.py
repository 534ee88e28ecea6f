"""The uploads under way. One that has stalled keeps its room only until another request needs it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field

from service.errors import Overloaded, Timeout
from service.workers.capacity import Budget

PROGRESS_BYTES = 16_384  # less counts as no progress, so that a trickle is a stall too
STALL_SECONDS = 2


@dataclass(eq=False)
class Upload:
    deadline: asyncio.Timeout
    last_progress: float = field(default_factory=time.monotonic)
    evicted: bool = False
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Uploads:
    def __init__(self) -> None:
        self._open: set[Upload] = set()

    @asynccontextmanager
    async def timed(self, seconds: float) -> AsyncIterator[Upload]:
        upload = Upload(asyncio.timeout(seconds))
        try:
            async with upload.deadline:
                self._open.add(upload)
                yield upload
        except TimeoutError:
            if upload.evicted:
                raise Timeout("The upload stalled while other requests needed its room. Send it again.") from None
            raise Timeout(
                f"The upload took more than {seconds:g} s. Send a smaller file, or use a faster line."
            ) from None
        finally:
            self._open.discard(upload)
            upload.ended.set()

    async def claim(self, claims: ExitStack, budget: Budget, amount: int, held: int = 0) -> None:
        """Adds the claim to `claims`, ending stalled uploads until it fits."""
        while True:
            try:
                return claims.enter_context(budget.claim(amount, held))
            except Overloaded:
                slowest = min(self._open, key=lambda upload: upload.last_progress, default=None)
                if slowest is None or time.monotonic() - slowest.last_progress < STALL_SECONDS:
                    raise
            if not slowest.deadline.expired():
                slowest.evicted = True
                slowest.deadline.reschedule(0)
            await slowest.ended.wait()
