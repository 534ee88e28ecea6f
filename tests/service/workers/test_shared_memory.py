"""The memory that the processes share, and the batches that a GPU's worker is sent ahead. No test needs a GPU."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from retinaseg.errors import UsageError
from service.errors import WorkerFailed
from service.metrics import Metrics
from service.settings import MIB, Settings
from service.workers import shared_memory, supervisor
from service.workers.pool import Pool
from service.workers.progress import RequestProgress
from service.workers.segmenter import local_segmenter
from service.workers.shared_memory import Slots
from tests.support.pictures import fundus
from tests.support.serving import until


def noise(seed, side):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)


@pytest.mark.parametrize("has_memfd", [True, False], ids=["as on Linux", "as on macOS"])
def test_no_picture_or_output_overwrites_another(has_memfd, monkeypatch):
    if not has_memfd:
        monkeypatch.setattr(shared_memory, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(shared_memory, "SLOT_BYTES", 64 * 1024)  # which holds two of these pictures
    slots = Slots(2, kept=0)
    memory = slots.memory
    pictures = [noise(seed, 64)[:, ::-1] for seed in range(5)]
    largest_output = np.full((2, 64, 64), -1, np.float16)
    read = []
    with slots.claim() as slot, slots.claim() as other:
        [[others]] = other.write_in_turns(pictures[:1])
        for places in slot.write_in_turns(pictures):
            outputs = [memory.write_outputs(place, [largest_output]) for place in places]
            assert all(np.array_equal(memory.array(output), largest_output) for (output,) in outputs)
            read.append([memory.array(place).copy() for place in places])
        with pytest.raises(ValueError, match="larger than the room"):
            memory.write_outputs(places[0], [largest_output, largest_output[0, 0]])
        assert np.array_equal(memory.array(others), pictures[0])
    assert list(map(len, read)) == [2, 2, 1]
    assert np.array_equal(np.concatenate(read), pictures)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux takes the pages back")
def test_a_free_slot_keeps_little_memory_and_the_last_reference_closes_the_file():
    descriptors = psutil.Process().num_fds()
    slots = Slots(2, kept=1)
    with slots.claim() as slot, slots.claim() as other:
        for each in (slot, other):
            list(each.write_in_turns([noise(0, 2048)]))
        assert os.fstat(slots.memory._descriptor).st_blocks * 512 == 24 * MIB
    assert os.fstat(slots.memory._descriptor).st_blocks * 512 == shared_memory.KEPT_BYTES
    del slots, slot, other, each
    assert psutil.Process().num_fds() <= descriptors


def test_a_limit_that_forbids_the_memory_is_named():
    with pytest.raises(UsageError, match="ulimit"):
        Slots(1 << 34, kept=0)


@pytest.mark.slow
def test_a_batch_that_was_sent_ahead_gets_its_own_outputs_and_outlives_its_worker(store, monkeypatch):
    monkeypatch.setattr(supervisor, "batches_at_once", lambda _: 2)
    checkpoint = store.default("disc-cup")
    pictures = [fundus()[40 * k :, 30 * k :][:256, :288] for k in range(5)]

    def logits(pictures):
        with local_segmenter(pool, RequestProgress()) as run, run.room(1):
            return np.concatenate(run(checkpoint, pictures))

    with Pool(Settings(threads=2, max_batch=2), ["cpu"], store, Metrics(), 1) as pool, ThreadPoolExecutor() as threads:
        alone = np.concatenate([logits([picture]) for picture in pictures])
        assert np.array_equal(logits(pictures), alone)

        [feeder] = pool.supervisors
        victim = psutil.Process(feeder.worker.process.pid)
        victim.suspend()
        put = pool._queue.put
        held = []
        monkeypatch.setattr(pool._queue, "put", held.extend)  # so that the supervisor finds both requests at once
        oldest = threads.submit(logits, pictures[:2])
        until(lambda: len(held) == 2)
        sent_ahead = threads.submit(logits, pictures[2:4])
        until(lambda: len(held) == 4)
        monkeypatch.setattr(pool._queue, "put", put)
        put(held)
        until(lambda: feeder.worker.unanswered == 2)
        victim.kill()
        assert isinstance(oldest.exception(), WorkerFailed)
        assert np.array_equal(sent_ahead.result(), alone[2:4])
