"""Files a Segmentation and a report beside each fundus photograph of a study. For research only.

python segment_study.py DICOMWEB_URL STUDY_INSTANCE_UID
"""

import io
import sys

from dicomweb_client import DICOMwebClient
from pydicom import Dataset

import retinaseg

PHOTOGRAPHS = {"OP", "XC", "OT", "SC"}  # modalities; the last two are those of secondary captures


def segment_study(archive: DICOMwebClient, study: str) -> None:
    for found in map(Dataset.from_json, archive.search_for_instances(study, fields=["Modality"], get_remaining=True)):
        if found.get("Modality") not in PHOTOGRAPHS:
            continue
        archive.retrieve_instance(study, found.SeriesInstanceUID, found.SOPInstanceUID).save_as(file := io.BytesIO())
        try:
            result = retinaseg.analyse(photograph := file.getvalue())
            objects = [retinaseg.dicom.segmentation(result, photograph), retinaseg.dicom.report(result, photograph)]
        except retinaseg.Refusal as refusal:
            print(found.SOPInstanceUID, "skipped:", refusal.detail)
            continue
        if archive.store_instances(objects, study).get("FailedSOPSequence"):
            sys.exit(f"The archive refused the results of {found.SOPInstanceUID}.")
        print(found.SOPInstanceUID, "stored:", result)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    retinaseg.dicom.require_extra()
    segment_study(DICOMwebClient(sys.argv[1]), sys.argv[2])
