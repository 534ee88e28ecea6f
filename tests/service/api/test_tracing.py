"""One request in the log and in a trace."""

import sys

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from retinaseg.errors import UsageError
from service.benchmark.server import LocalServer
from service.tracing import ENDPOINT_VARIABLES, Tracing, _provider
from tests.support.listening import listening
from tests.support.pictures import jpeg
from tests.support.serving import until

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
CALLER = "00f067aa0ba902b7"
TRACED = {"traceparent": f"00-{TRACE}-{CALLER}-01"}


def line_of(server, response):
    identity = response.headers["x-request-id"]
    return until(lambda: next((line for line in server.log() if line.get("request_id") == identity), None))


def test_the_log_has_the_warnings_and_the_callers_trace(server):
    response = server.client.post("/segment/disc-cup?eye=right", content=jpeg(), headers=TRACED)
    line = line_of(server, response)
    assert line["trace_id"] == TRACE
    assert "eye_conflict" in line["warnings"]
    assert line["warnings"] == [warning["code"] for warning in response.json()["warnings"]]


@pytest.mark.parametrize("header", ["Jane Doe", f"00-{'0' * 32}-{CALLER}-01", f"00-{TRACE}"])
def test_a_malformed_traceparent_is_ignored(server, header):
    response = server.client.get("/health/live", headers={"traceparent": header})
    assert response.is_success
    assert "trace_id" not in line_of(server, response)


def test_nothing_is_sent_unless_a_collector_is_named(monkeypatch):
    for name in ENDPOINT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    assert _provider() is None


def test_a_collector_without_the_extra_is_an_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    with listening() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        with pytest.raises(UsageError, match=r"\[otel\]"):
            Tracing()


@pytest.mark.slow
def test_a_collector_gets_the_stages_under_the_callers_span(tmp_path, monkeypatch):
    with listening() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with LocalServer(tmp_path / "log", threads=1) as server:
            reply = server.client.post("/segment/disc-cup?name=Secret", content=jpeg(), headers=TRACED).json()
    assert set(collector.asked) == {"/v1/traces"}
    assert b"Secret" not in b"".join(collector.posted)
    batches = [
        batch for body in collector.posted for batch in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    assert {span.trace_id.hex() for span in spans} == {TRACE}
    [request] = [span for span in spans if span.parent_span_id.hex() == CALLER]
    assert request.name == "POST /segment/disc-cup"
    stages = [span for span in spans if span.parent_span_id == request.span_id]
    for name in ("decode", "queue", "inference", "encode"):
        nanoseconds = sum(span.end_time_unix_nano - span.start_time_unix_nano for span in stages if span.name == name)
        assert nanoseconds / 1e6 == pytest.approx(reply["timing_ms"][name], abs=0.1)
