"""Where a cohort is analysed: on this machine's workers, or by a server."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx

from model_store.errors import Refusal
from model_store.manifest import Precision, Task
from retinaseg.analysis import analyse_photograph
from retinaseg.client import Client
from retinaseg.cohort.backend import Backend
from retinaseg.errors import UsageError
from retinaseg.inputs import sha256
from retinaseg.options import Options
from retinaseg.result.records import Models
from retinaseg.result.result import Result
from service.api.catalogue import catalogue, open_store
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers.devices import worker_devices
from service.workers.pool import Pool, cores
from service.workers.segmenter import Segmenter
from service.workers.ticket import Ticket


class Local(Backend):
    def __init__(self, pool: Pool) -> None:
        self._pool, self._segmenter = pool, Segmenter(pool)
        self.parallel = min(cores() + len(pool.supervisors), 7)  # eight of the largest would fill the pixel budget

    def models(self) -> Models:
        return catalogue(self._pool.store)

    def analyse(self, content: bytes, models: Mapping[Task, str | None], options: Options) -> Result:
        chosen = {task: self._pool.store.model(task, name) for task, name in models.items()}
        try:
            with self._segmenter.opened(content, Ticket()) as (photograph, run):
                return analyse_photograph(photograph, sha256(content), chosen, options, run)
        except WorkerFailed:
            if self._pool.hopeless:
                raise UsageError("No worker can start. The messages above say why.") from None
            raise


class Remote(Backend):
    parallel = 4

    def __init__(self, client: Client | httpx.Client, precision: Precision = "auto") -> None:
        self._client, self._precision = client if isinstance(client, Client) else Client(client), precision

    def models(self) -> Models:
        with _ending_the_run():
            return self._client.models()

    def analyse(self, content: bytes, models: Mapping[Task, str | None], options: Options) -> Result:
        with _ending_the_run():
            result = self._client.send(content, models, options)
        if self._precision != "auto" and (result.provenance and result.provenance.precision) != self._precision:
            raise UsageError(f"The server doesn't compute in {self._precision}. Start it with that --precision.")
        return result


@contextmanager
def _ending_the_run() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{error} The same command resumes the run.") from None
    except Refusal as error:
        if error.code == "unauthorized":
            raise UsageError("The server wants its key. Set RETINASEG_API_KEY to it.") from None
        raise


@contextmanager
def backend(settings: Settings, url: str | None) -> Iterator[Backend]:
    if url is None:
        with Pool(settings, worker_devices(settings.device, settings.workers), open_store(settings), Metrics()) as pool:
            yield Local(pool)
    else:
        with Client(url, settings.api_key.get_secret_value() if settings.api_key else None) as client:
            yield Remote(client, settings.precision)
