"""JPEG, JPEG-LS and JPEG 2000 streams of any depth, whether alone or inside a DICOM or TIFF file.

The header is read here, since a codec allocates whatever size a stream claims, and tells nothing of depth or colours.
"""

import re
import struct
from dataclasses import dataclass

import imagecodecs
import numpy as np

from model_store.errors import UnsupportedFormat
from model_store.imaging.decoding.limits import check_size

JPEG = b"\xff\xd8\xff"
CODESTREAM = b"\xff\x4f\xff\x51"
JP2 = b"\0\0\0\x0cjP  "
EOI = b"\xff\xd9"
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # one that has a length
# The markers' numbers, under their names in the standards.
APP0 = 0xE0
APP1 = 0xE1
APP14 = 0xEE
SOF_LS = 0xF7
SOS = 0xDA
COD = 0x52
SOT = 0x90
FRAMES = {*range(0xC0, 0xD0), SOF_LS} - {0xC4, 0xC8, 0xCC}
LOSSLESS = {0xC3, 0xCB, SOF_LS}
MAX_SEGMENTS = 4096
MAX_CHANNELS = 4


@dataclass(frozen=True, eq=False)
class Stream:
    """`ybr` tells whether `samples()` are YCbCr, and is None where the stream doesn't say."""

    content: bytes
    width: int
    height: int
    channels: int
    bits: int
    ybr: bool | None
    frame: int | None = None  # the JPEG frame's marker, which names the coding process
    scan: int = 0  # where a JPEG's coded samples begin
    exif: bytes = b""

    def samples(self, tables: bytes | None = None) -> np.ndarray:
        """Decodes the samples without converting their colours, except by JPEG 2000's own transforms."""
        if self.frame is None:
            return imagecodecs.jpeg2k_decode(self.content)
        if self.content.find(EOI, self.scan) < 0:
            raise EOFError  # libjpeg would fill the rest with grey, and CharLS would read past the end for a minute
        if self.frame == SOF_LS:
            return imagecodecs.jpegls_decode(self.content)
        colours = "RGB" if self.channels == 3 else None
        return imagecodecs.jpeg8_decode(self.content, tables=tables, colorspace=colours, outcolorspace=colours)


def read_stream(content: bytes) -> Stream:
    """Reads the header, and refuses what is past the limits."""
    stream = _jpeg(content) if content.startswith(JPEG) else _jpeg_2000(content)
    check_size(stream.width, stream.height)
    check_channels(stream.channels)
    return stream


def check_channels(channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise UnsupportedFormat(f"The picture has {channels} channels. Send it as RGB or grey.")


def _segments(content: bytes, offset: int, last: int) -> tuple[list[tuple[int, bytes]], int]:
    """Each marker and its content up to the marker `last`, and where that is."""
    segments: list[tuple[int, bytes]] = []
    while len(segments) < MAX_SEGMENTS:
        found = MARKER.search(content, offset)
        if not found:
            break
        marker = found[0][1]
        if marker == last:
            return segments, found.start()
        length = int.from_bytes(content[found.end() : found.end() + 2])  # it counts its own two bytes
        offset = found.end() + length
        segments.append((marker, content[found.end() + 2 : offset]))
    raise EOFError


def _jpeg(content: bytes) -> Stream:
    segments, scan = _segments(content, 2, SOS)
    ((frame, header),) = [(marker, body) for marker, body in segments if marker in FRAMES]
    bits, height, width, channels = struct.unpack_from(">BHHB", header)

    def application(number: int, name: bytes) -> bytes:
        return next((body for marker, body in segments if marker == number and body.startswith(name)), b"")

    channel_names = header[6::3]
    is_subsampled = len(set(header[7::3])) > 1
    adobe_transform = application(APP14, b"Adobe")[11:12]
    ybr = None
    if channel_names.upper() == b"RGB":
        ybr = False
    elif adobe_transform:
        ybr = adobe_transform != b"\0"
    elif frame not in LOSSLESS and (application(APP0, b"JFIF") or is_subsampled):
        ybr = True  # only chroma is ever subsampled
    return Stream(content, width, height, channels, bits, ybr, frame, scan, application(APP1, b"Exif"))


def _jpeg_2000(content: bytes) -> Stream:
    start = _codestream_box(content) if content.startswith(JP2) else 0
    if not content.startswith(CODESTREAM, start):
        raise ValueError
    segments, _ = _segments(content, start + 2, SOT)
    (_, size), *others = segments
    right, bottom, left, top, channels, depth = struct.unpack_from(">2x4I16xHB", size)
    transformed = any(marker == COD and body[4] for marker, body in others)
    subsampled = len(set(size[37::3])) > 1  # the codec takes that for YCbCr, and converts it
    ybr = False if transformed or subsampled else None
    return Stream(content, right - left, bottom - top, channels, (depth & 0x7F) + 1, ybr)


def _codestream_box(content: bytes) -> int:
    """Where the codestream starts in a JP2 file."""
    offset = 0
    for _ in range(MAX_SEGMENTS):
        length, kind, long_length = struct.unpack_from(">I4sQ", content, offset)
        if kind == b"jp2c":
            return offset + (16 if length == 1 else 8)
        offset += long_length if length == 1 else length
    raise EOFError
