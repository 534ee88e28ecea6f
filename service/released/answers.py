"""A backend's answers as the routes' replies, task by task."""

from typing import Any, Protocol

import numpy as np

from model_store.errors import Refusal
from model_store.imaging.decoding import open_file
from model_store.manifest import Task
from retinaseg.cohort import backend
from service.api import replies
from service.api.schemas import Options, Reply
from service.workers.ticket import Ticket

Answers = dict[Task, Reply | Refusal]


class Backend(backend.Backend, Protocol):
    def segment(self, content: bytes, asked: dict[Task, Options]) -> tuple[Answers, np.ndarray]:
        """Each task's answer, and the decoded photograph. Raises the refusal of a file that can't be read."""
        pixels, answers = open_file(content).decode().pixels, Answers()
        for task, options in asked.items():
            ticket = Ticket()
            models: dict[Task, Any] = {task: options.model}
            try:
                answers[task] = replies.task_reply(self.analyse(content, models, options), options, ticket)
            except Refusal as error:
                answers[task] = error
        return answers, pixels
