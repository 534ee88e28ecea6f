"""A workbook's cell as the text that Excel shows for it.

There are three exceptions, so that no information is lost. A date is written as 2024-01-31 in any format. A number
keeps the decimals that its format rounds away. Thousands are not separated.
"""

import re
from datetime import datetime
from decimal import Decimal
from functools import lru_cache

from openpyxl.styles.numbers import is_datetime

EXACT_DIGITS = 15  # Excel stores no more of a number
# The parts of a number format: quoted text, an escaped character, padding, a [code], or a single character.
FORMAT_PART = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|.', re.IGNORECASE)
PLACEHOLDERS = ("0", "#", "?")


def cell_text(value: object, number_format: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number_text(value, number_format)
    if isinstance(value, datetime):
        if is_datetime(number_format.lower()) == "date":  # the format hides the time of day
            return value.date().isoformat()
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(value)


@lru_cache
def _format_parts(number_format: str) -> tuple[str, ...]:
    """The parts of the format for positive numbers, without padding, colours and thousands separators."""
    parts = FORMAT_PART.findall(number_format)
    if ";" in parts:
        parts = parts[: parts.index(";")]
    return tuple(part for part in parts if part[0] not in "_*[,")


def _literal(part: str) -> str:
    return part.strip('"') if part.startswith('"') else part.removeprefix("\\")


def _number_text(value: float, number_format: str) -> str:
    """A number with the padding and the fixed text of its cell's format. No decimal that the format hides is lost."""
    if not abs(value) < 10**EXACT_DIGITS:
        return f"{value:.{EXACT_DIGITS - 1}E}"
    number = Decimal(f"{value:.{EXACT_DIGITS}g}")
    parts = ["#" if part.lower() == "general" else part for part in _format_parts(number_format)]
    is_scientific = "E" in parts or "e" in parts
    is_fraction = "/" in parts and "?" in parts
    if is_scientific or is_fraction or not any(part in PLACEHOLDERS for part in parts):
        return f"{number:f}"
    if "%" in parts:
        number = (number * 100).normalize()

    whole, _, decimals = f"{abs(number):f}".partition(".")
    places = [index for index, part in enumerate(parts) if part in PLACEHOLDERS]
    point = parts.index(".") if "." in parts else places[-1] + 1
    decimal_parts = parts[point:]
    decimals = decimals.ljust(decimal_parts.count("0"), "0")
    suffix = "".join(_literal(part) for part in decimal_parts if part not in (*PLACEHOLDERS, "."))

    text = _whole_digits_in(parts[:point], whole)
    if decimals:
        text += f".{decimals}"
    sign = "-" if number < 0 else ""
    return sign + text + suffix


def _whole_digits_in(parts: list[str], digits: str) -> str:
    """Fills the placeholders from the right, as in `"P"000` or `000-00`. The first takes all the digits left."""
    if not any(part in PLACEHOLDERS for part in parts):
        parts = [*parts, "#"]
    first = next(index for index, part in enumerate(parts) if part in PLACEHOLDERS)
    text = ""
    for index, part in reversed(list(enumerate(parts))):
        if part not in PLACEHOLDERS:
            text = _literal(part) + text
            continue
        taken = digits if index == first else digits[-1:]
        digits = digits.removesuffix(taken)
        if not taken and part == "0":
            taken = "0"
        text = taken + text
    return text
