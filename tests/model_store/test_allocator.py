import pytest

from model_store.engines import allocator
from model_store.engines.allocator import M_MMAP_MAX, M_MMAP_THRESHOLD, M_TRIM_THRESHOLD

MIB = 1 << 20


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (64 * MIB, {M_MMAP_THRESHOLD: 32 * MIB, M_TRIM_THRESHOLD: 64 * MIB}),
        (1024 * MIB, {M_MMAP_THRESHOLD: 32 * MIB, M_TRIM_THRESHOLD: 1024 * MIB, M_MMAP_MAX: 0}),
    ],
)
def test_no_threshold_is_past_the_32_mib_that_an_old_glibc_takes(monkeypatch, size, expected):
    asked = {}
    monkeypatch.setattr(allocator, "_set", asked.__setitem__)
    allocator.keep_freed_memory(size)
    assert asked == expected
