"""DICOM ophthalmic photography and secondary capture. Of the tags, only laterality and pixel spacing are kept."""

import io
import math

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, pixel_array

from model_store.errors import ResultWarning, UnsupportedFormat
from model_store.imaging.decoding.colour import from_ybr, is_ybr
from model_store.imaging.decoding.depth import consume_to_rgb8, inverted, unsigned
from model_store.imaging.decoding.limits import check_size, damage_reported
from model_store.imaging.decoding.streams import check_channels, read_stream
from model_store.imaging.photograph import Eye, Photograph

OCT_CLASSES = {
    uid.OphthalmicTomographyImageStorage,
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage,
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage,
}
EYES: dict[str, Eye] = {"R": "right", "L": "left"}
PHOTOGRAPHY = "OP", "XC"
STREAMS = {*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes}
UNDEFINED_LENGTH = 0xFFFFFFFF
SEQUENCE_DELIMITER = b"\xfe\xff\xdd\xe0\0\0\0\0"
BY_PYDICOM = {uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.RLELossless}


def is_dicom(content: bytes) -> bool:
    """By its marker or, as older exports have none, by a first tag of group 2 or 8."""
    return content[128:132] == b"DICM" or content.startswith(
        (b"\2\0\0\0", b"\x08\0\0\0", b"\x08\0\5\0", b"\x08\0\x08\0")
    )


class DicomFile:
    def __init__(self, content: bytes) -> None:
        self._content = content
        with damage_reported("DICOM"):
            self._syntax = _transfer_syntax(content)
            if self._syntax not in STREAMS | BY_PYDICOM:  # deflated files too: they inflate without bound
                raise UnsupportedFormat(
                    "The DICOM file's transfer syntax is not read here. Export it uncompressed, or as JPEG baseline, "
                    "JPEG lossless or JPEG 2000."
                )
            tags = pydicom.dcmread(io.BytesIO(content), stop_before_pixels=True, force=True)
            has_no_picture = _ends_with_last_tag(content, tags)  # a picture would follow the tags
            several_frames = int(tags.get("NumberOfFrames") or 1) > 1
            # Converters file the fundus picture that comes with a scan under the scan's class.
            is_photograph = tags.get("Modality") in PHOTOGRAPHY and not several_frames
            if tags.get("Modality") == "OPT" or (tags.get("SOPClassUID") in OCT_CLASSES and not is_photograph):
                raise UnsupportedFormat("The DICOM file is an OCT scan. Send a fundus photograph.")
            if tags.get("Modality") in ("DOC", "SR", "KO", "PR"):
                raise UnsupportedFormat("The DICOM file is a report, and holds no picture. Send a fundus photograph.")
            if has_no_picture:
                raise UnsupportedFormat("The DICOM file holds no picture, only tags. Send a fundus photograph.")
            self.width = int(tags.Columns)
            self.height = int(tags.Rows)
            check_size(self.width, self.height, several_frames)
            check_channels(int(tags.get("SamplesPerPixel") or 1))

    def decode(self) -> Photograph:
        with damage_reported("DICOM"):
            dataset = pydicom.dcmread(io.BytesIO(self._content), force=True)
            dataset.file_meta.TransferSyntaxUID = self._syntax
            pixels = self._pixels(dataset)
            assert pixels.shape == (self.height, self.width, 3)
            laterality = dataset.get("ImageLaterality") or dataset.get("Laterality")
            return Photograph(pixels, EYES.get(str(laterality)), *_pixel_size(dataset))

    def _pixels(self, dataset: pydicom.Dataset) -> np.ndarray:
        photometric = dataset.PhotometricInterpretation
        bits = int(dataset.BitsStored)
        ybr = photometric.startswith(("YBR_FULL", "YBR_PARTIAL"))
        if self._syntax in STREAMS:
            stream = read_stream(get_frame(dataset.PixelData, 0, number_of_frames=1))
            assert (stream.width, stream.height) == (self.width, self.height)
            bits = min(bits, stream.bits)
            ybr = ybr if stream.ybr is None else stream.ybr
            samples = _signed_as_tagged(stream.samples(), dataset, bits)
        else:
            plugin = "pydicom" if self._syntax == uid.RLELossless else ""
            samples = pixel_array(dataset, index=0, raw=True, decoding_plugin=plugin)
        if photometric == "PALETTE COLOR":
            return consume_to_rgb8(apply_color_lut(samples, dataset), alpha=False)
        samples = unsigned(samples)
        if samples.shape[2:] == (3,) and is_ybr(samples, bits, ybr):
            return from_ybr(samples, bits)
        white = 2**bits - 1 if bits <= 16 else None
        return consume_to_rgb8(inverted(samples, white) if photometric == "MONOCHROME1" else samples, white)


def _ends_with_last_tag(content: bytes, tags: pydicom.Dataset) -> bool:
    """Whether the file ends exactly where the last of these tags ends. One that is cut short ends inside a tag."""
    if not tags:
        return False
    last = tags.get_item(max(tags.keys()), keep_deferred=True)
    if isinstance(last, RawDataElement) and last.length != UNDEFINED_LENGTH:
        return last.value_tell + last.length == len(content)
    # Compressed pixels end with the same delimiter as a sequence does.
    return "Rows" not in tags and content.endswith(SEQUENCE_DELIMITER)


def _signed_as_tagged(samples: np.ndarray, dataset: pydicom.Dataset, bits: int) -> np.ndarray:
    """Reads the samples as signed or unsigned, as the DICOM tag says. Writers get a stream's own flag wrong."""
    kind = "i" if dataset.get("PixelRepresentation") else "u"
    if samples.dtype.kind == kind:
        return samples
    unused = 8 * samples.itemsize - bits
    return (samples << unused).view(f"{kind}{samples.itemsize}") >> unused


def _transfer_syntax(content: bytes) -> uid.UID:
    """From the file's meta information or, if it has none, from how its first element is written."""
    file = io.BytesIO(content)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    if "TransferSyntaxUID" in meta:
        return uid.UID(meta.TransferSyntaxUID)
    names_its_vr = file.read(6)[4:].isalpha()  # an explicit VR is two letters after the four bytes of the tag
    return uid.ExplicitVRLittleEndian if names_its_vr else uid.ImplicitVRLittleEndian


def _pixel_size(dataset: pydicom.Dataset) -> tuple[float | None, tuple[ResultWarning, ...]]:
    """The pixel's size in micrometres, if the file gives a usable one, and any warning about it."""
    try:
        rows, columns = (1000 * float(millimetres) for millimetres in dataset.get("PixelSpacing") or ())
    except (TypeError, ValueError):
        return None, ()
    if not 0 < rows < math.inf:
        return None, ()
    if not math.isclose(rows, columns, rel_tol=1e-3):
        message = "The DICOM pixel spacing differs between rows and columns, so it gives no lengths in micrometres."
        return None, (ResultWarning("unequal_pixel_spacing", message),)
    return rows, ()
