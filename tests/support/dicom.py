"""DICOM files as cameras export them."""

import io
import tempfile
from pathlib import Path

import gdcm
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from tests.support.pictures import saved

PATIENT = "Secret^Patient"


def dicom(pixels, photometric="RGB", syntax=uid.ExplicitVRLittleEndian, bits=8, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.SOPInstanceUID, dataset.Modality, dataset.PatientName = "1.2.3.4", "OP", PATIENT
    if photometric.startswith("YBR") and syntax != uid.JPEGBaseline8Bit:
        pixels = np.asarray(Image.fromarray(pixels).convert("YCbCr"))
    stored = "YBR_FULL" if photometric == "YBR_FULL_422" else photometric
    dataset.set_pixel_data(np.ascontiguousarray(pixels), stored, bits, generate_instance_uid=False)
    dataset.PhotometricInterpretation = photometric
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEG2000Lossless):
        lossy = syntax == uid.JPEGBaseline8Bit
        stream = saved(pixels, "JPEG", quality=95) if lossy else saved(pixels, "JPEG2000", no_jp2=True)
        dataset.PixelData = encapsulate([stream])
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    elif syntax != uid.JPEGLosslessSV1:
        dataset.file_meta.TransferSyntaxUID = syntax
    for name, value in tags.items():
        setattr(dataset, name, value)
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return _lossless(file.getvalue()) if syntax == uid.JPEGLosslessSV1 else file.getvalue()


def _lossless(content):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "file.dcm")
        file.write_bytes(content)
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
        reader.SetFileName(str(file))
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(str(file))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
        return file.read_bytes()
