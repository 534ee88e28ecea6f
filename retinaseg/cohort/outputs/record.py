"""run.json: what made a result folder's numbers, for a program. It may be shared, so it names no subject."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from retinaseg import __version__
from retinaseg.catalogue.records import ModelEntry, Models
from retinaseg.catalogue.row import MODEL_COLUMNS, Row
from retinaseg.cohort.outputs.methods import listed
from retinaseg.cohort.outputs.summary import Summary

RUN = "run.json"


def checkpoints_used(summary: Summary, offered: Models) -> dict[str, ModelEntry]:
    used = {name for column in (*MODEL_COLUMNS.values(), "locator") for name in summary.values[column]}
    return {str(entry): entry for entry in offered.models if str(entry) in used}


def describe_run(summary: Summary, entries: dict[str, ModelEntry], settings: dict[str, Any]) -> dict[str, Any]:
    """`settings` are the latest run's. The rest covers every row of the table, whichever run made it."""
    seen = summary.values
    counts = {name: getattr(summary, name) for name in ("photographs", "with_an_error", "participants", "eyes")}
    counts |= {"errors": seen["error"], "warnings": seen["warnings"], "quality": seen["quality_grade"]}
    return {
        "version": __version__,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": settings,
        "weights_sha256": {name: entry.sha256 for name, entry in entries.items()},
        "device": listed(seen["run_device"]) or None,
        "precision": listed(seen["run_precision"]) or None,
        "counts": counts | {"excluded": {task: own.excluded for task, own in summary.tasks.items()}},
    }


def write_record(file: Path, record: dict[str, Any], rows: Iterable[Row]) -> None:
    """Adds each photograph's SHA-256 to the record. The hashes are written one by one, so that memory stays flat."""
    with file.open("w", encoding="utf-8") as stream:
        stream.write(json.dumps(record, indent=1).removesuffix("\n}") + ',\n "input_sha256": {')
        separator = ""
        for row in rows:
            if row.get("error") != "missing_file":
                stream.write(f"{separator}\n  {json.dumps(row['path'])}: {json.dumps(row.get('input_sha256'))}")
                separator = ","
        stream.write("\n }\n}\n")
