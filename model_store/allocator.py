"""Settings of glibc's allocator, for this process. Elsewhere they do nothing."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def _set(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)


def keep_freed_memory(size: int = 1 << 30) -> None:
    """Otherwise each large array is mapped anew, and the page faults cost a fifth of a network's pass."""
    _set(M_MMAP_THRESHOLD, size)
    _set(M_TRIM_THRESHOLD, size)


def share_one_heap() -> None:
    """Otherwise each thread keeps the memory of the largest photograph that it has held."""
    _set(M_ARENA_MAX, 1)
