"""Brings a manifest of an earlier format up to date when it is read. The file itself is never changed.

Format 3 left two judgements to numbers in the code. Format 4 stores them, so those numbers are filled in.
"""

import math
from typing import Any

FORMAT_3_FAMILIARITY = {
    "weights": {"plain_pole": -math.log(1.3), "no_landmark": math.log(1.8), "unlike_a_photograph": 20},
    "bias": 0,
    "other_from": 0.8,
}
FORMAT_3_DISC_FAULTS = {
    "overexposed": {"weights": {"burnt_rim": 1}, "bias": -0.4},
    "haze": {"weights": {"faint_lines": 1}, "bias": -1.4},
    "low_resolution": {"weights": {"pixel_size": 1}, "bias": -1 / 25},
    "unclear_outline": {"weights": {"doubt": 1}, "bias": -0.6},
    "cut_off": {"weights": {"cut": 1}, "bias": -0.12},
}
FORMAT_3_USUAL_DISC = {"soft_lines": 1, "doubt": 0.2, "miss": 0.1, "disagreement": 0.15}


def upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of `manifest.json`, with what its format lacks. Formats 1 and 2 lack only fields that may be null."""
    if fields.get("format_version") != 3:
        return fields
    fields = dict(fields)
    network = fields.get("network")
    if isinstance(network, dict) and network.get("kinds"):
        fields.setdefault("familiarity", FORMAT_3_FAMILIARITY)
    if fields.get("task") == "disc-cup" and isinstance(fields.get("grading"), dict):
        fields["grading"] = {"faults": FORMAT_3_DISC_FAULTS, "usual": FORMAT_3_USUAL_DISC} | fields["grading"]
    return fields
