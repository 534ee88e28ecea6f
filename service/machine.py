"""The cores and the memory that this process may really use. A container sees more than its limits allow."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def _group_folders(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, each of which may set a limit.

    Version 1 of Linux's control groups has a tree for each controller. Version 2 has one tree, which names none.
    """
    lines = MEMBERSHIPS.read_text().splitlines() if MEMBERSHIPS.exists() else []
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        tree = GROUPS / controller if controllers else GROUPS
        group = PurePosixPath(path.lstrip("/"))
        yield from (tree / folder for folder in (group, *group.parents))


def _words(folder: Path, *names: str) -> list[str]:
    """The content of those of the files that exist."""
    return [word for name in names if (folder / name).exists() for word in (folder / name).read_text().split()]


def cores() -> int:
    """Hyperthreads don't count, and a limit of 1.5 cores counts as 2."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    counts = [allowed, psutil.cpu_count(logical=False) or allowed]
    for folder in _group_folders("cpu"):
        words = _words(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if words and words[0].isdigit():  # "max" and "-1" mean no limit
            quota, period = map(int, words)
            counts.append(math.ceil(quota / period))
    return min(counts)


def memory_bytes() -> int:
    sizes = [psutil.virtual_memory().total]
    for folder in _group_folders("memory"):
        sizes += [int(word) for word in _words(folder, "memory.max", "memory.limit_in_bytes") if word.isdigit()]
    return min(sizes)
