"""Vessels, optic disc and cup in fundus photographs. For research; not a medical device.

    result = retinaseg.analyse("eye.jpg")
    result.cdr.vertical, result.quality.grade, result.vessel_mask

`analysis` has the steps, and `result` what they give. Each name here is loaded on first use, so that importing the
package is quick and changes nothing in the process.
"""

from importlib import import_module, metadata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from model_store.errors import Refusal
    from retinaseg import columns, dicom
    from retinaseg.analyser import Analyser, analyse, compare, screen
    from retinaseg.client import Client
    from retinaseg.own_masks.measuring import measure
    from retinaseg.own_masks.remeasuring import remeasure
    from retinaseg.result.result import Result

__all__ = [
    "Analyser",
    "Client",
    "Refusal",
    "Result",
    "analyse",
    "columns",
    "compare",
    "dicom",
    "measure",
    "remeasure",
    "screen",
]
__version__ = metadata.version("retinaseg")

NOTICE = "For research only. Not a medical device."
_HOMES = {
    "Analyser": "analyser",
    "analyse": "analyser",
    "compare": "analyser",
    "screen": "analyser",
    "Client": "client",
    "measure": "own_masks.measuring",
    "remeasure": "own_masks.remeasuring",
    "Refusal": "errors",
    "Result": "result.result",
}


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("columns", "dicom"):
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
