"""Each fast path gives what the plain library call gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit

from model_store.errors import CorruptImage
from model_store.imaging import encoding
from model_store.imaging.decoding import open_file
from model_store.imaging.percentiles import percentiles
from model_store.pipelines.network import probability
from tests.support.pictures import fundus, opened, saved


@given(arrays(st.sampled_from([np.uint8, np.float32]), st.integers(1, 300), elements=st.integers(0, 255)))
def test_percentiles(values):
    assert percentiles(values, 0, 2, 50, 99.5, 100) == pytest.approx(np.percentile(values, (0, 2, 50, 99.5, 100)), 1e-5)


@given(arrays(bool, st.tuples(st.integers(1, 20), st.integers(1, 20))))
def test_a_mask_as_png(mask):
    assert np.array_equal(opened(encoding.png(mask)), mask)
    assert np.array_equal(opened(encoding.png(mask.T)), mask.T)


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))))
def test_a_picture_as_png(picture):
    for each in (picture, picture[::-1, :, ::-1], picture[..., 1], picture[..., 1].T):
        assert np.array_equal(opened(encoding.png(each)), each)


def test_the_probabilities_of_a_map():
    logits = np.linspace(-12, 12, 600).astype(np.float16).reshape(20, 30)[:, ::-2]
    assert np.array_equal(probability(logits), expit(logits.astype(np.float32)))


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"progressive": True, "subsampling": 0}),
        ("JPEG", {"keep_rgb": True}),
        ("TIFF", {}),
        ("TIFF", {"compression": "tiff_lzw"}),
    ],
)
def test_ordinary_files_decode_as_in_pillow(format, options):
    content = saved(fundus(), format, **options)
    assert np.array_equal(open_file(content).decode().pixels, opened(content))
    with pytest.raises(CorruptImage):
        open_file(content[: len(content) // 2]).decode()
