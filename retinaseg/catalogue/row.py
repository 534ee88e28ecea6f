"""A photograph's numbers as one flat row, whose columns are the same in every run."""

from collections.abc import Iterable, Mapping
from typing import Any

from model_store.errors import Refusal
from model_store.manifest import Task
from retinaseg.catalogue.disc import DISC_MEASURES
from retinaseg.catalogue.fields import Measure
from retinaseg.catalogue.records import GIVEN_FACTS, PHOTOGRAPH_MEASURES, DiscCupNumbers, VesselNumbers
from retinaseg.catalogue.vessels import VESSEL_MEASURES

Row = dict[str, Any]

MEASURES = (*DISC_MEASURES, *VESSEL_MEASURES, *GIVEN_FACTS, *PHOTOGRAPH_MEASURES)


def _paths(measures: Iterable[Measure]) -> dict[str, str]:
    return {column: path for measure in measures for column, path in measure.columns.items()}


# Each column, with where it stands in a task's reply.
COLUMNS: dict[Task, dict[str, str]] = {"disc-cup": _paths(DISC_MEASURES), "vessel": _paths(VESSEL_MEASURES)}
SHARED_COLUMNS = _paths(PHOTOGRAPH_MEASURES)
PLAIN_COLUMNS = _paths(GIVEN_FACTS)
WORD_LISTS = "quality_reasons", "disc_quality_reasons", "cdr_withheld", "vessels_withheld"  # joined by spaces
MODEL_COLUMNS: dict[Task, str] = {"disc-cup": "disc_cup_model", "vessel": "vessel_model"}
RULER_COLUMN = "ruler_model"


def measure_at(path: str) -> Measure | None:
    """The measure at this path of a reply. The path of a length may end in a unit, or not."""
    return next((measure for measure in MEASURES if path in (measure.path, *measure.columns.values())), None)


def _at(reply: dict[str, Any], path: str) -> Any:
    """The value at a dotted path, or None if any step on the way is null."""
    value: Any = reply
    for key in path.split("."):
        value = value.get(key) if value else None
    return value


def cells_of(reply: dict[str, Any], columns: Mapping[str, str]) -> Row:
    """The columns that this kind of reply has."""
    return {column: _at(reply, path) for column, path in columns.items() if path.partition(".")[0] in reply}


def failed(errors: Iterable[Refusal]) -> Row:
    """The two cells that say what went wrong. They are empty without errors."""
    details = {error.code: str(error) for error in errors}
    return {"error": " ".join(details), "error_detail": " ".join(details.values())}


def flatten(answers: Mapping[Task, VesselNumbers | DiscCupNumbers | Refusal]) -> Row:
    """One row from each task's numbers, or from the refusal that the task met."""
    row = failed(answer for answer in answers.values() if isinstance(answer, Refusal))
    warnings = []
    locators = []
    for task, answer in answers.items():
        if isinstance(answer, Refusal):
            continue
        reply = answer.model_dump(by_alias=True)
        row |= {column: _at(reply, path) for column, path in COLUMNS[task].items()}
        row |= cells_of(reply, PLAIN_COLUMNS)
        row |= {column: _at(reply, path) for column, path in SHARED_COLUMNS.items() if row.get(column) is None}
        row[MODEL_COLUMNS[task]] = answer.model and str(answer.model)
        if isinstance(answer, VesselNumbers):
            row[RULER_COLUMN] = str(answer.disc_model) if answer.disc_model else None
        locators.append(str(answer.locator))
        warnings += [warning.code for warning in answer.warnings]
    row |= {column: " ".join(row[column]) for column in WORD_LISTS if row.get(column) is not None}
    return row | {"warnings": " ".join(dict.fromkeys(warnings)), "locator": " ".join(dict.fromkeys(locators))}
