"""`POST /table`: replies that a client has gathered, as the cohort command's results.csv."""

from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, WithJsonSchema

from model_store.errors import Refusal
from model_store.manifest import Task
from retinaseg.cohort.outputs.table import table_text
from retinaseg.errors import InvalidParameter, refusal
from retinaseg.result.records import DiscCupNumbers, VesselNumbers, means
from retinaseg.result.row import Row, flatten
from service.settings import MIB

MAX_ROWS, MAX_BYTES = 100, 4 * MIB
LIMITS = f"{MAX_ROWS} photographs and {MAX_BYTES // MIB} MiB"
AS_GIVEN = WithJsonSchema({"type": "object"})  # the replies' schemas ask for the masks too
Kind = Literal["vessel", "artery", "vein", "disc", "cup"]


class TableRow(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str = means("The photograph's name.")
    vessel: Annotated[VesselNumbers, AS_GIVEN] | None = means("From `/analyse`, less the masks.", default=None)
    disc_cup: Annotated[DiscCupNumbers, AS_GIVEN] | None = means("From `/analyse`, less the masks.", default=None)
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


ROWS = TypeAdapter(Annotated[list[TableRow], Field(max_length=MAX_ROWS, fail_fast=True)])
REQUEST_BODY: dict[str, Any] = {
    "description": f"At most {LIMITS}.",
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": TableRow.model_json_schema(), "maxItems": MAX_ROWS}}
    },
}


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidParameter(f"A request takes at most {LIMITS}. Leave the masks out, and send the rest in parts.")


def tabulate(chunks: list[bytes], _content_type: str) -> Response:
    check_size(sum(map(len, chunks)))
    try:
        rows = ROWS.validate_json(b"".join(chunks))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))[:80] or "The body"
        raise InvalidParameter(f"{place}: {first['msg']}. Send a JSON list of at most {LIMITS}.") from None
    return Response(
        table_text(row.flat() for row in rows), media_type="text/csv", headers={"Cache-Control": "no-store"}
    )
