"""Runs the examples of the glaucoma guide and of calibration.md on ORIGA, and writes their output back.

python docs/update_screening.py FOLDER-OF-DATA-SETS

The cut-off and the style are fitted on set A, which is the training split. The cohort that is screened is from set B.
"""

import re
import runpy
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from retinaseg.files.spreadsheets.tables import read_table

DOCS = Path(__file__).resolve().parent
GUIDE = DOCS / "guides/screen-for-glaucoma.md"
GUIDES = runpy.run_path(str(DOCS / "update_guides.py"))
CASES, CONTROLS, GRADED, SCREENED = 40, 60, 20, 20


def lay_out(origa: Path, folder: Path) -> None:
    rows = read_table(origa / "glaucoma.csv").records()
    set_a, set_b = ([row for row in rows if row["Set"] == name] for name in "AB")
    cases, controls = ([row for row in set_a if row["Glaucoma"] == value] for value in "10")
    known = sorted(cases[:CASES] + controls[:CONTROLS], key=lambda row: row["Filename"])
    for name, chosen in (("known", known), ("cohort", set_b[:SCREENED])):
        (folder / name).mkdir()
        for row in chosen:
            shutil.copy(origa / "Images" / row["Filename"], folder / name)
    diagnoses = (f"{row['Filename']},{'glaucoma' if row in cases else 'normal'}\n" for row in known)
    (folder / "diagnoses.csv").write_text("".join(["path,diagnosis\n", *diagnoses]))
    grades = (f"{row['Filename']},{row['ExpCDR']}\n" for row in known[:: len(known) // GRADED])
    (folder / "grades.csv").write_text("".join(["path,cdr\n", *grades]))


def run(page: str, folder: Path) -> str:
    return GUIDES["run_examples"](page, folder, GUIDES["DOCUMENTED_URL"])


def update_guide(folder: Path) -> None:
    """In two parts, because the second uses the cut-off that the first prints."""
    first, heading, second = GUIDE.read_text("utf-8").partition("## 3.")
    first = run(first, folder)
    cut_off_flags = re.compile(r"--disc-cup-model .* --refer-cdr \S+")
    second = cut_off_flags.sub(cut_off_flags.findall(first)[0], second)
    GUIDE.write_text(first + heading + run(second, folder), "utf-8")
    with Image.open(folder / "cdr.jpg") as picture:
        picture.thumbnail((420, 420))
        picture.save(GUIDE.parent / "images/cdr.jpg", quality=88)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        lay_out(Path(sys.argv[1], "ORIGA"), Path(scratch))
        update_guide(Path(scratch))
        page = DOCS / "calibration.md"
        page.write_text(run(page.read_text("utf-8"), Path(scratch)), "utf-8")
