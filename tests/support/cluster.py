"""A Dask cluster on loopback, from the commands that the manual gives."""

import json
import os
import sys
from contextlib import suppress

import psutil

from tests.support.serving import until

# Dask serves some HTTP routes even with no dashboard, and guesses its address by a route outwards unless told a host.
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
# In each process, before Dask is imported.
GUARD = """
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(address := arguments[1], tuple):
        if address[0] not in ("127.0.0.1", "::1"):
            with open(os.path.join(os.path.dirname(__file__), "strays"), "a") as file:
                print(event, address, file=file)
            raise PermissionError(address)

sys.addaudithook(guard)
"""


class Cluster:
    def __init__(self, folder, **environment):
        self.folder, self._started = folder, []
        (folder / "sitecustomize.py").write_text(GUARD)
        path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
        quiet = {"OMP_NUM_THREADS": "1", "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
        self._environment = os.environ | environment | quiet | {"PYTHONPATH": path}

    def __enter__(self):
        def address():
            with suppress(OSError, ValueError):
                return json.loads((self.folder / "scheduler.json").read_text())["address"]

        file = self.folder / "scheduler.json"
        self.scheduler = self.start("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
        self.address = until(address)
        return self

    def __exit__(self, *_):
        for process in self._started:
            with suppress(psutil.NoSuchProcess):
                for one in (process, *process.children(recursive=True)) if process.poll() is None else ():
                    one.kill()
            process.wait()
        assert not (strays := self.folder / "strays").exists(), strays.read_text()

    def start(self, module, *arguments):
        with (log := self.folder / f"{len(self._started)}.log").open("w") as file:
            command = [sys.executable, "-m", module, *map(str, arguments)]
            process = psutil.Popen(command, env=self._environment, stdout=file, stderr=file)
        process.said = log.read_text
        self._started.append(process)
        return process

    def worker(self, preload, *flags):
        """Once it has joined. `preload` is code that it runs first."""
        (file := self.folder / f"preload{len(self._started)}.py").write_text(preload)
        flags += "--nthreads", 1, "--local-directory", self.folder, "--preload", file
        worker = self.start("dask", "worker", self.address, *LOOPBACK, *flags)
        until(lambda: "Registered to" in worker.said())
        return worker
