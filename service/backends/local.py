"""A cohort on this machine, with the same worker processes as the server has."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from model_store.manifest import Task
from retinaseg.analysis import analyse_photograph
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.records import Models
from retinaseg.cohort.backend import AnalysingBackend
from retinaseg.errors import UsageError
from retinaseg.files.inputs import sha256
from retinaseg.result.result import Result
from service.catalogue import catalogue, open_store
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import Settings
from service.workers.devices import worker_devices
from service.workers.pool import Pool, cores
from service.workers.progress import RequestProgress
from service.workers.segmenter import LocalSegmenter, Resources


class Local(AnalysingBackend):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._resources = Resources(pool)
        self.parallel = min(cores() + len(pool.supervisors), 7)  # eight of the largest would fill the pixel budget

    def models(self) -> Models:
        return catalogue(self._pool.store)

    def analyse(self, content: bytes, models: Mapping[Task, str | None], options: Options) -> Result:
        chosen = {task: self._pool.store.model(task, name) for task, name in models.items()}
        ruler = self._pool.store.model("disc-cup")
        run = LocalSegmenter(self._resources, RequestProgress())
        try:
            with run.opened(content) as photograph:
                return analyse_photograph(photograph, sha256(content), chosen, options, run, ruler=ruler)
        except WorkerFailed:
            if self._pool.hopeless:
                raise UsageError("No worker can start. The messages above say why.") from None
            raise


@contextmanager
def local(settings: Settings) -> Iterator[Local]:
    with Pool(settings, worker_devices(settings.device, settings.workers), open_store(settings), Metrics()) as pool:
        yield Local(pool)
