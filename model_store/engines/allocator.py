"""Settings of glibc's allocator, for this process. Elsewhere they do nothing."""

import ctypes
import platform

# The options of `mallopt`, from malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_MMAP_MAX = -4
M_ARENA_MAX = -8
LARGEST_THRESHOLD = 32 << 20  # glibc 2.34 and older refuse more
EVERYTHING = 1 << 30


def _set(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)


def keep_freed_memory(size: int = EVERYTHING) -> None:
    """Keeps up to `size` bytes of freed memory for reuse.

    Otherwise each large array is mapped anew, and the page faults cost a fifth of a network's pass.
    """
    _set(M_MMAP_THRESHOLD, min(size, LARGEST_THRESHOLD))
    _set(M_TRIM_THRESHOLD, size)
    if size >= EVERYTHING:
        _set(M_MMAP_MAX, 0)


def share_one_heap() -> None:
    """Gives all threads one heap. Otherwise each keeps the memory of the largest photograph that it has held."""
    _set(M_ARENA_MAX, 1)
