"""Gives each request an id, one line in the log, and its place in the metrics."""

import logging
import time
import uuid

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.problems import problem, refusals
from service.metrics import Metrics
from service.ticket import Ticket

TASKS = {"/segment/vessel": "vessel", "/segment/disc-cup": "disc-cup"}
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")

log = logging.getLogger(__name__)


class Record:
    """The log gets the route that matched, not the path or the query: those may hold a patient's name."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics
        for task in TASKS.values():  # at 0, so that `rate` sees the first of each
            for status in {200, 500, *(kind.status for kind in refusals())}:
                metrics.request.labels(task, status)
        for kind in refusals():
            metrics.refusals.labels(kind.code)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        ticket, identity = Ticket(), uuid.uuid4().hex
        line: dict[str, object] = {"request_id": identity, "method": scope["method"] in METHODS and scope["method"]}
        scope.setdefault("state", {}).update(id=identity, ticket=ticket, log=line)

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                line["status"] = message["status"]
                MutableHeaders(scope=message).update({"X-Request-ID": identity, "X-Content-Type-Options": "nosniff"})
            await send(message)

        fault = None
        try:
            await self.app(scope, receive, marked)
        except Exception as error:
            fault = error
            if "status" not in line:
                detail = "The server failed. Its log has the cause, under this request's id."
                await problem(scope, 500, "internal_error", detail)(scope, receive, marked)
        seconds, route = time.perf_counter() - ticket.started, getattr(scope.get("route"), "path", None)
        if route in TASKS and scope["method"] == "POST":
            self.metrics.request.labels(TASKS[route], line["status"]).observe(seconds)
            if "code" in line:
                self.metrics.refusals.labels(line["code"]).inc()
        line |= {"route": route, "ms": round(1000 * seconds, 1)}
        log.log(logging.ERROR if fault else logging.INFO, "request", extra={"fields": line}, exc_info=fault)
