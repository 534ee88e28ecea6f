"""Reads visits' labels as dates. A label such as 02/01/2024 can be read in several ways, and every way is returned."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
# Not strptime's %b, which depends on the locale.
MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 4, len(name))}
CLOCK_TIME = re.compile(r"(.*\d),?[ t](\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(am|pm)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?")
UNSPACED = {8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"), 6: ("%y%m%d", "%d%m%y", "%m%d%y", "%Y%m", "%m%Y")}
EXCEL_EPOCH = datetime(1899, 12, 30)
EXCEL_SERIALS = range(32874, 58441)  # 1990 to 2059

Reader = Callable[[str], datetime]  # raises a ValueError for a label that it can't read


def date_readings(labels: Collection[str]) -> list[dict[str, datetime]]:
    """Each way in which all of the labels can be read as dates."""
    readers: list[Reader] = [partial(_spaced_date, layout=layout) for layout in ("ymd", "dmy", "mdy")]
    readers += [partial(_unspaced_date, width=width, form=form) for width in UNSPACED for form in UNSPACED[width]]
    readers.append(_excel_serial)
    readings = []
    for read in readers:
        with suppress(ValueError, OverflowError):
            dates = {label: read(label.casefold()) for label in labels}
            if all(1900 <= date.year < 2100 for date in dates.values()):
                readings.append(dates)
    return readings


def _spaced_date(label: str, layout: str) -> datetime:
    """A date with separators, and perhaps a time. `layout`, such as `dmy`, counts where the label leaves a choice."""
    timed = CLOCK_TIME.fullmatch(label)
    day_text = timed[1] if timed else label
    fields = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", day_text))
    if len(fields) != 3 or not day_text[0].isalnum():
        raise ValueError(label)
    if len(fields[0]) == 4 and fields[0].isdigit():
        layout = "ymd"
    elif fields[0] in MONTH_NUMBERS:
        layout = "mdy"
    elif fields[1] in MONTH_NUMBERS:
        layout = "dmy"
    elif len(fields[2]) == 4 and day_text.count(".") >= 2:
        layout = "dmy"  # no country writes a dotted date with the month first
    year, month, day = (fields[layout.index(part)] for part in "ymd")
    if len(year) not in (2, 4):
        raise ValueError(label)
    full_year = int(year) if len(year) == 4 else datetime.strptime(year, "%y").year
    midnight = datetime(full_year, MONTH_NUMBERS.get(month) or int(month), int(day))
    return _at_time(midnight, timed) if timed else midnight


def _at_time(midnight: datetime, timed: re.Match[str]) -> datetime:
    """Adds the time that `CLOCK_TIME` found. A time with a zone is converted to UTC."""
    _, hours, minutes, seconds, half_of_day, zone = timed.groups()
    hour = int(hours)
    if half_of_day:
        hour = hour % 12 + (12 if half_of_day == "pm" else 0)
    moment = midnight.replace(hour=hour, minute=int(minutes), second=int(seconds or 0))
    if zone in (None, "z", "utc"):
        return moment
    return datetime.fromisoformat(moment.isoformat() + zone).astimezone(UTC).replace(tzinfo=None)


def _unspaced_date(label: str, width: int, form: str) -> datetime:
    """A date such as 20240131, perhaps after a prefix. A spreadsheet may have dropped its leading zero."""
    found = re.fullmatch(rf"\D*(\d{{{width - 1},{width}}})", label)
    if not found:
        raise ValueError(label)
    return datetime.strptime(found[1].zfill(width), form)


def _excel_serial(label: str) -> datetime:
    """The number of days that Excel stores for a date, and shows when the cell has lost its format."""
    days = float(label.replace(",", "."))
    if int(days) not in EXCEL_SERIALS:
        raise ValueError(label)
    return EXCEL_EPOCH + timedelta(days=days)
