"""run.json and methods.txt: what made a result folder's numbers, for a program and for a paper."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from retinaseg import __version__
from retinaseg.cohort.folder.files import FolderWriter
from retinaseg.files.writing import drafted
from retinaseg.result.records import Models
from retinaseg.result.row import MODEL_COLUMNS, Row

RUN, METHODS = "run.json", "methods.txt"
UNSTATED_VERSION = "0.1.0"  # the only release whose rows and replies don't say theirs
WORDS = (*MODEL_COLUMNS.values(), "locator", "error", "warnings")  # cells of words that are counted one by one
WHOLE = ("retinaseg_version", "run_device", "run_precision", "cup_style", "quality_grade")


def _listed(names: Iterable[str]) -> str:
    return " and ".join(sorted(names))


def _methods(seen: Mapping[str, Counter[str]], counts: dict[str, Any], weights: dict[str, str]) -> str:
    def checkpoints(column: str) -> str:
        return _listed(name + f" (SHA-256 {weights.get(name, '')[:12]})" * (name in weights) for name in seen[column])

    grades = ", ".join(f"{seen['quality_grade'][grade]} {grade}" for grade in ("good", "usable", "reject"))
    sentences = {
        "": f"{counts['photographs']} colour fundus photographs were analysed with retinaseg "
        f"{_listed(seen['retinaseg_version'] or [__version__])}, which is research software and not a medical device.",
        "locator": f"The field and the optic disc were located by the checkpoint {checkpoints('locator')}.",
        "vessel_model": f"Vessels were segmented by {checkpoints('vessel_model')}.",
        "disc_cup_model": f"The disc and cup were segmented by {checkpoints('disc_cup_model')}, and the vertical "
        "cup-to-disc ratio was taken as the cup's height over the disc's.",
        "cup_style": f"The cup style was {_listed(seen['cup_style'])}.",
        "run_precision": f"The networks ran on {_listed(seen['run_device'])} in {_listed(seen['run_precision'])}.",
        "quality_grade": f"Image quality was graded automatically ({grades}); no photograph was excluded for it.",
        "error": f"{counts['with_an_error']} gave no result, or only part of one ({', '.join(sorted(seen['error']))}).",
    }
    return " ".join(sentence for column, sentence in sentences.items() if not column or seen[column])


def write_record(
    writer: FolderWriter, rows: Iterable[Row], offered: Models, settings: dict[str, Any], doubts: list[str]
) -> None:
    """`settings` are the latest run's. The rest covers every row of the table, whichever run made it."""
    seen: dict[str, Counter[str]] = {column: Counter() for column in (*WORDS, *WHOLE)}
    photographs = failures = 0
    for row in (row for row in rows if row.get("error") != "missing_file"):
        if row.get("locator") and not row.get("retinaseg_version"):
            seen["retinaseg_version"][UNSTATED_VERSION] += 1
        photographs += 1
        failures += bool(row.get("error"))
        for column in WORDS:
            seen[column].update(row.get(column, "").split())
        for column in filter(row.get, WHOLE):
            seen[column][str(row[column])] += 1
    used = {name for column in (*MODEL_COLUMNS.values(), "locator") for name in seen[column]}
    weights = {str(entry): entry.sha256 for entry in offered.models if str(entry) in used}
    counts = {"photographs": photographs, "with_an_error": failures}
    tallies = {"errors": seen["error"], "warnings": seen["warnings"], "quality": seen["quality_grade"]}
    record = {
        "version": __version__,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": settings,
        "weights_sha256": weights,
        "device": _listed(seen["run_device"]) or None,
        "precision": _listed(seen["run_precision"]) or None,
        "counts": counts | tallies,
        "doubts": doubts,
        "methods": (methods := _methods(seen, counts, weights)),
    }
    with (
        writer.writing(RUN) as file,
        drafted(file) as draft,
        draft.open("w", encoding="utf-8") as stream,
    ):  # the hashes are too many to hold
        stream.write(json.dumps(record, indent=1).removesuffix("\n}") + ',\n "input_sha256": {')
        present = (row for row in rows if row.get("error") != "missing_file")
        inputs = (f"{json.dumps(row['path'])}: {json.dumps(row.get('input_sha256'))}" for row in present)
        stream.writelines(f"{',' * bool(index)}\n  {line}" for index, line in enumerate(inputs))
        stream.write("\n }\n}\n")
    with writer.writing(METHODS) as file, drafted(file) as draft:
        draft.write_text(methods + "\n", encoding="utf-8")
