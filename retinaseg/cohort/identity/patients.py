"""Takes a photograph's subject and visit from its DICOM tags, where no manifest gives them.

The subject is a pseudonym: a hash of the patient's ID under a random key of the result folder's own. So the table can
be shared without the IDs, and nobody who lacks the journal can test a guess at an ID.
"""

import hmac
import secrets
from dataclasses import replace

from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import DicomPatient
from retinaseg.dicom.patient_visit import read_patient_visit


def pseudonym_key(journal: Journal) -> bytes:
    if not journal.setting("pseudonym_key"):
        journal.put_setting("pseudonym_key", secrets.token_hex(32))
    return bytes.fromhex(journal.setting("pseudonym_key"))


def read_patient(content: bytes, key: bytes, keep_id: bool) -> DicomPatient | None:
    found = read_patient_visit(content)
    if found is None:
        return None
    digest = hmac.digest(key, found.patient_id.encode(errors="backslashreplace"), "sha256")
    return DicomPatient(f"patient-{digest.hex()[:12]}", found.visit, found.patient_id if keep_id else None)


def share_patient_ids(journal: Journal, keep_ids: bool) -> None:
    """Gives all of a patient's rows the same subject, including the rows outside the run: the ID, or the pseudonym."""
    patients = [(name, place.patient) for name, place in journal.places() if place.patient]
    ids = {patient.pseudonym: patient.patient_id for _, patient in patients if patient.patient_id and keep_ids}
    with journal.transaction():
        for name, patient in patients:
            if patient.patient_id != ids.get(patient.pseudonym):
                journal.update_place(name, patient=replace(patient, patient_id=ids.get(patient.pseudonym)))
