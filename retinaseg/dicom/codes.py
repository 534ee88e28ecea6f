"""Coded concepts and units. A concept that the standard lacks goes into one private scheme."""

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

SCHEME = "99RETINASEG"


def private(value: str, meaning: str) -> Code:
    """A value of over 16 characters would need Long Code Value, which older archives don't read."""
    return Code(value, SCHEME, meaning)


# By the name of the mask.
STRUCTURES = {
    "vessel": codes.SCT.BloodVessel,
    "artery": codes.SCT.Artery,
    "vein": codes.SCT.Vein,
    "disc": codes.SCT.OpticNerveHead,
    "cup": private("optic_cup", "Optic cup"),
}
LABELS = {
    "vessel": "Retinal vessels",
    "artery": "Retinal arteries",
    "vein": "Retinal veins",
    "disc": "Optic disc",
    "cup": "Optic cup",
}
SIDES = {"right": codes.SCT.Right, "left": codes.SCT.Left}
GRADES = {
    "good": codes.DCM.UsableMeetsTheQualityControlStandard,
    "usable": codes.DCM.UsableDoesNotMeetTheQualityControlStandard,
    "reject": codes.DCM.UnusableQualityRendersImageUnusable,
}

# From DICOM PS3.16 2025e, which is newer than pydicom's dictionary.
CUP_TO_DISC_RATIOS = {
    "cdr_area": Code("131256", "DCM", "Cup to disc area ratio"),
    "cdr_vertical": Code("131257", "DCM", "Cup to disc ratio vertical"),
    "cdr_horizontal": Code("131258", "DCM", "Cup to disc ratio horizontal"),
}

NO_UNIT = Code("1", "UCUM", "no units")
RATIO = Code("{ratio}", "UCUM", "ratio")
PERCENT = Code("%", "UCUM", "percent")
COUNT = Code("{counts}", "UCUM", "counts")
DEGREES = Code("deg", "UCUM", "degrees")
PIXELS = Code("{pixels}", "UCUM", "pixels")
MICROMETRES = Code("um", "UCUM", "micrometer")
MILLIMETRES = Code("mm", "UCUM", "millimeter")
SQUARE_MILLIMETRES = Code("mm2", "UCUM", "square millimeter")
# By the ending of a column's name.
LENGTHS = {"px": PIXELS, "disc_diameters": Code("{disc_diam}", "UCUM", "disc diameters"), "um": MICROMETRES}
PER_LENGTHS = {
    "per_px": Code("/{pixel}", "UCUM", "per pixel"),
    "per_disc_diameter": Code("/{disc_diam}", "UCUM", "per disc diameter"),
    "per_um": Code("/um", "UCUM", "per micrometer"),
}
