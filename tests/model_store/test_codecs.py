"""Deep, mislabelled and many-paged files all give the picture that a clean one does."""

import contextlib
import io
import logging
import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from pydicom import uid

from model_store.errors import CorruptImage, ImageTooLarge, Refusal, UnsupportedFormat
from model_store.imaging.decoding import depth, open_file
from model_store.imaging.decoding.deep_colour import decode_deep_colour, is_deep_colour
from tests.support.dicom import PATIENT, dicom, unmarked, ybr
from tests.support.pictures import fundus

WHOLE = np.array(Image.fromarray(fundus()).reduce(4))
WHOLE[70:76, 22:28] = 255, 240, 200  # a saturated disc
CROP = np.ascontiguousarray(fundus()[240:320, 50:146])
GREY = np.ascontiguousarray(WHOLE[..., 1])
THUMBNAIL = WHOLE[::2, ::2]
LOSSY = 2.5


def deep(bits, picture=WHOLE):
    return np.round(picture * ((2**bits - 1) / 255)).astype(np.uint16)


def j2k(samples, bits, codecformat="j2k", **options):
    return imagecodecs.jpeg2k_encode(samples, bitspersample=bits, codecformat=codecformat, reversible=True, **options)


def jpeg(samples, bits=8, **options):
    return imagecodecs.jpeg8_encode(samples, 98, bitspersample=bits, **options)


def adobe(stream, transform):
    return stream[:2] + b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0" + bytes([transform]) + unmarked(stream)[2:]


def tiff(*pages, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for samples, page in pages:
            writer.write(samples, metadata=None, **page)
    return file.getvalue()


def deep_tiff(bits, **options):
    return tiff((deep(bits), {"photometric": "rgb", **options}))


def in_dicom(stream, photometric, syntax, bits=8, picture=WHOLE, **tags):
    return dicom(deep(bits, picture) if bits > 8 else picture, photometric, syntax, bits, stream, **tags)


def assert_shows(content, expected, tolerance=0):
    pixels = open_file(content).decode().pixels
    expected = expected if expected.ndim == 3 else np.dstack([expected] * 3)
    assert pixels.shape == expected.shape
    assert pixels.dtype == np.uint8
    assert np.abs(pixels.astype(int) - expected).mean() <= tolerance


@pytest.fixture(autouse=True)
def several_bands(monkeypatch):
    monkeypatch.setattr(depth, "BAND_PIXELS", 8000)


@pytest.mark.parametrize("bits", range(9, 17))
def test_every_depth_that_a_header_can_declare(bits):
    samples = deep(bits)
    for content in (
        j2k(samples, bits),
        j2k(samples, bits, "jp2"),
        in_dicom(j2k(samples, bits, mct=True), "YBR_RCT", uid.JPEG2000Lossless, bits),
        in_dicom(j2k(samples, bits, mct=False), "RGB", uid.JPEG2000, bits),
        in_dicom(jpeg(samples, bits, lossless=True), "RGB", uid.JPEGLosslessSV1, bits),
        in_dicom(imagecodecs.jpegls_encode(samples), "RGB", uid.JPEGLSLossless, bits),
        dicom(samples, bits=bits),
        jpeg(samples, bits, lossless=True),
        b"P6 166 160 %d\n" % (2**bits - 1) + samples.astype(">u2").tobytes(),
    ):
        assert_shows(content, WHOLE)
    assert_shows(j2k(deep(bits, WHOLE[..., 0]), bits, "jp2"), WHOLE[..., 0])


AS_RGB = {"colorspace": "RGB", "outcolorspace": "RGB"}
AS_YBR = {"colorspace": "YCbCr", "outcolorspace": "YCbCr", "subsampling": "444"}
REDUCED = {"subfiletype": 1}
SIGNED = deep(12, GREY).astype(np.int16) - 1000
EXACT = {
    "PNG": imagecodecs.png_encode(deep(12)),
    "PNG with alpha": imagecodecs.png_encode(np.dstack([deep(12), np.full(GREY.shape, 65535, np.uint16)])),
    "JPEG 2000": j2k(deep(12), 12, "jp2"),
    "12 of 16 bits in JPEG 2000": j2k(deep(12), 16),
    "JPEG-LS": imagecodecs.jpegls_encode(deep(12)),
    "plain PPM": b"P3 166 160 1023\n# a comment\n" + " ".join(map(str, deep(10).ravel())).encode(),
    "LZW TIFF": deep_tiff(16, compression="lzw", predictor=True),
    "LZW planes": tiff(
        (deep(14).transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"})
    ),
    "tiled TIFF": deep_tiff(12, compression="zlib", tile=(64, 64)),
    "JPEG 2000 in TIFF": deep_tiff(12, compression="jpeg2000"),
    "thumbnail first": tiff((THUMBNAIL, REDUCED), (WHOLE, {})),
    "unmarked thumbnail first": tiff((THUMBNAIL, {}), (WHOLE, {"compression": "lzw"}), byteorder=">"),
    "thumbnails around deep colour": tiff((THUMBNAIL, REDUCED), (deep(12), {}), (THUMBNAIL, REDUCED)),
    "under its thumbnail": tiff((THUMBNAIL, REDUCED | {"subifds": 1}), (WHOLE, {})),
    "under its thumbnail in BigTIFF": tiff((THUMBNAIL, {"subifds": 1}), (WHOLE, {"compression": "zlib"}), bigtiff=True),
    "turned under its thumbnail": tiff(
        (THUMBNAIL, {"subifds": 1, "extratags": [(274, 3, 1, 6)]}), (np.rot90(WHOLE), {})
    ),
    "above its pyramid": tiff((WHOLE, {"subifds": 1}), (THUMBNAIL, REDUCED)),
    "DICOM JPEG 2000": in_dicom(j2k(deep(12), 12), "RGB", uid.JPEG2000Lossless, 12),
    "DICOM JPEG 2000 tagged YBR": in_dicom(j2k(WHOLE, 8, mct=True), "YBR_FULL", uid.JPEG2000Lossless),
    "DICOM JPEG lossless": in_dicom(jpeg(deep(16), 16, lossless=True), "RGB", uid.JPEGLosslessSV1, 16),
    "DICOM JPEG-LS": in_dicom(imagecodecs.jpegls_encode(WHOLE), "RGB", uid.JPEGLSLossless),
    "RGB tagged YBR": dicom(WHOLE, PhotometricInterpretation="YBR_FULL"),
    "12 of 16 bits in DICOM": dicom(deep(12), bits=16),
}
NEAR = {
    "12-bit JPEG": jpeg(deep(12), 12, subsampling="444"),
    "12-bit JPEG of RGB": jpeg(deep(12), 12, **AS_RGB),
    "12-bit JPEG in TIFF": deep_tiff(12, compression="jpeg", bitspersample=12, subsampling=(1, 1)),
    "DICOM 12-bit JPEG": in_dicom(jpeg(deep(12), 12), "YBR_FULL_422", uid.JPEGExtended12Bit, 12),
    "YBR tagged RGB": dicom(ybr(WHOLE)),
    "12-bit YBR tagged RGB": dicom(ybr(WHOLE).astype(np.uint16) * 16, bits=12),
    "12 of 16 bits of YBR": dicom(ybr(WHOLE).astype(np.uint16) * 16, bits=16, PhotometricInterpretation="YBR_FULL"),
    "YBR tagged RGB in JPEG 2000": in_dicom(j2k(ybr(WHOLE), 8, mct=False), "RGB", uid.JPEG2000Lossless),
}


@pytest.mark.parametrize("name", EXACT | NEAR)
def test_a_file_shows_its_photograph(name):
    assert_shows((EXACT | NEAR)[name], WHOLE, LOSSY if name in NEAR else 0)


@pytest.mark.parametrize("picture", [WHOLE, CROP], ids=["whole", "no surround"])
@pytest.mark.parametrize("tag", ["RGB", "YBR_FULL_422"])
def test_a_dicom_jpeg_has_its_colours_converted_once(picture, tag):
    chroma, plain = jpeg(picture), jpeg(picture, **AS_RGB)
    short = chroma[:2] + b"\xff\xee\0\x07Adobe" + chroma[2:]
    for stream in (chroma, adobe(chroma, 1), short, unmarked(chroma), plain, unmarked(plain)):
        assert_shows(in_dicom(stream, tag, uid.JPEGBaseline8Bit, picture=picture), picture, LOSSY)


def test_without_a_marker_or_a_surround_the_tag_tells_the_colours():
    for tag, stored in (("RGB", CROP), ("YBR_FULL", ybr(CROP))):
        stream = unmarked(jpeg(stored, **AS_YBR))
        assert_shows(in_dicom(stream, tag, uid.JPEGBaseline8Bit, picture=CROP), CROP, LOSSY)
        assert_shows(dicom(CROP, tag, uid.JPEGLosslessSV1), CROP, 0 if tag == "RGB" else LOSSY)


@pytest.mark.parametrize("picture", [WHOLE, CROP], ids=["whole", "no surround"])
def test_rightly_tagged_colours_are_never_overruled(picture):
    grey = picture[..., [1, 1, 1]]
    for tinted in (picture, grey, picture // 5, picture * np.uint8([0, 1, 0]), picture * np.uint8([0, 1, 1])):
        tinted = np.ascontiguousarray(tinted)
        assert_shows(dicom(tinted), tinted)
        assert_shows(dicom(tinted, "YBR_FULL"), tinted, LOSSY)


def test_ybr_tagged_rgb_without_a_surround():
    darker = (CROP * 0.7).astype(np.uint8)
    for picture in (darker, np.ascontiguousarray(fundus()[200:400, 200:500])):
        assert_shows(dicom(ybr(picture)), picture, LOSSY)


def test_grey_streams():
    assert_shows(jpeg(deep(12, GREY), 12), GREY, 1)
    twos_complement = SIGNED.view(np.uint16) & 0xFFF
    for syntax, stream in (
        (uid.JPEG2000Lossless, j2k(SIGNED.clip(max=2047), 12)),
        (uid.JPEGLosslessSV1, jpeg(np.where(SIGNED > 2047, 2047, twos_complement), 12, lossless=True)),
    ):
        content = in_dicom(stream, "MONOCHROME2", syntax, 12, GREY, PixelRepresentation=1)
        assert_shows(content, GREY.clip(max=190), 0.01)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_files_are_turned_upright(orientation):
    image = Image.fromarray(WHOLE)
    image.getexif()[274] = orientation
    exif, expected = image.getexif().tobytes(), np.asarray(ImageOps.exif_transpose(image))
    png, stream, body = EXACT["PNG"], NEAR["12-bit JPEG"], b"eXIf" + exif[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    assert_shows(png[:33] + chunk + png[33:], expected)
    assert_shows(png[:-12] + chunk + png[-12:], expected)
    assert_shows(deep_tiff(12, extratags=[(274, 3, 1, orientation)]), expected)
    assert_shows(stream[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + stream[2:], expected, LOSSY)


def test_deep_alpha_is_laid_on_black_as_8_bit_alpha_is():
    rgba = np.dstack([WHOLE, np.broadcast_to(np.linspace(0, 255, 166).astype(np.uint8), GREY.shape)])
    expected = np.round(WHOLE * (rgba[..., 3:] / 255))
    for samples in (rgba, deep(16, rgba)):
        assert_shows(imagecodecs.png_encode(samples), expected)


def test_a_photograph_under_the_tomography_class_is_read_and_a_scan_is_not():
    tomography = {"SOPClassUID": uid.OphthalmicTomographyImageStorage}
    assert_shows(dicom(GREY.astype(np.uint16), "MONOCHROME2", bits=16, **tomography), GREY)
    for pixels, modality in ((GREY, "OPT"), (GREY, "OT"), (np.stack([GREY] * 2), "OP")):
        with pytest.raises(UnsupportedFormat, match="OCT"):
            open_file(dicom(pixels, "MONOCHROME2", Modality=modality, **tomography))


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ([(THUMBNAIL, REDUCED), (WHOLE, {}), (WHOLE, {})], "several frames"),
        ([(WHOLE[:150], {}), (WHOLE, {})], "several frames"),
        ([(THUMBNAIL, REDUCED | {"subifds": 2}), (WHOLE, {}), (WHOLE, {})], "several frames"),
        ([(THUMBNAIL, REDUCED | {"subifds": 1}), (deep(12, GREY), {"photometric": "cfa"})], "raw"),
    ],
)
def test_a_tiff_without_one_photograph_is_refused(pages, cause):
    with pytest.raises(UnsupportedFormat, match=cause):
        open_file(tiff(*pages))


def test_a_stream_cannot_claim_more_pixels_than_its_wrapper():
    size, huge = struct.pack(">BHH", 12, 160, 166), struct.pack(">BHH", 12, 60_000, 60_000)
    contents = [NEAR[name].replace(size, huge) for name in ("12-bit JPEG", "DICOM 12-bit JPEG", "12-bit JPEG in TIFF")]
    size, huge = struct.pack(">II", 166, 160), struct.pack(">II", 60_000, 60_000)
    contents += [EXACT[name].replace(size, huge) for name in ("JPEG 2000", "DICOM JPEG 2000", "JPEG 2000 in TIFF")]
    for content in contents:
        with pytest.raises(ImageTooLarge):
            open_file(content).decode()


@pytest.mark.parametrize("name", [name for name in EXACT | NEAR if "thumbnail" not in name and "pyramid" not in name])
def test_a_file_cut_short_is_never_a_picture(name):
    content = (EXACT | NEAR)[name]
    with pytest.raises(CorruptImage):
        open_file(content[: len(content) * 3 // 4]).decode()


def test_a_stream_cut_short_inside_a_whole_dicom_file_is_never_a_picture():
    stream = jpeg(WHOLE)
    with pytest.raises(CorruptImage):
        open_file(in_dicom(stream[: len(stream) // 2], "YBR_FULL_422", uid.JPEGBaseline8Bit)).decode()


@pytest.mark.parametrize("name", ["LZW TIFF", "LZW planes", "JPEG 2000 in TIFF", "12-bit JPEG in TIFF"])
@pytest.mark.parametrize("layout", [0, 3])
def test_a_tiff_with_an_unknown_layout_of_channels_is_never_a_picture(name, layout):
    damaged = bytearray((EXACT | NEAR)[name])
    damaged[tifffile.TiffFile(io.BytesIO(damaged)).pages.first.tags["PlanarConfiguration"].valueoffset] = layout
    with pytest.raises(CorruptImage):
        open_file(bytes(damaged)).decode()


@pytest.mark.parametrize("name", EXACT | NEAR)
@given(st.lists(st.tuples(st.integers(0, 1100), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_file_is_decoded_or_refused(name, flips):
    damaged = bytearray((EXACT | NEAR)[name])
    for place, value in flips:
        damaged[place] = value
    with contextlib.suppress(Refusal):
        pixels = open_file(bytes(damaged)).decode().pixels
        assert pixels.dtype == np.uint8
        assert pixels.shape[2] == 3
        assert min(pixels.shape[:2]) >= 64


def test_the_deep_colour_functions_take_any_deep_file():
    for content in (EXACT["PNG"], EXACT["LZW TIFF"], EXACT["JPEG 2000"]):
        image = Image.open(io.BytesIO(content))
        assert is_deep_colour(image, content)
        assert np.array_equal(decode_deep_colour(image, content), WHOLE)


def test_no_tag_reaches_a_log_or_a_warning_and_the_silence_ends(caplog):
    content = dicom(WHOLE, SpecificCharacterSet="ISO 2022 IR 100").replace(b"ISO 2022 IR 100", f"{PATIENT} ".encode())
    caplog.set_level(logging.DEBUG)
    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(4) as threads:
        warnings.simplefilter("always")
        before = list(warnings.filters), logging.getLogger("pydicom").level
        list(threads.map(assert_shows, [content] * 24, [WHOLE] * 24))
        assert not caught
        assert PATIENT not in caplog.text
        assert (warnings.filters, logging.getLogger("pydicom").level) == before
        sys.modules["pydicom"].dcmread(io.BytesIO(content))
        assert PATIENT in str(caught[0].message)
        assert PATIENT in caplog.text


def test_importing_the_decoders_changes_nothing_in_the_process():
    program = """
import logging, os, warnings, cv2, imagecodecs, pydicom, tifffile
from PIL import Image, ImageFile
def state():
    levels = [logging.getLogger(name).level for name in ("", "pydicom", "tifffile", "imagecodecs", "PIL")]
    pillow = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
    return levels, pillow, list(warnings.filters), cv2.utils.logging.getLogLevel(), dict(os.environ)
before = state()
import model_store.imaging.decoding, model_store.engines.allocator
assert state() == before
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
