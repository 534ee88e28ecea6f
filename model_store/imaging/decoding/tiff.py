"""TIFF files. The photograph is the largest picture in one, wherever it lies among the thumbnails."""

import io
import struct
from itertools import islice

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, SAMPLEFORMAT, TiffPage

from model_store.errors import UnsupportedFormat
from model_store.imaging.decoding.depth import consume_to_rgb8, image_to_rgb8, inverted
from model_store.imaging.decoding.limits import SEVERAL_FRAMES, check_size
from model_store.imaging.decoding.orientation import upright
from model_store.imaging.decoding.streams import check_channels, read_stream

SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
MAX_PAGES = 64
THUMBNAIL_SIDE = 512
PLAIN_COLOURS = {PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB}
STREAMS = {COMPRESSION.JPEG, COMPRESSION.JPEG2000}
COMMON_CODECS = {COMPRESSION[name] for name in ("NONE", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS")}
BYTE_CODECS = COMMON_CODECS | {COMPRESSION.LZMA, COMPRESSION.ZSTD}
UNREAD = "The TIFF file's colours or compression are not read here. Save it as RGB, uncompressed or with LZW or ZIP."


class Tiff:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._file = tifffile.TiffFile(io.BytesIO(content))
        page = _photograph(_pages(self._file))
        self._page = page
        self.width = int(page.imagewidth)
        self.height = int(page.imagelength)
        check_size(self.width, self.height, page.imagedepth > 1)
        check_size(page.tilewidth, page.tilelength * page.tiledepth)
        if page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
            raise UnsupportedFormat("The file is a camera's raw picture. Export it as TIFF, PNG or JPEG.")
        if page.sampleformat == SAMPLEFORMAT.IEEEFP and page.samplesperpixel >= 3:
            raise UnsupportedFormat("The TIFF file holds floating-point colour. Save it with 8 or 16 bits.")
        # A photograph under its thumbnail shares the thumbnail's orientation.
        inherited = self._file.pages.first.tags.valueof(ExifTags.Base.Orientation, 1) if page.is_subifd else 1
        self._orientation = page.tags.valueof(ExifTags.Base.Orientation, inherited)
        if self._orientation in (5, 6, 7, 8):
            self.width, self.height = self.height, self.width

    def pixels(self) -> np.ndarray:
        page = self._page
        plain = page.photometric in PLAIN_COLOURS or page.compression == COMPRESSION.JPEG
        if plain and (np.max(page.bitspersample) > 8 or page.compression == COMPRESSION.JPEG2000):
            return upright(self._deep_pixels(), self._orientation)
        if self._is_ordinary():  # libtiff, as in Pillow, without the copies that double its time
            self._check_segments()
            pixels = np.zeros((page.imagelength, page.imagewidth, 3), np.uint8)
            return upright(imagecodecs.tiff_decode(self._content, 0, out=pixels), self._orientation)
        try:
            image = Image.open(io.BytesIO(self._with_page_first()), formats=["TIFF"])
        except UnidentifiedImageError:
            raise UnsupportedFormat(UNREAD) from None
        check_size(*image.size)
        ImageOps.exif_transpose(image, in_place=True)
        return upright(image_to_rgb8(image), 1 if ExifTags.Base.Orientation in page.tags else self._orientation)

    def _is_ordinary(self) -> bool:
        """Whether it is 8-bit RGB in strips, on the first page."""
        page = self._page
        layout = page.photometric, page.samplesperpixel, page.bitspersample, page.sampleformat, page.planarconfig
        is_rgb = layout == (PHOTOMETRIC.RGB, 3, 8, SAMPLEFORMAT.UINT, PLANARCONFIG.CONTIG)
        return is_rgb and page.compression in COMMON_CODECS and not page.is_tiled and page is self._file.pages.first

    def _with_page_first(self) -> bytes:
        """The file, changed so that the photograph is its first page. Pillow can't find it otherwise."""
        if self._page is self._file.pages.first:
            return self._content
        pointer = struct.pack(self._file.tiff.offsetformat, self._page.offset)
        return b"".join((self._content[: len(pointer)], pointer, memoryview(self._content)[2 * len(pointer) :]))

    def _deep_pixels(self) -> np.ndarray:
        page = self._page
        if page.compression not in BYTE_CODECS | STREAMS:
            raise UnsupportedFormat(UNREAD)
        check_channels(page.samplesperpixel)
        self._check_segments()
        samples = page.asarray(maxworkers=1)
        if page.planarconfig == PLANARCONFIG.SEPARATE and samples.ndim == 3:
            samples = np.moveaxis(samples, 0, -1)
        if samples.shape[:2] != (page.imagelength, page.imagewidth):  # a damaged tag can turn the channels into rows
            raise ValueError("the samples don't have the picture's size")
        white = 2**page.bitspersample - 1 if page.bitspersample <= 16 and samples.dtype.kind == "u" else None
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            samples = inverted(samples if samples.ndim == 2 else samples[..., 0], white)
        return consume_to_rgb8(
            samples, white, alpha=EXTRASAMPLE.UNASSALPHA in page.extrasamples or not page.extrasamples
        )

    def _check_segments(self) -> None:
        """Raises an error if a strip or tile is missing or damaged.

        tifffile would leave a missing one black, and hand a damaged JPEG one to a second codec that can crash.
        """
        page = self._page
        if min(len(page.dataoffsets), len(page.databytecounts)) < np.prod(page.chunked):
            raise EOFError
        for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False):
            if offset + count > len(self._content):
                raise EOFError
            if count and page.compression in STREAMS:
                stream = read_stream(self._content[offset : offset + count])
                if page.compression == COMPRESSION.JPEG:
                    stream.samples(page.jpegtables)


def _pages(file: tifffile.TiffFile) -> list[TiffPage]:
    """Every picture in the file, including those in sub-directories, but no transparency mask."""
    pages = [page.aspage() for page in islice(file.pages, MAX_PAGES + 1)]
    for page in pages:  # the list grows as we go, so sub-directories are searched too
        if len(pages) > MAX_PAGES:
            raise UnsupportedFormat(SEVERAL_FRAMES)
        pages += [below.aspage() for below in islice(page.pages or (), MAX_PAGES)]
    return [page for page in pages if not page.is_mask]


def _photograph(pages: list[TiffPage]) -> TiffPage:
    """The largest page. The file is refused unless every other page is a preview.

    A page is a preview if it is marked as one, has a thumbnail's size, or is smaller and follows the largest page.
    """

    def area(page: TiffPage) -> int:
        return page.imagewidth * page.imagelength

    largest = max(pages, key=lambda page: (area(page), not page.is_reduced))
    for place, page in enumerate(pages):
        small = max(page.imagewidth, page.imagelength) <= THUMBNAIL_SIDE and 4 * area(page) <= area(largest)
        follows_largest = place > pages.index(largest) and area(page) < area(largest)
        preview = page.is_reduced or small or follows_largest
        if page is not largest and not preview:
            raise UnsupportedFormat(SEVERAL_FRAMES)
    return largest
