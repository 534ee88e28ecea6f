"""A request with an upload: admit it, hand it to a thread, and watch the clock and the client meanwhile."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

from fastapi import Request, Response

from model_store.errors import Refusal
from service.api.stalls import Uploads
from service.api.upload import Body, read_body
from service.api.work import Analyse, Report, Work, model_names
from service.errors import ClientGone, Overloaded, Timeout, WorkerFailed
from service.metrics import Metrics
from service.settings import MIB
from service.workers.capacity import Budget
from service.workers.pixel_pool import PixelPool
from service.workers.pool import NO_WORKER, Pool
from service.workers.progress import RequestProgress


class Admission:
    def __init__(self, pool: Pool, pixels: PixelPool, metrics: Metrics) -> None:
        self._pool = pool
        self._pixels = pixels
        self._metrics = metrics
        self._settings = pool.settings
        self._requests = Budget(self._settings.max_queue, "requests")
        self._bytes = Budget(self._settings.max_mib_in_flight * MIB, "uploads")
        self._uploads = Uploads()
        self._threads = ThreadPoolExecutor(self._settings.max_queue, "request")
        metrics.in_flight.set_function(lambda: self._requests.used)

    async def answer(self, request: Request, work: Work) -> Response:
        """Reads the body within the limits, and waits for the work until the deadline or the client's leaving."""
        progress = request.state.progress
        log = request.state.log
        settings = self._settings
        if work.models:
            log["model"] = model_names(work.models)
            if self._pool.hopeless:
                raise WorkerFailed(NO_WORKER)
        with ExitStack() as claims:
            await self._uploads.claim(claims, self._requests, 1)
            limit = min(settings.upload_timeout, settings.request_timeout)
            body = await read_body(request, self._bytes, claims, limit, self._uploads)
            progress.lap(None)
            # The claims pass to the thread, which may outlive a request that timed out.
            thread = self._threads.submit(self._perform, work, body, log, progress, claims.pop_all())

        performed = asyncio.wrap_future(thread)
        gone = asyncio.ensure_future(request.receive())
        try:
            left = settings.request_timeout - (time.perf_counter() - progress.started)
            await asyncio.wait([performed, gone], timeout=left, return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not performed.done():
                progress.abandoned = True
                if gone.done():
                    raise ClientGone("The client has gone.")
                raise Timeout(f"The request took more than {settings.request_timeout:g} s. Try again later.")
        finally:
            gone.cancel()
        report = performed.result()
        log.update(report.log)
        if isinstance(report.answer, Refusal):
            raise report.answer
        self._record(work, report, progress)
        log["timing_ms"] = progress.milliseconds()
        return report.answer

    def _perform(
        self, work: Work, body: Body, log: dict[str, Any], progress: RequestProgress, claims: ExitStack
    ) -> Report:
        """Runs in the request's own thread, and releases its claims at the end."""
        with claims:
            progress.lap("queue")
            try:
                return self._pixels.run(partial(work.run, body, log), progress)
            except WorkerFailed as failure:
                return Report(log).refused(failure)
            except MemoryError:
                detail = "The server is out of memory. Try again shortly, or send a smaller picture."
                return Report(log).refused(Overloaded(detail))
            finally:
                body.chunks.clear()

    def _record(self, work: Work, report: Report, progress: RequestProgress) -> None:
        if isinstance(work, Analyse):  # these times are for one photograph a request
            self._metrics.record_times(report.tallies[0], work.models, progress)
        for tally in report.tallies:
            self._metrics.record_result(tally, work.models)
        for code in report.codes:
            self._metrics.warnings.labels(code).inc()
