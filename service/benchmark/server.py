"""A real server on a free loopback port, in a process of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil

from retinaseg.errors import UsageError

START_SECONDS = 180


def plain_environment() -> dict[str, str]:
    """This process's environment without the RETINASEG_* settings."""
    return {name: value for name, value in os.environ.items() if not name.startswith("RETINASEG_")}


class LocalServer:
    """It takes only the settings given here, whatever RETINASEG_* variables are set."""

    def __init__(self, log: Path, **settings: object) -> None:
        environment = plain_environment() | {
            f"RETINASEG_{name.upper()}": str(value) for name, value in settings.items()
        }
        command = [sys.executable, "-m", "service.cli", "serve", "--host", "127.0.0.1", "--port", "0"]
        self._log = log
        self._started = time.perf_counter()
        with log.open("wb") as stream:
            self.process = subprocess.Popen(command, stderr=stream, env=environment)

    def __enter__(self) -> Self:
        try:
            while not self.logged("url"):
                self._pause()
            self.url = self.logged("url")[0]
            self.client = httpx.Client(base_url=self.url, timeout=300, trust_env=False, limits=httpx.Limits())
            while not self.client.get("/health/ready").is_success:
                self._pause()
        except BaseException:
            self.process.kill()
            raise
        self.ready_seconds = time.perf_counter() - self._started
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.process.terminate()
        self.process.wait()

    def _pause(self) -> None:
        """Waits a moment, and raises an error if the server has died or is taking too long to start."""
        if self.process.poll() is not None or time.perf_counter() - self._started > START_SECONDS:
            raise UsageError(f"The server did not start: {self._log.read_text()[-2000:]}")
        time.sleep(0.1)

    def log(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1] if line.startswith("{")]

    def logged(self, field: str) -> list[Any]:
        """This field's values in the log, such as the `url` once the server listens, or each ready worker's `pid`."""
        return [line[field] for line in self.log() if field in line]

    def megabytes(self) -> float:
        """The resident memory of the server and its workers. Pages that they share count once for each."""
        server = psutil.Process(self.process.pid)
        total = 0
        for process in (server, *server.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total / 1e6
