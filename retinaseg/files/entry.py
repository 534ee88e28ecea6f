"""What a manifest says of one photograph."""

import re
from dataclasses import dataclass, field

from model_store.imaging.photograph import Eye

UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?"}
INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")  # soft hyphens, marks of direction
FROM_FULL_WIDTH = {0xFF00 + offset: 0x20 + offset for offset in range(1, 95)}  # as East Asian keyboards type ASCII


def tidy(text: str) -> str:
    """The text without invisible or full-width characters, and with one plain space for any run of spaces."""
    return " ".join(INVISIBLE.sub("", text).translate(FROM_FULL_WIDTH).split())


@dataclass(frozen=True)
class Entry:
    path: str = ""
    line: int = 0
    subject: str = ""
    visit: str = ""
    eye: Eye | None = None
    pixel_size_um: float | None = None
    others: dict[str, str] = field(default_factory=dict)
    axial_length_mm: float | None = None

    @property
    def is_blank(self) -> bool:
        known = self.subject, self.visit, self.eye, self.pixel_size_um, self.axial_length_mm
        return not any((*known, *self.others.values()))
