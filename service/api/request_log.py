"""Gives each request an id, one line in the log, and its place in the metrics and in a trace."""

import asyncio
import logging
import re
import time
import uuid

from opentelemetry.trace import get_current_span
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from retinaseg import __version__
from service.api.problems import problem, refusals
from service.metrics import Metrics
from service.tracing import Tracing, caller_context, trace_id
from service.workers.progress import RequestProgress

TASKS = {f"/segment/{task}{end}": task for task in ("vessel", "disc-cup") for end in ("", "/picture")}
TASKS |= {f"/{name}": name for name in ("analyse", "measure", "remeasure", "explain", "compare", "screen")}
TASKS["/explanation"] = "explain"
PLAIN_TOKEN = re.compile(r"[A-Za-z0-9._:-]{1,64}")
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")

log = logging.getLogger(__name__)


class RequestLog:
    """The log gets the route that matched, not the path or the query: those may hold a patient's name."""

    def __init__(self, app: ASGIApp, metrics: Metrics, tracing: Tracing) -> None:
        self.app = app
        self.metrics = metrics
        self._tracing = tracing
        self._one_at_a_time = asyncio.Lock()
        for task in TASKS.values():  # at 0, so that `rate` sees the first of each
            for status in {200, 500, *(kind.status for kind in refusals())}:
                metrics.request.labels(task, status)
        for kind in refusals():
            metrics.refusals.labels(kind.code)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        progress = RequestProgress()
        headers = Headers(scope=scope)
        offered = headers.get("x-request-id", "")
        identity = offered if PLAIN_TOKEN.fullmatch(offered) else uuid.uuid4().hex
        method = scope["method"] if scope["method"] in METHODS else None
        line: dict[str, object] = {"request_id": identity, "method": method, "version": __version__}
        scope.setdefault("state", {}).update(id=identity, progress=progress, log=line)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                line["status"] = message["status"]
                reply_headers = MutableHeaders(scope=message)
                reply_headers.update({"X-Request-ID": identity, "X-Content-Type-Options": "nosniff"})
                if "x-warnings" in reply_headers:
                    line["warnings"] = reply_headers["x-warnings"].split(",")
            await send(message)

        fault = None
        try:
            if scope["method"] == "POST":  # one a turn of the loop, so that a health check needn't wait for a crowd
                async with self._one_at_a_time:
                    await asyncio.sleep(0)
            await self.app(scope, receive, send_with_id)
        except Exception as error:
            fault = error
            if "status" not in line:
                detail = "The server failed. Its log has the cause, under this request's id."
                await problem(scope, 500, "internal_error", detail)(scope, receive, send_with_id)
        seconds = time.perf_counter() - progress.started
        route = getattr(scope.get("route"), "path", None)
        line |= {"route": route, "ms": round(1000 * seconds, 1)}
        caller = caller_context(headers)
        if route in TASKS and method == "POST":
            self.metrics.request.labels(TASKS[route], line["status"]).observe(seconds)
            if "code" in line:
                self.metrics.refusals.labels(line["code"]).inc()
            trace = self._tracing.record(caller, line, progress)
        else:
            trace = trace_id(get_current_span(caller))
        if trace:
            line["trace_id"] = trace
        log.log(logging.ERROR if fault else logging.INFO, "request", extra={"fields": line}, exc_info=fault)
