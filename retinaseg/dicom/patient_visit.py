"""Whose photograph a DICOM file holds, and from which day."""

import io
import re
from datetime import date
from typing import NamedTuple

import pydicom

from model_store.errors import Refusal
from model_store.imaging.decoding import open_file
from model_store.imaging.decoding.dicom import is_dicom
from model_store.imaging.decoding.limits import damage_reported
from retinaseg.files.entry import UNKNOWN

DATE_TAGS = ("StudyDate", "AcquisitionDateTime", "AcquisitionDate", "SeriesDate", "ContentDate")
PLACEHOLDER = re.compile(r"anon[a-z]*|de-?identified|removed|no ?id|[0x*]+", re.IGNORECASE)  # given to every patient


class PatientVisit(NamedTuple):
    patient_id: str  # with its issuer, if the file names one
    visit: str  # a date, or empty


def _date(tags: pydicom.Dataset) -> str:
    for tag in DATE_TAGS:
        digits = re.sub(r"[-.]", "", str(tags.get(tag) or ""))[:8]  # older files write 2024.01.31
        try:
            return date.fromisoformat(digits).isoformat()
        except ValueError:
            continue
    return ""


def read_patient_visit(content: bytes) -> PatientVisit | None:
    """None for a file that is not DICOM, that is damaged, or whose patient has no real ID."""
    if not is_dicom(content):
        return None
    try:
        open_file(content)  # it refuses deflated files, which pydicom would inflate without a limit
        with damage_reported("DICOM"):
            tags = pydicom.dcmread(io.BytesIO(content), stop_before_pixels=True, force=True)
            patient_id = str(tags.get("PatientID") or "").strip()
            issuer = str(tags.get("IssuerOfPatientID") or "").strip()
            visit = _date(tags)
    except Refusal:
        return None
    if patient_id.lower() in UNKNOWN or PLACEHOLDER.fullmatch(patient_id):
        return None
    full_id = f"{patient_id} ({issuer})" if issuer else patient_id  # two hospitals may use the same numbers
    return PatientVisit(full_id, visit)
