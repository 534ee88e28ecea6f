"""`POST /table`: replies that a client has gathered, as the cohort command's results.csv."""

from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BaseModel, ConfigDict, ValidationError, WithJsonSchema
from pydantic_core import from_json, to_json

from model_store.errors import Refusal
from model_store.manifest import Task
from retinaseg.catalogue.records import DiscCupNumbers, ModelUsed, Region, VesselNumbers, means
from retinaseg.catalogue.row import Row, flatten
from retinaseg.cohort.tabulating.table import table_text
from retinaseg.errors import InvalidParameter, refusal
from service.api.upload import Body
from service.api.work import Report, Work
from service.settings import MIB
from service.workers.segmenter import Segmenter

MAX_ROWS = 100
MAX_BYTES = 4 * MIB
MAX_VALUES = 4000  # in one photograph's JSON. Validation takes time and memory for each value, more so for a wrong one.
LIMITS = f"{MAX_ROWS} photographs and {MAX_BYTES // MIB} MiB"
AS_GIVEN = WithJsonSchema({"type": "object"})  # the replies' schemas ask for the masks too
Kind = Literal["vessel", "artery", "vein", "disc", "cup"]


class ReviewedDiscCup(DiscCupNumbers):
    """The viewer sends the numbers of a grader's outlines in the form of the model's."""

    model: ModelUsed | None = means("Null if the grader drew a disc where the model found none.")  # type: ignore[assignment]
    disc: Region | None = means("Null until the grader's outlines have been measured.")  # type: ignore[assignment]


class TableRow(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str = means("The photograph's name.")
    vessel: Annotated[VesselNumbers, AS_GIVEN] | None = means("From `/analyse`, less the masks.", default=None)
    disc_cup: Annotated[ReviewedDiscCup, AS_GIVEN] | None = means("From `/analyse`, less the masks.", default=None)
    error: str = means("The code of why a task has no reply.", default="")
    error_detail: str = means("That in words.", default="")
    masks: dict[Kind, str] = means("The names of its masks' files, by kind.", default={})

    def flat(self) -> Row:
        failure = refusal(self.error, self.error_detail) if self.error else None
        answers: dict[Task, VesselNumbers | DiscCupNumbers | Refusal | None] = {
            "vessel": self.vessel or failure,
            "disc-cup": self.disc_cup or failure,
        }
        files = {f"{kind}_mask": name for kind, name in self.masks.items()}
        return flatten({task: answer for task, answer in answers.items() if answer}) | files | {"path": self.path}


REQUEST_BODY: dict[str, Any] = {
    "description": f"At most {LIMITS}.",
    "required": True,
    "content": {
        "application/json": {
            "schema": {"type": "array", "items": TableRow.model_json_schema(), "maxItems": MAX_ROWS},
            "example": [{"path": "eye.jpg", "error": "not_a_fundus", "error_detail": "It is no fundus photograph."}],
        }
    },
}


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidParameter(f"A request takes at most {LIMITS}. Leave the masks out, and send the rest in parts.")


def _count_values(text: bytes) -> int:
    """An upper bound that needs no parsing: each JSON value but the first follows a comma or an opening bracket."""
    return sum(map(text.count, (b",", b"[", b"{")))


def _invalid(place: str, cause: str) -> InvalidParameter:
    return InvalidParameter(f"{place[:80]}: {cause}. Send a JSON list of at most {LIMITS}.")


def _row(index: int, given: object) -> TableRow:
    if _count_values(to_json(given)) > MAX_VALUES:
        raise _invalid(str(index), f"It holds more than {MAX_VALUES} values, which no reply does")
    try:
        return TableRow.model_validate(given)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise _invalid(".".join(map(str, (index, *first["loc"]))), first["msg"]) from None


class Tabulate(Work):
    def _respond(self, body: Body, segmenter: Segmenter, report: Report) -> Response:
        check_size(sum(map(len, body.chunks)))
        content = b"".join(body.chunks)
        if _count_values(content) > MAX_ROWS * MAX_VALUES:
            raise _invalid("The body", f"It holds more than {MAX_VALUES} values for each photograph")
        try:
            given = from_json(content)
        except ValueError as error:
            raise _invalid("The body", f"It is not JSON ({error})") from None
        if not isinstance(given, list) or len(given) > MAX_ROWS:
            raise _invalid("The body", "It is not a list, or the list is too long")
        text = table_text([_row(index, row).flat() for index, row in enumerate(given)])
        return Response(text, media_type="text/csv", headers={"Cache-Control": "no-store"})
