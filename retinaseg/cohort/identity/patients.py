"""Takes a photograph's subject and visit from its DICOM tags, where no manifest gives them.

The subject is a pseudonym: a hash of the patient's ID under a random key of the result folder's own. So the table can
be shared without the IDs, and nobody who lacks the journal can test a guess at an ID.
"""

import hmac
import io
import re
import secrets
from dataclasses import replace
from datetime import date

import pydicom

from model_store.errors import Refusal
from model_store.imaging.decoding import open_file
from model_store.imaging.decoding.dicom import is_dicom
from model_store.imaging.decoding.limits import damage_reported
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import DicomPatient, is_known

DATE_TAGS = ("StudyDate", "AcquisitionDateTime", "AcquisitionDate", "SeriesDate", "ContentDate")
PLACEHOLDER = re.compile(r"anon[a-z]*|de-?identified|removed|no ?id|[0x*]+", re.IGNORECASE)  # given to every patient


def pseudonym_key(journal: Journal) -> bytes:
    if not journal.setting("pseudonym_key"):
        journal.put_setting("pseudonym_key", secrets.token_hex(32))
    return bytes.fromhex(journal.setting("pseudonym_key"))


def _date(tags: pydicom.Dataset) -> str:
    for tag in DATE_TAGS:
        digits = re.sub(r"[-.]", "", str(tags.get(tag) or ""))[:8]  # older files write 2024.01.31
        try:
            return date.fromisoformat(digits).isoformat()
        except ValueError:
            continue
    return ""


def read_patient(content: bytes, key: bytes, keep_id: bool) -> DicomPatient | None:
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
    if not is_known(patient_id) or PLACEHOLDER.fullmatch(patient_id):
        return None
    full_id = f"{patient_id} ({issuer})" if issuer else patient_id  # two hospitals may use the same numbers
    pseudonym = "patient-" + hmac.digest(key, full_id.encode(errors="backslashreplace"), "sha256").hex()[:12]
    return DicomPatient(pseudonym, visit, full_id if keep_id else None)


def share_patient_ids(journal: Journal, keep_ids: bool) -> None:
    """Gives all of a patient's rows the same subject, including the rows outside the run: the ID, or the pseudonym."""
    patients = [(name, place.patient) for name, place in journal.places() if place.patient]
    ids = {patient.pseudonym: patient.patient_id for _, patient in patients if patient.patient_id and keep_ids}
    with journal.transaction():
        for name, patient in patients:
            if patient.patient_id != ids.get(patient.pseudonym):
                journal.update_place(name, patient=replace(patient, patient_id=ids.get(patient.pseudonym)))
