from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe

import numpy as np
import pytest

from service.workers import pipe


def test_arrays_of_any_layout_arrive_whole_and_writable():
    picture = np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8)
    arrays = [picture, picture[::2, :, 1], picture.T, picture[:0], picture.astype(np.float16)]
    ours, theirs = Pipe()
    with ours, theirs, ThreadPoolExecutor(1) as thread:
        thread.submit(lambda: [pipe.send(theirs, message) for message in (arrays, "the next")])
        for sent, received in zip(arrays, pipe.receive(ours), strict=True):
            np.testing.assert_array_equal(received, sent, strict=True)
            assert received.flags.writeable
        assert pipe.receive(ours) == "the next"


def test_a_sender_that_dies_within_an_array_ends_the_wait():
    ours, theirs = Pipe()
    with theirs:
        theirs.send((b"", [100]))
    with ours, pytest.raises(EOFError):
        pipe.receive(ours)
