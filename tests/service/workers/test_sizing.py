"""The defaults that follow from the cores and the memory that a container really has."""

from types import SimpleNamespace

import pytest

from service import machine
from service.backends.local import cohort_devices
from service.settings import Settings
from service.workers.capacity import megapixels_decoded, pixel_worker_count

GIB = 1 << 30


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Writes control groups, on a host with 64 cores and 512 GiB."""
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(128), raising=False)
    monkeypatch.setattr(machine.psutil, "cpu_count", lambda logical: 64)
    monkeypatch.setattr(machine.psutil, "virtual_memory", lambda: SimpleNamespace(total=512 * GIB))

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


VERSION_1 = "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n2:cpuset:/other\n0::/"
LAYOUTS = {
    "no control groups": ({}, 64, 512),
    "no limits": ({"memberships": "0::/", "cpu.max": "max 100000", "memory.max": "max"}, 64, 512),
    "Docker": ({"memberships": "0::/", "cpu.max": "250000 100000", "memory.max": 3 * GIB}, 3, 3),
    "a limit higher up": (
        {"memberships": "0::/job/step", "job/cpu.max": "400000 100000", "job/memory.max": 8 * GIB}
        | {"job/step/cpu.max": "max 100000", "job/step/memory.max": 16 * GIB},
        4,
        8,
    ),
    "version 1": (
        {"memberships": VERSION_1, "cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000}
        | {"memory/memory.limit_in_bytes": 2 * GIB},
        1,
        2,
    ),
    "version 1 without limits": (
        {"memberships": VERSION_1, "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}
        | {"memory/memory.limit_in_bytes": 2**63 - 4096},
        64,
        512,
    ),
}


@pytest.mark.parametrize(("files", "cores", "gibibytes"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_limits_are_read(groups, files, cores, gibibytes):
    groups(files)
    assert machine.cores() == cores
    assert machine.memory_bytes() == gibibytes * GIB


@pytest.mark.parametrize(
    ("cores", "gibibytes", "pixel_workers", "megapixels", "cohort_workers"),
    [(1, 0.5, 1, 16, 1), (2, 3, 2, 48, 2), (16, 128, 16, 384, 6), (16, 4, 4, 89, 3), (64, 512, 32, 1536, 6)],
)
def test_the_defaults_follow_the_limits(groups, cores, gibibytes, pixel_workers, megapixels, cohort_workers):
    groups({"memberships": "0::/", "cpu.max": f"{cores}00000 100000", "memory.max": int(gibibytes * GIB)})
    assert pixel_worker_count(Settings(), ["cuda:0"]) == pixel_workers
    assert pixel_worker_count(Settings(), ["cpu"]) == 0
    assert megapixels_decoded(Settings()) == megapixels
    assert cohort_devices(Settings(device="cpu")) == ["cpu"] * cohort_workers


def test_a_setting_beats_its_default(groups):
    settings = Settings(device="cpu", workers=1, pixel_workers=0, max_megapixels_decoded=5)
    assert pixel_worker_count(settings, ["cuda:0"]) == 0
    assert megapixels_decoded(settings) == 5
    assert cohort_devices(settings) == ["cpu"]
    assert pixel_worker_count(Settings(threads=12), ["cuda:0"]) == 12
