"""Warnings about a result, and refusals of a photograph or a checkpoint. A message names the cause and the remedy."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field


@dataclass(frozen=True)
class ResultWarning:
    """The result stands, but deserves a look."""

    code: Annotated[str, Field(description="A stable name, such as `poor_quality`.")]
    message: Annotated[str, Field(description="What it means for the result.")]


class Refusal(Exception):
    """An expected failure, with the stable code and the HTTP status that a caller sees."""

    code: str
    status: int

    @property
    def detail(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles without calling `__init__` again, whose arguments need not be the message."""
        return Exception.__new__, (type(self), *self.args), self.__dict__


class CorruptImage(Refusal):
    code = "corrupt_image"
    status = 400


class UnknownModel(Refusal):
    code = "unknown_model"
    status = 404


class ImageTooLarge(Refusal):
    code = "image_too_large"
    status = 413


class UnsupportedFormat(Refusal):
    code = "unsupported_format"
    status = 415


class ImageTooSmall(Refusal):
    code = "image_too_small"
    status = 422


class NotAFundus(Refusal):
    code = "not_a_fundus"
    status = 422


class DiscNotFound(Refusal):
    code = "disc_not_found"
    status = 422


class BadCheckpoint(Exception):
    """A checkpoint's folder is damaged, altered or of a newer format."""


class OutputNotANumber(BadCheckpoint):
    """A network gave NaN, from which no mask may be drawn."""
