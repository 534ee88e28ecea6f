"""DICOM files as cameras export them."""

import io

import imagecodecs
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from tests.support.pictures import saved

PATIENT = "Secret^Patient"
ENCODERS = {
    uid.JPEGBaseline8Bit: lambda pixels: saved(pixels, "JPEG", quality=95),
    uid.JPEG2000Lossless: lambda pixels: saved(pixels, "JPEG2000", no_jp2=True),
    uid.JPEGLosslessSV1: lambda pixels: _lossless(pixels),
}


def unmarked(stream):
    """A JPEG stream without its first segment, JFIF's or Adobe's, which names the colours."""
    return stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]


def _lossless(pixels):
    """With its components numbered, not named R, G and B, so that only the tag tells the colours."""
    stream = unmarked(imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1))
    return stream.replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3", 1).replace(b"\3R\0G\0B", b"\3\1\0\2\0\3", 1)


def ybr(pixels):
    return np.asarray(Image.fromarray(pixels).convert("YCbCr"))


def dicom(pixels, photometric="RGB", syntax=uid.ExplicitVRLittleEndian, bits=8, stream=None, **tags):
    """A `stream` takes the place of the pixels, which then give only the size."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.SOPInstanceUID, dataset.Modality, dataset.PatientName = "1.2.3.4", "OP", PATIENT
    if photometric.startswith("YBR") and syntax != uid.JPEGBaseline8Bit and not stream:
        pixels = ybr(pixels)
    stored = "RGB" if pixels.shape[-1] == 3 else photometric
    dataset.set_pixel_data(np.ascontiguousarray(pixels), stored, bits, generate_instance_uid=False)
    dataset.PhotometricInterpretation = photometric
    if stream or syntax in ENCODERS:
        dataset.PixelData = encapsulate([stream or ENCODERS[syntax](pixels)])
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    else:
        dataset.file_meta.TransferSyntaxUID = syntax
    for name, value in tags.items():
        setattr(dataset, name, value)
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
