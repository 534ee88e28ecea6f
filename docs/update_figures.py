"""Rewrites the table in columns.md from the catalogue and the shipped figures, and draws measurements.md's picture.

python docs/update_figures.py [FOLDER] [drift.json]

Given the folder of pairs, it first measures the second half of its subjects again, and ships those figures. Pairs
that show different eyes are left out. Given the file that `retinaseg-train evaluate retinaseg-locator --degraded`
writes, it first ships that drift.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage.data import retina

import retinaseg
from retinaseg.catalogue.columns import SIGNED
from retinaseg.catalogue.figures import Drift, Half, shipped_drift, shipped_study
from retinaseg.repeatability.tables import JSON, markdown
from service.commands.repeatability import repeatability

PAGE = Path(__file__).with_name("columns.md")
PACKAGE = PAGE.parents[1] / "retinaseg"


def drift_to_ship(report: Path) -> str:
    columns = json.loads(report.read_bytes())["columns"]
    drifts = {name: Drift.model_validate(spread).model_dump() for name, spread in columns.items() if name not in SIGNED}
    return json.dumps(drifts, indent=1) + "\n"


def draw_explanations() -> None:
    result = retinaseg.analyse(retina())
    pictures = [result.explain(name) for name in ("crae", "tortuosity", "rim")]
    height = max(map(len, pictures))
    row = np.hstack([np.pad(picture, ((0, height - len(picture)), (0, 0), (0, 0)), "edge") for picture in pictures])
    Image.fromarray(row).reduce(2).save(PAGE.parent / "images/explanations.jpg", quality=85)


def write_table() -> None:
    introduction, heading, _ = PAGE.read_text("utf-8").partition("## The table\n\n")
    PAGE.write_text(f"{introduction}{heading}{markdown(shipped_study(), shipped_drift())}\n", "utf-8")


if __name__ == "__main__":
    draw_explanations()
    for given in map(Path, sys.argv[1:]):
        if given.suffix == ".json":
            (PACKAGE / "drift.json").write_text(drift_to_ship(given), "utf-8")
        else:
            with TemporaryDirectory() as out:
                repeatability(given, Path(out), Half.second)
                shutil.copyfile(Path(out, JSON), PACKAGE / JSON)
    shipped_study.cache_clear()
    shipped_drift.cache_clear()
    write_table()
