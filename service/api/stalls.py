"""Clients that keep the server waiting.

An upload that has stalled keeps its room only until another request needs it. A connection is dropped if its request's
head or its unread reply makes no progress, since Uvicorn has no limit for either.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field

from uvicorn.protocols.http.h11_impl import H11Protocol

from service.errors import Overloaded, Timeout
from service.workers.capacity import Budget

PROGRESS_BYTES = 16_384  # less counts as no progress, so that a trickle is a stall too
STALL_SECONDS = 2
STOPPING_SECONDS = 5  # a connection's timeout once the server has had SIGTERM
CHECK_SECONDS = 0.5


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


def watched_connections(timeout: float) -> type[asyncio.Protocol]:
    """Uvicorn's protocol, extended to close a connection that makes no progress for `timeout` seconds."""

    class Connection(H11Protocol):
        _received = 0
        _stopping = False

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._check(None, 0)

        def data_received(self, data: bytes) -> None:
            self._received += len(data)
            super().data_received(data)

        def shutdown(self) -> None:
            self._stopping = True
            super().shutdown()

        def _awaited(self) -> tuple[object, float] | None:
            """What the server is waiting for, as a value that changes with any progress, and the seconds allowed."""
            unsent = self.transport.get_write_buffer_size()
            if unsent:
                return ("reply", self.cycle, unsent // PROGRESS_BYTES), timeout
            if self.cycle is None or self.cycle.response_complete:
                return ("head", self.cycle), max(timeout, self.timeout_keep_alive)
            if self.cycle.more_body and self._stopping:  # until then, the upload's own deadline answers with a 504
                return ("body", self._received // PROGRESS_BYTES), STOPPING_SECONDS
            return None

        def _check(self, before: object, since: float) -> None:
            if self not in self.connections:
                return
            awaited, seconds = self._awaited() or (None, 0)
            if awaited is None or awaited != before:
                since = self.loop.time()
            elif self.loop.time() - since >= (min(seconds, STOPPING_SECONDS) if self._stopping else seconds):
                return self.transport.abort()  # `close` would wait for the reply to be read
            self.loop.call_later(CHECK_SECONDS, self._check, awaited, since)

    return Connection
