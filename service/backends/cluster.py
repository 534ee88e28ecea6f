"""A cohort on Dask. The command sends each photograph's bytes, and `cluster_worker` sends back its row and pictures.
To compare two visits, it sends both photographs with their masks.

So only the command touches a file, and a worker that outlives it can't write into the result folder. Only strings,
bytes and built-in containers cross: a worker that can't unpickle a task drops its connection, and tells nobody why.
"""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from retinaseg import __version__
from retinaseg.catalogue.records import Models
from retinaseg.cohort.changes.stored import Compared, StoredVisit
from retinaseg.cohort.jobs import Job, Output
from retinaseg.errors import MAX_FILE_BYTES, MissingExtra, UsageError, refusal
from service.backends.cluster_worker import Setup, fingerprint
from service.catalogue import catalogue, open_store
from service.errors import WorkerFailed
from service.settings import Settings

if TYPE_CHECKING:
    from distributed import Client

TASKS_A_THREAD = 2  # one at work, and one on its way
MOST_TASKS = 512  # in flight
MOST_BYTES = 512 << 20  # in flight
CONNECT_SECONDS = 10
POLL_SECONDS = 2
PAUSE_SECONDS = 20  # after which a paused worker counts as stuck
RESUME = "The same command resumes the run."


def _task() -> Callable[..., dict[str, Any]]:
    """Returns the function that workers run.

    Dask sends a nested function by value. So it runs even on a worker whose retinaseg is missing or of another version,
    and can say so.
    """

    def call(version: str, function: str, *arguments: object) -> dict[str, Any]:
        from importlib import import_module

        from distributed import get_worker

        try:
            theirs = import_module("retinaseg").__version__
            if theirs == version:
                answer = getattr(import_module("service.backends.cluster_worker"), function)(*arguments)
            else:
                answer = {"stop": f"It has retinaseg {theirs}, and the command {version}. Install the same."}
        except ImportError as error:
            answer = {"stop": f"{error}. Install the command's retinaseg there."}
        except Exception as error:
            answer = {"stop": f"{type(error).__name__}: {error}."}
        return answer | {"worker": get_worker().address}

    return call


class Cluster:
    def __init__(self, client: "Client", address: str, settings: Settings, say: Callable[[str], object]) -> None:
        self._client = client
        self._address = address
        self._say = say
        self._store = open_store(settings)
        self._setup = Setup(
            store=settings.store and settings.store.resolve(),
            device=settings.device,
            precision=settings.precision,
            ruler=self._store.model("disc-cup").reference,
            checkpoints={str(one.manifest.reference): fingerprint(one) for one in self._store.checkpoints},
        ).model_dump_json()
        self._threads = -1  # of all workers together, or -1 until they have been counted
        self._counted_at = -float("inf")
        self._largest_job = 0  # in bytes
        self._retrying_alone = threading.Lock()
        self._paused_since: dict[str, float] = {}
        self._warned_of: set[str] = set()
        self._stuck_keys: set[str] = set()

    def models(self) -> Models:
        return catalogue(self._store)

    @property
    def parallel(self) -> int:
        if time.monotonic() > self._counted_at + POLL_SECONDS:
            with self._ending_the_run():
                workers = self._client.scheduler_info(n_workers=-1)["workers"]
            threads = sum(worker["nthreads"] for worker in workers.values())
            if self._threads and not threads:
                self._say(f"{self._address} has no workers. Photographs wait until one joins; Ctrl-C stops the run.")
            self._threads = threads
            self._counted_at = time.monotonic()
            self._watch_pauses(workers)
        to_keep_busy = TASKS_A_THREAD * max(1, self._threads)
        within_memory = MOST_BYTES // (self._largest_job or MAX_FILE_BYTES)
        return min(to_keep_busy, within_memory, MOST_TASKS)

    def _watch_pauses(self, workers: dict[str, dict[str, Any]]) -> None:
        """Dask pauses a worker near its memory limit. The networks' memory can't be spilled, so it may never resume."""
        now = time.monotonic()
        paused = [name for name, worker in workers.items() if worker["status"] == "paused"]
        self._paused_since = {name: self._paused_since.get(name, now) for name in paused}
        stuck = [name for name, since in self._paused_since.items() if now - since >= PAUSE_SECONDS]
        if not stuck:
            return
        remedy = "Start the workers with a higher --memory-limit."
        if len(stuck) == len(workers):
            raise UsageError(f"Every worker of {self._address} is paused at its memory limit. {remedy} {RESUME}")
        for name in set(stuck) - self._warned_of:
            self._say(f"Warning: the worker {name} is paused at its memory limit, so the others go on alone. {remedy}")
        self._warned_of.update(stuck)
        with self._ending_the_run():
            self._stuck_keys = {key for keys in self._client.processing(stuck).values() for key in keys}

    def segment(self, job: Job, content: bytes) -> Output:
        self._largest_job = max(self._largest_job, len(content))
        answer = self._call("work", self._setup, job.model_dump_json(), content)
        return Output(answer["row"], answer["files"])

    def compare(self, earlier: StoredVisit, later: StoredVisit) -> Compared:
        self._largest_job = max(self._largest_job, earlier.size + later.size)
        answer = self._call("compare", earlier.model_dump(), later.model_dump())
        if "error" in answer:
            raise refusal(answer["error"], answer["error_detail"])
        return Compared(answer["numbers"], answer["discs"])

    def _call(self, function: str, *arguments: object) -> dict[str, Any]:
        """Runs one of `cluster_worker`'s functions on a worker."""
        answer = self._ask(function, *arguments)
        if not answer:
            # Dask blames every task that a dead worker held. Retry the photographs one at a time, so that only the one
            # that crashes a worker fails.
            with self._retrying_alone:
                answer = self._ask(function, *arguments)
        if not answer:
            raise WorkerFailed("Workers kept dying on this photograph. They may need more memory: see their logs.")
        if "stop" in answer:
            raise UsageError(f"The worker {answer['worker']} can't do this run. {answer['stop']} {RESUME}")
        return answer

    def _ask(self, *arguments: object) -> dict[str, Any] | None:
        """Returns None where the scheduler has given up on the job, because its workers died."""
        from distributed import KilledWorker

        with self._ending_the_run():
            while True:
                future = self._client.submit(_task(), __version__, *arguments, key=f"retinaseg-{uuid4().hex}")
                while future.key not in self._stuck_keys:
                    try:
                        return future.result(timeout=POLL_SECONDS)
                    except TimeoutError:
                        continue
                    except KilledWorker:
                        return None
                future.cancel()  # the scheduler gives a new task to a worker that is not paused

    @contextmanager
    def _ending_the_run(self) -> Iterator[None]:
        """A photograph's own failure comes back as a row, so whatever is raised is the cluster's."""
        try:
            yield
        except Exception as error:
            raise UsageError(f"The cluster at {self._address} failed: {_cause(error)}. {RESUME}") from None


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _client(address: str) -> "Client":
    """Connects in a daemon thread, because Dask's own timeout doesn't cover a port that accepts and stays silent."""
    from distributed import Client

    connecting: Future[Client] = Future()

    def connect() -> None:
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False)
            connecting.set_result(client)
        except Exception as error:
            connecting.set_exception(error)

    threading.Thread(target=connect, daemon=True).start()
    if wait([connecting], 1.5 * CONNECT_SECONDS).not_done:
        raise TimeoutError("what listens there is silent")
    return connecting.result()


@contextmanager
def cluster(settings: Settings, address: str, say: Callable[[str], object]) -> Iterator[Cluster]:
    import dask
    import distributed

    for module in (distributed, distributed.client):  # their tracebacks repeat what the run says in a line
        logging.getLogger(module.__name__).setLevel(logging.CRITICAL)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": 2 * MAX_FILE_BYTES}):
        try:
            client = _client(address)
        except Exception as error:  # what answers at a wrong port can make Dask raise anything
            remedy = "Give the address that `dask scheduler` printed."
            raise UsageError(f"No Dask scheduler answers at {address}: {_cause(error)}. {remedy}") from None
        try:
            yield Cluster(client, address, settings, say)
        finally:
            client.close()


def check_address(address: str) -> None:
    """Checks at once what needs no connection."""
    if not find_spec("distributed"):
        raise MissingExtra('--scheduler needs an extra. In retinaseg\'s folder, run: pip install ".[dask]"')
    if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d+", address):
        raise UsageError(f"{address!r} is no scheduler's address. Give it as tcp://HOST:PORT, or tls://HOST:PORT.")
