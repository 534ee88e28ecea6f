"""All that a run needs to know of whatever segments for it."""

from typing import Protocol

import numpy as np

from model_store.errors import Refusal
from model_store.manifest import Task
from service.schemas import Models, Options, Reply

Answers = dict[Task, Reply | Refusal]


class Backend(Protocol):
    parallel: int

    def models(self) -> Models: ...

    def segment(self, content: bytes, asked: dict[Task, Options]) -> tuple[Answers, np.ndarray]:
        """Each task's answer, and the decoded photograph. Raises the refusal of a file that can't be read."""


def refusal(code: str, detail: str) -> Refusal:
    error = Refusal(detail)
    error.code = code
    return error
