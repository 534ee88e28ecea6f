"""DICOM ophthalmic photography and secondary capture. Of the tags, only laterality and pixel spacing are kept."""

import io
import logging
import math
import subprocess
import sys
import warnings

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, pixel_array

from model_store.decoding.depth import inverted, to_rgb8
from model_store.decoding.limits import check_size, damage_reported
from model_store.errors import UnsupportedFormat
from model_store.photograph import Eye, Notice, Photograph

OCT_CLASSES = {
    uid.OphthalmicTomographyImageStorage,
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage,
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage,
}
EYES: dict[str, Eye] = {"R": "right", "L": "left"}
BY_PILLOW = {uid.JPEGBaseline8Bit, uid.JPEG2000, uid.JPEG2000Lossless}
BY_GDCM = {uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEGLSNearLossless}
BY_PYDICOM = {uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.RLELossless}
GDCM_SECONDS = 30
GDCM_PROGRAM = """
import io, sys, numpy, pydicom
dataset = pydicom.dcmread(io.BytesIO(sys.stdin.buffer.read()), force=True)
saved = io.BytesIO()
numpy.save(saved, pydicom.pixels.pixel_array(dataset, index=0, decoding_plugin="gdcm"))
sys.stdout.buffer.write(saved.getbuffer())
"""

# pydicom quotes the values that it dislikes, and those may be a patient's.
warnings.filterwarnings("ignore", module=r"pydicom\.")
logging.getLogger("pydicom").setLevel(logging.CRITICAL + 1)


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
            if self._syntax not in BY_PILLOW | BY_GDCM | BY_PYDICOM:  # deflated files too: they inflate without bound
                raise UnsupportedFormat(
                    "The DICOM file's transfer syntax is not read here. Export it uncompressed, or as JPEG baseline, "
                    "JPEG lossless or JPEG 2000."
                )
            tags = pydicom.dcmread(io.BytesIO(content), stop_before_pixels=True, force=True)
            if tags.get("SOPClassUID") in OCT_CLASSES or tags.get("Modality") == "OPT":
                raise UnsupportedFormat("The DICOM file is an OCT scan. Send a fundus photograph.")
            if tags.get("Modality") in ("DOC", "SR", "KO", "PR"):
                raise UnsupportedFormat("The DICOM file is a report, and holds no picture. Send a fundus photograph.")
            self.width, self.height = int(tags.Columns), int(tags.Rows)
            check_size(self.width, self.height, int(tags.get("NumberOfFrames") or 1) > 1)

    def decode(self) -> Photograph:
        with damage_reported("DICOM"):
            dataset = pydicom.dcmread(io.BytesIO(self._content), force=True)
            dataset.file_meta.TransferSyntaxUID = self._syntax
            samples = self._samples(dataset)
            if dataset.PhotometricInterpretation == "PALETTE COLOR":
                samples = apply_color_lut(samples, dataset)[..., :3]
            if samples.dtype.kind == "i":
                samples = samples.astype(np.int32) - min(0, int(samples.min()))
            if dataset.PhotometricInterpretation == "MONOCHROME1":
                samples = inverted(samples)
            pixels = to_rgb8(samples)
            assert pixels.shape == (self.height, self.width, 3)
            laterality = dataset.get("ImageLaterality") or dataset.get("Laterality")
            return Photograph(pixels, EYES.get(str(laterality)), *_pixel_size(dataset))

    def _samples(self, dataset: pydicom.Dataset) -> np.ndarray:
        """Colour comes back as RGB, whatever the tag says."""
        if self._syntax in BY_GDCM:  # in a process of its own, because GDCM aborts on some damaged streams
            command = [sys.executable, "-P", "-c", GDCM_PROGRAM]
            done = subprocess.run(command, input=self._content, capture_output=True, timeout=GDCM_SECONDS, check=True)
            return np.load(io.BytesIO(done.stdout))
        if self._syntax in BY_PILLOW:  # the stream has a size of its own, which the tags may understate
            stream = io.BytesIO(get_frame(dataset.PixelData, 0, number_of_frames=1))
            check_size(*Image.open(stream, formats=("JPEG", "JPEG2000")).size)
            return pixel_array(dataset, index=0, decoding_plugin="pillow")
        return pixel_array(dataset, index=0, decoding_plugin="pydicom" if self._syntax == uid.RLELossless else "")


def _transfer_syntax(content: bytes) -> uid.UID:
    file = io.BytesIO(content)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    if "TransferSyntaxUID" in meta:
        return uid.UID(meta.TransferSyntaxUID)
    return uid.ExplicitVRLittleEndian if file.read(6)[4:].isalpha() else uid.ImplicitVRLittleEndian


def _pixel_size(dataset: pydicom.Dataset) -> tuple[float | None, tuple[Notice, ...]]:
    try:
        rows, columns = (1000 * float(millimetres) for millimetres in dataset.get("PixelSpacing") or ())
    except (TypeError, ValueError):
        return None, ()
    if not 0 < rows < math.inf:
        return None, ()
    if not math.isclose(rows, columns, rel_tol=1e-3):
        message = "The DICOM pixel spacing differs between rows and columns, so it gives no lengths in micrometres."
        return None, (Notice("unequal_pixel_spacing", message),)
    return rows, ()
