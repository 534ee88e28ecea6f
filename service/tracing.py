"""Sends a span for each request, and for each of its stages, to an OpenTelemetry collector that the user names.

FastAPI's own spans are not used, because they hold the path and the query, where a patient's name may stand.
"""

import os
import time
from collections.abc import Mapping
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from retinaseg import __version__
from retinaseg.errors import UsageError
from service.workers.progress import RequestProgress

ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
# The fields of the log's line that a span gets, and their names there.
ATTRIBUTES = {
    "method": "http.request.method",
    "route": "http.route",
    "status": "http.response.status_code",
    "code": "error.type",
    "request_id": "retinaseg.request_id",
    "model": "retinaseg.model",
    "warnings": "retinaseg.warnings",
}


def caller_context(headers: Mapping[str, str]) -> Context:
    """The trace that the `traceparent` header names. It is empty if the header is missing or malformed."""
    return TraceContextTextMapPropagator().extract(headers, Context())


def trace_id(span: trace.Span) -> str | None:
    context = span.get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None


def _provider() -> Any:
    """None unless a collector is named, because the exporter would otherwise try a default address."""
    if not any(map(os.environ.get, ENDPOINT_VARIABLES)) or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
        return None
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise UsageError('Sending traces needs an extra. In retinaseg\'s folder, run: pip install ".[otel]"') from None
    protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol and protocol != "http/protobuf":
        raise UsageError(f"Traces are sent as http/protobuf, not {protocol}. Name the collector's HTTP port, 4318.")
    defaults = Resource.create({"service.name": "retinaseg", "service.version": __version__})
    provider = TracerProvider(resource=defaults.merge(OTELResourceDetector().detect()))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider


class Tracing:
    def __init__(self) -> None:
        self._provider = _provider()
        self._tracer = self._provider.get_tracer("retinaseg", __version__) if self._provider else None

    def record(self, caller: Context, line: Mapping[str, Any], progress: RequestProgress) -> str | None:
        """Sends the spans of a request that has just ended, if a collector is named. Returns the trace's id."""
        if self._tracer is None:
            return trace_id(trace.get_current_span(caller))
        clock_offset = time.time() - time.perf_counter()

        def nanoseconds(moment: float) -> int:
            return round(1e9 * (moment + clock_offset))

        attributes = {name: line[field] for field, name in ATTRIBUTES.items() if line.get(field)}
        request = self._tracer.start_span(
            f"POST {line['route']}", caller, trace.SpanKind.SERVER, attributes, start_time=nanoseconds(progress.started)
        )
        if line["status"] >= 500:
            request.set_status(trace.StatusCode.ERROR)
        parent = trace.set_span_in_context(request)
        for stage, start, end in list(progress.intervals):
            self._tracer.start_span(stage, parent, start_time=nanoseconds(start)).end(nanoseconds(end))
        request.end()
        return trace_id(request)

    def close(self) -> None:
        """Sends the spans that are still waiting."""
        if self._provider:
            self._provider.shutdown()
