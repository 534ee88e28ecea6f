"""How both objects name the software and the checkpoints that produced them."""

from typing import Any

from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom.uid import generate_uid

from retinaseg import __version__
from retinaseg.catalogue.records import DiscCupNumbers, Overview, VesselNumbers
from retinaseg.dicom.codes import SCHEME
from retinaseg.result.result import Result

NAME = "retinaseg"


def new_uid() -> str:
    """From a UUID, which needs no registered root."""
    return generate_uid(prefix=None)


def new_series(kind: str, number: int) -> dict[str, Any]:
    """highdicom's arguments for an object in a series of its own."""
    return {
        "series_instance_uid": new_uid(),
        "series_number": number,
        "series_description": f"{NAME} {kind}, for research only",
        "sop_instance_uid": new_uid(),
        "instance_number": 1,
        "manufacturer": NAME,
        "manufacturer_model_name": NAME,
        "software_versions": __version__,
        "device_serial_number": "none",
        "coding_schemes": [CodingSchemeIdentificationItem(SCHEME, name=f"{NAME}'s own concepts")],
    }


def numbers_behind(result: Result, mask: str) -> VesselNumbers | DiscCupNumbers:
    return result.numbers["disc-cup" if mask in ("disc", "cup") else "vessel"]


def version(numbers: Overview) -> str:
    """The version of retinaseg that analysed the photograph, which may be a server's."""
    return numbers.provenance.version if numbers.provenance else "unknown"


def parameters(numbers: Overview) -> dict[str, str]:
    used = {name: getattr(numbers, name, None) for name in ("model", "disc_model", "locator", "cup_style")}
    if origin := numbers.provenance:
        used["precision"] = origin.precision
        used |= {f"sha256({name})": sha for name, sha in origin.weights_sha256.items()}
    return {name: str(value) for name, value in used.items() if value is not None}
