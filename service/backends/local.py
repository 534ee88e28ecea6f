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
from service import machine
from service.catalogue import catalogue, open_store
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import MIB, Settings
from service.workers.capacity import core_count
from service.workers.devices import worker_devices
from service.workers.pool import Pool
from service.workers.progress import RequestProgress
from service.workers.segmenter import local_segmenter

MOST_AT_ONCE = 7  # photographs: eight of the largest would fill the pixel budget
MOST_CPU_WORKERS = 6  # by default: the pixel work of one process can't feed more
WORKER_BYTES = 600 * MIB


class Local(AnalysingBackend):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.parallel = min(core_count(pool.settings) + len(pool.supervisors), MOST_AT_ONCE)

    def models(self) -> Models:
        return catalogue(self._pool.store)

    def analyse(self, content: bytes, models: Mapping[Task, str | None], options: Options) -> Result:
        chosen = {task: self._pool.store.model(task, name) for task, name in models.items()}
        ruler = self._pool.store.model("disc-cup")
        try:
            with local_segmenter(self._pool, RequestProgress()) as run, run.opened(content) as photograph:
                return analyse_photograph(photograph, sha256(content), chosen, options, run, ruler=ruler)
        except WorkerFailed:
            if self._pool.hopeless:
                raise UsageError("No worker can start. The messages above say why.") from None
            raise


def cohort_devices(settings: Settings) -> list[str]:
    """Each worker's device. By default a CPU has a worker for each core, as far as half of the memory allows."""
    devices = worker_devices(settings.device, settings.workers)
    if settings.workers or devices != ["cpu"]:
        return devices
    affordable = machine.memory_bytes() // 2 // WORKER_BYTES
    return devices * max(1, min(core_count(settings), affordable, MOST_CPU_WORKERS))


@contextmanager
def local(settings: Settings) -> Iterator[Local]:
    """A worker's threads follow from the cores alone, so that no digit depends on the number of workers."""
    threads = max(1, core_count(settings) // MOST_CPU_WORKERS)
    devices = cohort_devices(settings)
    max_batch = 1 if "cpu" in devices else settings.max_batch  # a batch would leave the other CPU workers idle
    settings = settings.model_copy(update={"max_queue": MOST_AT_ONCE, "max_batch": max_batch})
    with Pool(settings, devices, open_store(settings), Metrics(), threads) as pool:
        yield Local(pool)
