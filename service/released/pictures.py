"""A cohort's pictures from the routes' replies. `retinaseg.cohort.pictures` draws them from a result."""

from pathlib import Path

import numpy as np

from model_store.errors import Refusal
from retinaseg.client import result_of
from retinaseg.cohort.files import Source
from retinaseg.cohort.pictures import PICTURE_COLUMNS, draw_pictures, has_pictures, write_files
from retinaseg.row import Row
from service.released.answers import Answers

__all__ = ["MASKS", "PICTURE_COLUMNS", "has_pictures", "write_pictures"]

MASKS = {"mask": "vessel", "artery_mask": "artery", "vein_mask": "vein", "disc_mask": "disc", "cup_mask": "cup"}


def write_pictures(source: Source, answers: Answers, pixels: np.ndarray, out: Path) -> Row:
    """Returns the columns that name the files."""
    replies = {task: a.model_dump(by_alias=True) for task, a in answers.items() if not isinstance(a, Refusal)}
    return write_files(draw_pictures(source, result_of(pixels, replies)), out) if replies else {}
