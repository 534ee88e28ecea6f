"""A result as DICOM objects, which an archive files beside the photograph.

    result = retinaseg.analyse("eye.dcm")
    retinaseg.dicom.segmentation(result, "eye.dcm").save_as("seg.dcm")
    retinaseg.dicom.report(result, "eye.dcm").save_as("sr.dcm")

`source` reads what the objects take over from the photograph, `segments` makes the Segmentation, and `reporting` the
report, of `quantities` and `codes`. Those need highdicom, which is an extra, so they are loaded on first use.
"""

from retinaseg.dicom.objects import FORMATS, encoded, report, require_extra, segmentation

__all__ = ["FORMATS", "encoded", "report", "require_extra", "segmentation"]
