"""What an object takes over from its photograph: the identifiers, and the patient's and the study's tags.

highdicom wants a source that conforms, and cameras' files often don't. So it gets a mended copy of the tags.
"""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from pydicom import DataElement, Dataset, config, dcmread, uid
from pydicom.valuerep import DA, TM

from model_store.imaging.decoding import open_file
from model_store.imaging.decoding.dicom import EYES, is_dicom
from model_store.imaging.decoding.limits import damage_reported
from model_store.imaging.photograph import Eye
from retinaseg.errors import InvalidParameter, MissingDicomTag, NeedsDicom
from retinaseg.files.inputs import file_or_array, sha256
from retinaseg.result.result import Result

IDENTIFIERS = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
# Type 2: they must be there, but may be empty.
REQUIRED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "PatientOrientation"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
LOSSY = ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod")
GROUPS = {0x08, 0x10, 0x12, 0x32, 0x38}  # of these, highdicom takes what is the patient's or the study's
SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O", "OTHER": "O"}
UTF8 = "ISO_IR 192"


@dataclass(frozen=True, repr=False)
class Source:
    """`tags` pose as a secondary capture, since highdicom knows no private class and asks more of other classes.

    `patient_name` is kept apart, since highdicom refuses a name that a backslash has split into several values.
    """

    tags: Dataset
    sop_class: str
    patient_name: str | list[str]
    eye: Eye | None

    def referred_to_by(self, dataset: Dataset) -> Dataset:
        """Puts the photograph's true storage class and the patient's name into a finished object."""

        def mend(item: Dataset, element: DataElement) -> None:
            if element.keyword == "ReferencedSOPInstanceUID" and element.value == self.tags.SOPInstanceUID:
                item.ReferencedSOPClassUID = self.sop_class

        dataset.walk(mend)
        dataset.PatientName = self.patient_name
        return dataset


def _valid(element: DataElement) -> Any:
    """Names, numbers and other text stay as they are, since an archive matches by them. A bad date is left empty."""
    if element.VR == "SQ":
        return [_copy(item, list(item.keys())) for item in element.value]
    if element.VR == "PN":  # as text, or pydicom would keep the bytes of the old character set
        return [str(name) for name in element.value] if element.VM > 1 else str(element.value or "")
    try:
        if element.VR in ("DA", "TM"):
            if element.VM != 1:  # a backslash makes several values
                return None
            text = re.sub(r"[-./]" if element.VR == "DA" else ":", "", str(element.value).strip())
            parse = DA if element.VR == "DA" else TM
            parse(text)  # raises for a date or a time that does not exist
            return DataElement(element.tag, element.VR, text, validation_mode=config.RAISE).value
        if element.VR in ("DT", "AS", "CS", "DS", "IS"):
            return DataElement(element.tag, element.VR, element.value, validation_mode=config.RAISE).value
    except (ValueError, TypeError, OverflowError):
        return None
    return element.value


def _copy(dataset: Dataset, tags: list[Any]) -> Dataset:
    copy = Dataset()
    for tag in tags:
        with suppress(Exception):  # pydicom parses a value only now, and raises anything on a damaged one
            element = dataset[tag]
            if not element.is_private and element.keyword != "SpecificCharacterSet":
                copy.add_new(element.tag, element.VR, _valid(element))
    return copy


def read_source(content: bytes | np.ndarray) -> Source:
    """Refuses a file that can't be referred to. It decodes no pixel."""
    if not isinstance(content, bytes) or not is_dicom(content):
        raise NeedsDicom(
            "DICOM output refers to its photograph, which must be a DICOM file. Send one, or ask for JSON."
        )
    file = open_file(content)
    with damage_reported("DICOM"):
        given = dcmread(io.BytesIO(content), stop_before_pixels=True, force=True)
        wanted = [tag for tag in given.keys() if tag.group in GROUPS]  # noqa: SIM118 (iterating parses every value)
        tags = _copy(given, [*wanted, *IDENTIFIERS, *REQUIRED, *LOSSY])
        missing = [name for name in IDENTIFIERS if not (isinstance(tags.get(name), str) and tags.get(name))]
        if missing:
            raise MissingDicomTag(
                f"The DICOM file has no {' and no '.join(missing)}, so a result can't refer to it. Export it again "
                "with its identifiers, or ask for JSON."
            )
        for name in REQUIRED:
            setattr(tags, name, tags.get(name))
        tags.PatientSex = SEXES.get(str(given.get("PatientSex")).upper())
        if tags.get("LossyImageCompression") not in ("00", "01"):
            lossy = given.file_meta.get("TransferSyntaxUID") in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
            tags.LossyImageCompression = "01" if lossy else "00"
        sop_class = tags.SOPClassUID
        tags.SOPClassUID = uid.SecondaryCaptureImageStorage
        tags.SpecificCharacterSet = UTF8
        tags.Rows = file.height
        tags.Columns = file.width
        patient_name = _valid(tags["PatientName"])
        tags.PatientName = ""
        eye = EYES.get(str(given.get("ImageLaterality") or given.get("Laterality")))
        return Source(tags, sop_class, patient_name, eye)


def source_of(result: Result, photograph: str | PathLike[str] | bytes) -> Source:
    """Refuses any file but the analysed one, which would put the result into another patient's record."""
    content = file_or_array(photograph)
    source = read_source(content)
    if not result.provenance or result.provenance.input_sha256 != sha256(content):
        raise InvalidParameter("The result is not of this file. Give the very file that was analysed.")
    return source
