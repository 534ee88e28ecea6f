"""Talking to a server, and watching it."""

import os
import shutil
import socket
import time
from urllib.parse import urlsplit

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families


def until(condition, seconds=90):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "the condition never held"
        time.sleep(0.05)
    return value


def metric(client, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name == f"retinaseg_{name}")
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def assert_problem(response, status, code):
    assert (response.status_code, response.json().get("code")) == (status, code)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert len(response.json()["detail"]) > 10
    assert ("retry-after" in response.headers) == (status == 503)


def worker(server):
    """The latest worker, once it is ready."""

    def alive():
        pid = server.logged("pid")[-1]
        return psutil.pid_exists(pid) and not is_gone(process := psutil.Process(pid)) and process

    return until(alive)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def raw_post(server, route, headers, body=b""):
    """A socket that has sent this much of a request."""
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=60)
    lines = [f"POST {route} HTTP/1.1", "Host: localhost", *(f"{name}: {value}" for name, value in headers.items())]
    connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
    return connection


def status_of(connection):
    with connection:
        return int(connection.recv(4096).split()[1])


def tool(name):
    """A program's path."""
    return shutil.which(name) or missing(name)


def missing(name):
    """The test skips, or fails where RETINASEG_REQUIRE_TOOLS is set."""
    (pytest.fail if os.environ.get("RETINASEG_REQUIRE_TOOLS") else pytest.skip)(f"{name} is not installed")
