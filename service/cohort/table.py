"""results.csv, for a spreadsheet as well as for a program."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean

from model_store.manifest import Task
from service.cohort.journal import Row
from service.cohort.manifest import UNKNOWN
from service.cohort.pictures import PICTURE_COLUMNS
from service.cohort.rows import COLUMNS, MODEL_COLUMNS

FIRST = ("path", "subject", "visit", "eye", "eye_source", "error", "warnings", "cdr_vertical", "cdr_difference")


def columns(tasks: Sequence[Task]) -> list[str]:
    names = [*FIRST, *(name for task in COLUMNS if task in tasks for name in COLUMNS[task])]
    names += "width", "height", "pixel_size_um", *(MODEL_COLUMNS[task] for task in tasks), "locator"
    names += *PICTURE_COLUMNS, "error_detail"
    return list(dict.fromkeys(names))


def with_differences(rows: Callable[[], Iterable[Row]]) -> Iterator[Row]:
    """Adds the right eye's vertical CDR minus the left's, each a mean over that visit's photographs of the eye."""
    visits: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows():
        named = row.get("subject", "").lower() not in UNKNOWN
        if named and row.get("eye") and row.get("cdr_vertical") is not None:
            visits[row["subject"], row["visit"]][row["eye"]].append(row["cdr_vertical"])
    for row in rows():
        eyes = visits.get((row.get("subject", ""), row.get("visit", "")), {})
        yield row | {"cdr_difference": round(mean(eyes["right"]) - mean(eyes["left"]), 6) if len(eyes) == 2 else None}


def cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a quote in front. A signed number is no formula."""
    if isinstance(value, list):
        return " ".join(f"{number:g}" for number in value)
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) and not re.fullmatch(r"[-+][\d.,]*", value):
        return f"'{value}"
    return str(value).lower() if isinstance(value, bool) else value


def write_table(file: Path, header: Sequence[str], rows: Iterable[Row]) -> None:
    draft = file.with_name(f".{file.name}.part")
    with draft.open("w", encoding="utf-8-sig", newline="") as stream:  # without the mark, Excel garbles accents
        writer = csv.writer(stream)
        writer.writerow(map(cell, header))
        writer.writerows([cell(row.get(name)) for name in header] for row in rows)
    draft.replace(file)
