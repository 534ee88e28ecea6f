"""Errors as RFC 9457 problems."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Scope

from model_store.errors import Refusal
from retinaseg.errors import InvalidParameter
from service.api.schemas import Problem
from service.errors import ClientGone

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}, 504: {"Connection": "close"}}


def problem(scope: Scope, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    state = scope["state"]
    state["log"]["code"] = code
    title = "Client Gone" if status == ClientGone.status else HTTPStatus(status).phrase
    body = Problem(type="about:blank", title=title, status=status, code=code, detail=detail, request_id=state["id"])
    return Response(body.model_dump_json(), status, {**HEADERS.get(status, {}), **(headers or {})}, MEDIA_TYPE)


def refusals() -> list[type[Refusal]]:
    return [kind for kind in Refusal.__subclasses__() if kind is not ClientGone and hasattr(kind, "code")]


def described(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI: the given statuses or all of them, each with its codes."""
    schema = {"$ref": "#/components/schemas/Problem"}
    return {
        status: {
            "description": ", ".join(f"`{kind.code}`" for kind in refusals() if kind.status == status),
            "content": {MEDIA_TYPE: {"schema": schema}},
        }
        | ({"headers": {"Retry-After": {"schema": {"type": "integer"}}}} if status == 503 else {})
        for status in statuses or sorted({kind.status for kind in refusals()})
    }


def answer_with_problems(app: FastAPI) -> None:
    plain = app.openapi

    def with_problem() -> dict[str, Any]:
        """FastAPI lists only the schemas of application/json."""
        description = plain()
        description["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return description

    app.openapi = with_problem  # type: ignore[method-assign]

    @app.exception_handler(Refusal)
    async def refused(request: Request, error: Refusal) -> Response:
        return problem(request.scope, error.status, error.code, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        detail = " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
        return await refused(request, InvalidParameter(detail))

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        detail = f"{error.detail}. /docs lists the routes."
        return problem(request.scope, error.status_code, code, detail, error.headers)
