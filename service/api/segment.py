"""A request with a photograph: admit it, hand it to a thread, and watch the clock and the client meanwhile."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from fastapi import Request, Response
from python_multipart.multipart import parse_options_header

from model_store.errors import Refusal
from model_store.manifest import Task
from model_store.pipelines.locate import locate
from model_store.store import Model
from service import encoding
from service.api.stalls import Uploads
from service.api.upload import read_body, take_file
from service.capacity import Budget
from service.errors import ClientGone, Overloaded, Timeout, WorkerFailed
from service.findings import VesselFindings, find
from service.metrics import Metrics
from service.schemas import Format, Options
from service.segmenter import Segmenter
from service.settings import MIB
from service.ticket import Ticket
from service.workers.pool import NO_WORKER, Pool

MEDIA_TYPES: dict[Format, str] = {"json": "application/json", "png": "image/png", "overlay": "image/jpeg"}


def accepted_format(accept: str) -> Format:
    """PNG where the header prefers it to JSON."""
    weights: dict[bytes, bytes] = {}
    for entry in accept.split(",")[:32]:
        kind, parameters = parse_options_header(entry.strip())
        weights[kind.lower()] = parameters.get(b"q", b"1").rstrip(b"0.")  # such digits compare as their values do
    return "png" if weights.get(b"image/png", b"") > weights.get(b"application/json", b"") else "json"


class Desk:
    def __init__(self, pool: Pool, metrics: Metrics) -> None:
        self._pool, self._metrics, self._settings = pool, metrics, pool.settings
        self._segmenter = Segmenter(pool)
        self._requests = Budget(self._settings.max_queue, "requests")
        self._bytes = Budget(self._settings.max_mib_in_flight * MIB, "uploads")
        self._uploads = Uploads()
        self._threads = ThreadPoolExecutor(self._settings.max_queue, "request")
        metrics.in_flight.set_function(lambda: self._requests.used)

    async def handle(self, request: Request, task: Task, options: Options) -> Response:
        ticket: Ticket = request.state.ticket
        model, settings = self._pool.store.model(task, options.model), self._settings
        request.state.log["model"] = str(model.manifest.reference)
        if self._pool.hopeless:
            raise WorkerFailed(NO_WORKER)
        form = options.format or accepted_format(request.headers.get("accept", ""))
        with ExitStack() as claims:
            await self._uploads.claim(claims, self._requests, 1)
            limit = min(settings.upload_timeout, settings.request_timeout)
            chunks = await read_body(request, self._bytes, claims, limit, self._uploads)
            ticket.lap(None)
            content_type = request.headers.get("content-type", "")
            # The claims pass to the thread, which may outlive a request that timed out.
            work = self._threads.submit(
                self._work, claims.pop_all(), chunks, content_type, model, options, form, ticket
            )

        answer, gone = asyncio.wrap_future(work), asyncio.ensure_future(request.receive())
        try:
            left = settings.request_timeout - (time.perf_counter() - ticket.started)
            await asyncio.wait([answer, gone], timeout=left, return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not answer.done():
                ticket.abandoned = True
                if gone.done():
                    raise ClientGone("The client has gone.")
                raise Timeout(f"The request took more than {settings.request_timeout:g} s. Try again later.")
        finally:
            gone.cancel()
        if isinstance(outcome := answer.result(), Refusal):
            raise outcome
        request.state.log["timing_ms"] = ticket.milliseconds()
        return outcome

    def _work(
        self,
        claims: ExitStack,
        chunks: list[bytes],
        content_type: str,
        model: Model,
        options: Options,
        form: Format,
        ticket: Ticket,
    ) -> Response | Refusal:
        """A refusal is returned bare, since its traceback would keep the photograph in memory."""
        with claims:
            try:
                ticket.lap("queue")
                return self._segment(take_file(chunks, content_type), model, options, form, ticket)
            except Refusal as refusal:
                refusal.__context__ = None
                return refusal.with_traceback(None)
            except MemoryError:
                return Overloaded("The server is out of memory. Try again shortly, or send a smaller picture.")

    def _segment(self, content: bytes, model: Model, options: Options, form: Format, ticket: Ticket) -> Response:
        with self._segmenter.opened(content, ticket) as (photograph, run):
            findings = find(locate(photograph, model.locator, run), model, options, run)
            if form == "json":
                body = findings.reply(ticket).model_dump_json(exclude_unset=True, by_alias=True).encode()
            else:
                body = findings.png() if form == "png" else encoding.jpeg(findings.overlay())
                ticket.lap("encode")
        self._metrics.served(model.manifest, ticket)
        if isinstance(findings, VesselFindings):
            self._metrics.density.observe(findings.density)
        elif findings.found.cdr:
            self._metrics.cdr.observe(findings.found.cdr.vertical)
        headers = {"X-Model": str(model.manifest.reference), "Cache-Control": "no-store"}
        if findings.notices:
            headers["X-Warnings"] = ",".join(notice.code for notice in findings.notices)
        return Response(body, headers=headers, media_type=MEDIA_TYPES[form])
