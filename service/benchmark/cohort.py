"""Whether a cohort's memory and its time a row stay flat as it grows.

All of the cohort's own code runs, from the search for files to the report. The networks don't: one real result is
replayed for each photograph, as a Dask worker would send it, with its pictures cut short to spare the disk. Each
comparison of two visits is replayed as well.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import nullcontext, suppress
from itertools import count, product
from pathlib import Path

import psutil

from model_store.store import Store
from retinaseg.analyser import Analyser
from retinaseg.cohort.changes.stored import Compared, StoredVisit
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.jobs import Job, Output
from retinaseg.cohort.pictures import draw_pictures
from retinaseg.cohort.run import run_on
from retinaseg.errors import UsageError
from retinaseg.result.records import Models
from retinaseg.visits.records import MEASURES, Change, ComparisonNumbers
from service import SAMPLE
from service.benchmark.results import CohortCost, CohortScale
from service.catalogue import catalogue

SIZES = (2_000, 20_000)
PICTURE_BYTES = 1024
POLL_SECONDS = 0.05
NO_CHANGE = Change(earlier=0.5, later=0.5, change=0, smallest_change=0.05, uncertainty=0.01)
UNCHANGED = ComparisonNumbers(same_eye=True, overlap=0.9, changes=dict.fromkeys(MEASURES, NO_CHANGE))


class Stopped(UsageError):
    pass


class Replay:
    parallel = 4

    def __init__(self, output: Output, stop_after: int | None) -> None:
        self._output, self._stop_after, self._count = output, stop_after, count()

    def models(self) -> Models:
        return catalogue(Store())

    def segment(self, job: Job, content: bytes) -> Output:
        if next(self._count) == self._stop_after:
            raise Stopped
        return self._output

    def compare(self, earlier: StoredVisit, later: StoredVisit) -> Compared:
        return Compared(UNCHANGED.model_dump_json(), bytes(PICTURE_BYTES))


def real_result() -> Output:
    result = Analyser("cpu").analyse(SAMPLE)
    return Output(result.row(), {column: content[:PICTURE_BYTES] for column, content in draw_pictures(result).items()})


def _write_study(root: Path, rows: int) -> None:
    """A folder a subject, with both eyes at two visits."""
    with (root / "manifest.csv").open("w") as manifest:
        manifest.write("path,subject,visit,eye,site\n")
        for subject, visit, eye in product(range(rows // 4), (1, 2), "RL"):
            (file := root / (name := f"{subject:06}/visit{visit}_{eye}.jpg")).parent.mkdir(exist_ok=True)
            file.write_text(name)
            manifest.write(f"{name},S{subject},{visit},{eye},site {subject % 20}\n")


def _run(root: Path, output: Output, stop_after: int | None) -> float:
    """Process seconds, without the imports, which would make a larger cohort seem cheaper."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the progress bar
    replay, start = nullcontext(Replay(output, stop_after)), time.process_time()
    with suppress(Stopped):
        run_on(lambda _: replay, [root], root / "out", FolderSettings(manifest=root / "manifest.csv"), lambda _: None)
    return time.process_time() - start


def _fresh() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def cohort_cost(rows: int, output: Output) -> CohortCost:
    """The memory is watched from outside: a process's own record of its peak begins at its parent's size."""
    peak, seconds = 0, 0.0
    with tempfile.TemporaryDirectory() as scratch:
        _write_study(Path(scratch), rows)
        for stop_after in (rows // 2, None):
            with _fresh() as apart:
                process = psutil.Process(apart.submit(os.getpid).result())
                running = apart.submit(_run, Path(scratch), output, stop_after)
                while wait([running], POLL_SECONDS).not_done:
                    peak = max(peak, process.memory_info().rss)
                seconds += running.result()
    return CohortCost(rows=rows, peak_mb=peak / 1e6, process_ms_a_row=1000 * seconds / rows)


def cohort_scale(sizes: tuple[int, int] = SIZES) -> CohortScale:
    with _fresh() as apart:  # so that this process never loads PyTorch
        output = apart.submit(real_result).result()
    small, large = (cohort_cost(rows, output) for rows in sizes)
    return CohortScale(small=small, large=large)
