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

NO_UNIT = Code("1", "UCUM", "no units")
RATIO = Code("{ratio}", "UCUM", "ratio")
# By the unit's name in the catalogue.
UNITS = {
    "%": Code("%", "UCUM", "percent"),
    "count": Code("{counts}", "UCUM", "counts"),
    "degrees": Code("deg", "UCUM", "degrees"),
    "px": Code("{pixels}", "UCUM", "pixels"),
    "px²": Code("{pixels}", "UCUM", "pixels"),
    "disc diameters": Code("{disc_diam}", "UCUM", "disc diameters"),
    "um": Code("um", "UCUM", "micrometer"),
    "um/px": Code("um", "UCUM", "micrometer"),
    "mm": Code("mm", "UCUM", "millimeter"),
    "mm²": Code("mm2", "UCUM", "square millimeter"),
    "1/px": Code("/{pixel}", "UCUM", "per pixel"),
    "1/disc diameter": Code("/{disc_diam}", "UCUM", "per disc diameter"),
    "1/um": Code("/um", "UCUM", "per micrometer"),
}
