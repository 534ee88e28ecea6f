"""Drops a client that keeps the server waiting. Uvicorn has no limit for a request's head, nor for an unread reply."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

from service.api.stalls import HEADWAY_BYTES

STOPPING_SECONDS = 5  # the patience that is left after SIGTERM
LOOK_SECONDS = 0.5


def watched_connections(patience: float) -> type[asyncio.Protocol]:
    """Uvicorn's protocol, for connections that may make no headway for `patience` seconds."""

    class Connection(H11Protocol):
        _received, _stopping = 0, False

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._look(None, 0)

        def data_received(self, data: bytes) -> None:
            self._received += len(data)
            super().data_received(data)

        def shutdown(self) -> None:
            self._stopping = True
            super().shutdown()

        def _awaited(self) -> tuple[object, float] | None:
            """What the client owes, as a value that changes with its headway, and the seconds that it has."""
            if unsent := self.transport.get_write_buffer_size():
                return ("reply", self.cycle, unsent // HEADWAY_BYTES), patience
            if self.cycle is None or self.cycle.response_complete:
                return ("head", self.cycle), max(patience, self.timeout_keep_alive)
            if self.cycle.more_body and self._stopping:  # until then, the upload's own deadline answers with a 504
                return ("body", self._received // HEADWAY_BYTES), STOPPING_SECONDS
            return None

        def _look(self, before: object, since: float) -> None:
            if self not in self.connections:
                return
            owed, seconds = self._awaited() or (None, 0)
            if owed is None or owed != before:
                since = self.loop.time()
            elif self.loop.time() - since >= (min(seconds, STOPPING_SECONDS) if self._stopping else seconds):
                return self.transport.abort()  # `close` would wait for the reply to be read
            self.loop.call_later(LOOK_SECONDS, self._look, owed, since)

    return Connection
