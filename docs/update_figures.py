"""Rewrites the table of measures in measurements.md from the shipped figures.

python docs/update_figures.py [FOLDER]

Given the folder of pairs, it first measures the second half of its subjects again, and ships those figures.
"""

import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from retinaseg.repeatability.figures import Half, shipped_drift, shipped_study
from retinaseg.repeatability.tables import JSON, markdown
from service.commands.repeatability import repeatability

PAGE = Path(__file__).with_name("measurements.md")

if __name__ == "__main__":
    if folder := sys.argv[1:]:
        with TemporaryDirectory() as out:
            repeatability(Path(*folder), Path(out), Half.second)
            shutil.copyfile(Path(out, JSON), PAGE.parents[1] / "retinaseg" / JSON)
        shipped_study.cache_clear()
    table = markdown(shipped_study(), shipped_drift())
    PAGE.write_text(
        re.sub(r"(?s)(?<=## Every measure\n\n).*", lambda _: f"{table}\n", PAGE.read_text("utf-8")), "utf-8"
    )
