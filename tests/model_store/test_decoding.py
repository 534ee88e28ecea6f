import contextlib
import io

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from pydicom import uid

from model_store.errors import Refusal, UnsupportedFormat
from model_store.imaging.decoding import open_file
from tests.support.dicom import dicom
from tests.support.pictures import fundus, saved

SMALL = np.ascontiguousarray(fundus()[240:320, 50:146])
FILES = [saved(SMALL, kind) for kind in ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "GIF", "JPEG2000")]
FILES += [dicom(SMALL), dicom(SMALL, "YBR_FULL_422", uid.JPEGBaseline8Bit), dicom(SMALL, syntax=uid.RLELossless)]
FILES += [cv2.imencode(kind, SMALL.astype(np.uint16) * 16)[1].tobytes() for kind in (".png", ".tif")]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_every_exif_orientation_is_applied(kind, orientation):
    image = Image.fromarray(SMALL)
    image.getexif()[274] = orientation
    decoded = open_file(saved(image, kind, exif=image.getexif(), lossless=True)).decode()
    assert np.array_equal(decoded.pixels, ImageOps.exif_transpose(image))


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("kind", [".png", ".tif", ".ppm"])
def test_deep_colour_keeps_its_brightness(kind, bits):
    deep = np.round(SMALL[..., ::-1] * ((2**bits - 1) / 255)).astype(np.uint16)
    assert np.array_equal(open_file(cv2.imencode(kind, deep)[1].tobytes()).decode().pixels, SMALL)


def tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **options)
    return file.getvalue()


@pytest.mark.parametrize("bits", [12, 16])
def test_the_rarer_deep_files(bits):
    white = 2**bits - 1
    deep = np.round(SMALL * (white / 255)).astype(np.uint16)
    planes = {"photometric": "rgb", "planarconfig": "separate"}
    for content, expected in (
        (tiff(deep.transpose(2, 0, 1), **planes), SMALL),
        (tiff(deep.transpose(2, 0, 1), compression="zlib", extratags=[(274, 3, 1, 3)], **planes), SMALL[::-1, ::-1]),
        (tiff(white - deep[..., 0], photometric="miniswhite"), SMALL[..., [0, 0, 0]]),
        (cv2.imencode(".jp2", deep[..., ::-1], [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])[1].tobytes(), SMALL),
    ):
        assert np.array_equal(open_file(content).decode().pixels, expected)


def test_white_lettering_does_not_darken_twelve_bits():
    deep, expected = np.round(SMALL * (4095 / 255)).astype(np.uint16), SMALL.copy()
    deep[:4, :20], expected[:4, :20] = 65535, 255
    assert np.array_equal(open_file(tiff(deep)).decode().pixels, expected)


def test_floating_point_colour_is_refused_as_that():
    with pytest.raises(UnsupportedFormat, match="floating-point"):
        open_file(tiff(SMALL / np.float32(255), photometric="rgb"))


@pytest.mark.parametrize(
    ("tags", "eye", "size", "warnings"),
    [
        ({"ImageLaterality": "R", "Laterality": "L", "PixelSpacing": [0.006, 0.006]}, "right", 6, []),
        ({"Laterality": "L", "NumberOfFrames": 1}, "left", None, []),
        ({"ImageLaterality": "B", "PixelSpacing": [0, 0]}, None, None, []),
        ({"PixelSpacing": [0.006, 0.008]}, None, None, ["unequal_pixel_spacing"]),
    ],
)
def test_dicom_tags(tags, eye, size, warnings):
    photograph = open_file(dicom(SMALL, **tags)).decode()
    assert (photograph.eye, photograph.pixel_size_um) == (eye, size)
    assert [warning.code for warning in photograph.warnings] == warnings


@pytest.mark.parametrize("content", FILES, ids=lambda content: str(FILES.index(content)))
@given(st.data())
def test_a_damaged_file_is_decoded_or_refused(content, data):
    damaged = bytearray(content[: data.draw(st.just(len(content)) | st.integers(0, len(content)))])
    for place, value in data.draw(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255)), max_size=4)):
        damaged[place : place + 1] = [value]
    with contextlib.suppress(Refusal):
        pixels = open_file(bytes(damaged)).decode().pixels
        assert pixels.dtype == np.uint8
        assert pixels.shape[2] == 3
        assert min(pixels.shape[:2]) >= 64
