"""Drops a client that keeps the server waiting. Uvicorn has no limit for a request's head, nor for an unread reply."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

from service.api.stalls import PROGRESS_BYTES

STOPPING_SECONDS = 5  # the timeout once the server has had SIGTERM
CHECK_SECONDS = 0.5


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
