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
from retinaseg.catalogue.records import Models
from retinaseg.cohort.changes.stored import Compared, StoredVisit
from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.jobs import Job, Output
from retinaseg.cohort.pictures import draw_pictures
from retinaseg.cohort.run import run_on
from retinaseg.errors import UsageError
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
    """Interrupts a run halfway, so that resuming is measured too."""


class Replay:
    """A cohort's backend that gives one recorded output for every photograph."""

    parallel = 4

    def __init__(self, output: Output, stop_after: int | None) -> None:
        self._output = output
        self._stop_after = stop_after
        self._count = count()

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
    """Writes a folder for each subject, with both eyes at two visits, and the manifest."""
    with (root / "manifest.csv").open("w") as manifest:
        manifest.write("path,subject,visit,eye,site\n")
        for subject, visit, eye in product(range(rows // 4), (1, 2), "RL"):
            name = f"{subject:06}/visit{visit}_{eye}.jpg"
            file = root / name
            file.parent.mkdir(exist_ok=True)
            file.write_text(name)
            manifest.write(f"{name},S{subject},{visit},{eye},site {subject % 20}\n")


def _run(root: Path, output: Output, stop_after: int | None) -> float:
    """Runs the cohort and returns its processor time. Imports are not timed: they would flatter a larger cohort."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the progress bar
    replay = nullcontext(Replay(output, stop_after))
    start = time.process_time()
    with suppress(Stopped):
        run_on(lambda _: replay, [root], root / "out", FolderSettings(manifest=root / "manifest.csv"), lambda _: None)
    return time.process_time() - start


def _new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def cohort_cost(rows: int, output: Output) -> CohortCost:
    """Runs a cohort in two halves. Its memory is polled, since a process's own peak starts at its parent's size."""
    peak = 0
    seconds = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        _write_study(Path(scratch), rows)
        for stop_after in (rows // 2, None):
            with _new_process() as pool:
                process = psutil.Process(pool.submit(os.getpid).result())
                running = pool.submit(_run, Path(scratch), output, stop_after)
                while wait([running], POLL_SECONDS).not_done:
                    peak = max(peak, process.memory_info().rss)
                seconds += running.result()
    return CohortCost(rows=rows, peak_mb=peak / 1e6, process_ms_a_row=1000 * seconds / rows)


def cohort_scale(sizes: tuple[int, int] = SIZES) -> CohortScale:
    with _new_process() as pool:  # so that this process never loads PyTorch
        output = pool.submit(real_result).result()
    small, large = (cohort_cost(rows, output) for rows in sizes)
    return CohortScale(small=small, large=large)
