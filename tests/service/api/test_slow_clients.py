"""The real admission and connections on a real socket, with a stand-in for the segmentation."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from fastapi import FastAPI, Request, Response

from service.api.admission import Admission
from service.api.problems import answer_with_problems
from service.api.request_log import RequestLog
from service.api.stalls import watched_connections
from service.api.work import Work
from service.metrics import Metrics
from service.settings import MIB, Settings
from service.tracing import Tracing
from tests.support.serving import assert_problem, raw_post, status_of, until

pytestmark = pytest.mark.slow

LARGE = 24 * MIB  # more than the sockets' buffers hold
NEVER = 3600


class Measuring(Work):
    def _respond(self, body, segmenter, report):
        return Response(str(sum(map(len, body.chunks))))


@contextmanager
def serving(patience=NEVER, **limits):
    settings, metrics, app = Settings(upload_timeout=NEVER, request_timeout=NEVER, **limits), Metrics(), FastAPI()
    pixels = SimpleNamespace(run=lambda work, _: work(None))
    admission = Admission(SimpleNamespace(settings=settings), pixels, metrics)
    app.add_middleware(RequestLog, metrics=metrics, tracing=Tracing())
    answer_with_problems(app)

    @app.post("/size")
    async def size(request: Request):
        return await admission.answer(request, Measuring({}, []))

    @app.post("/large")
    async def large():
        return Response(bytes(LARGE))

    config = uvicorn.Config(app, http=watched_connections(patience), log_config=None, timeout_keep_alive=1)
    server, listener = uvicorn.Server(config), socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            connections = server.server_state.connections
            yield SimpleNamespace(
                url=url, client=client, admission=admission, server=server, thread=thread, open=connections
            )
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


def received(connection, pause=0.0):
    total = 0
    with connection, suppress(ConnectionResetError):
        while chunk := connection.recv(MIB, socket.MSG_WAITALL):
            total += len(chunk)
            time.sleep(pause)
    return total


def test_bytes_count_once_they_have_arrived(monkeypatch):
    monkeypatch.setattr("service.api.stalls.STALL_SECONDS", NEVER)
    with serving(max_mib_in_flight=2) as served:
        stalled = [raw_post(served, "/size", {"Content-Length": 64 * MIB}, b"x") for _ in range(4)]
        until(lambda: served.admission._requests.used == 4)
        assert served.client.post("/size", content=bytes(MIB)).text == str(MIB)
        stalled[0].sendall(bytes(3 * MIB // 2))
        until(lambda: served.admission._bytes.used > 3 * MIB // 2)
        assert_problem(served.client.post("/size", content=bytes(MIB)), 503, "overloaded")
        for connection in stalled:
            connection.close()
        until(lambda: served.admission._bytes.used == served.admission._requests.used == 0)


@pytest.mark.parametrize("trickle", [b"", b"x"], ids=["silent", "trickling"])
@pytest.mark.parametrize(("limit", "sent"), [("max_queue", 1), ("max_mib_in_flight", MIB)])
def test_a_stalled_upload_gives_way(monkeypatch, limit, sent, trickle):
    monkeypatch.setattr("service.api.stalls.STALL_SECONDS", 0.5)
    with serving(**{limit: 1}) as served:
        stalled = raw_post(served, "/size", {"Content-Length": 64 * MIB}, bytes(sent))
        until(lambda: served.admission._bytes.used >= sent)
        until(lambda: stalled.sendall(trickle) or served.client.post("/size", content=b"abc").text == "3")
        assert status_of(stalled) == 504


def test_a_stalled_upload_is_left_alone_while_there_is_room(monkeypatch):
    monkeypatch.setattr("service.api.stalls.STALL_SECONDS", 0)
    with serving() as served:
        paused = raw_post(served, "/size", {"Content-Length": 2}, b"x")
        until(lambda: served.admission._bytes.used)
        assert served.client.post("/size", content=b"abc").text == "3"
        paused.sendall(b"y")
        assert status_of(paused) == 200


@pytest.mark.parametrize("headers", [{}, {"Connection": "close"}])
def test_a_client_that_never_reads_is_dropped(headers):
    with serving(patience=0.5) as served:
        deaf = raw_post(served, "/large", headers)
        deaf.recv(1)
        until(lambda: not served.open)
        assert received(deaf) < LARGE


def test_a_slow_reader_gets_its_whole_reply():
    with serving(patience=1.5) as served:
        assert received(raw_post(served, "/large", {"Connection": "close"}), pause=0.15) > LARGE


@pytest.mark.parametrize(
    "sent",
    [b"", b"POST /size HTTP/1.1\r\nHo", b"POST /none HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999\r\n\r\n"],
    ids=["nothing", "half a head", "a refused body"],
)
def test_a_request_that_never_ends_is_dropped(sent):
    with serving(patience=0.5) as served, socket.create_connection(("127.0.0.1", served.client.base_url.port)) as slow:
        until(lambda: served.open)
        slow.sendall(sent)

        def dropped():
            with suppress(ConnectionError):
                slow.sendall(b"s" if sent else b"")
            return not served.open

        assert until(dropped)


def test_stalled_clients_do_not_hold_up_the_end(monkeypatch):
    monkeypatch.setattr("service.api.stalls.STOPPING_SECONDS", 0.5)
    with (
        serving() as served,
        raw_post(served, "/large", {}) as deaf,
        raw_post(served, "/size", {"Content-Length": 9}, b"x"),
    ):
        deaf.recv(1)
        until(lambda: served.admission._bytes.used)
        served.server.should_exit = True
        assert until(lambda: not served.thread.is_alive())
