"""No sequence of changes to files and manifests gives one person's result to another, or loses one.

Each photograph has a CDR of its own, by which the table's rows are traced to it. Each patient has one photograph.
"""

import os
import random
import shutil
from contextlib import nullcontext, suppress
from itertools import count

import pytest

from retinaseg.cohort.folder.settings import FolderSettings
from retinaseg.cohort.run import run_on
from retinaseg.cohort.tabulating.rows import read_rows
from retinaseg.errors import UsageError
from tests.support.cohort import write

SEEDS = int(os.environ.get("RETINASEG_TEST_SEEDS", "12"))
HARD_SEEDS = (20, 25, 92)  # rare sequences, with stopped runs
STEPS = 9
FILE_NAMES = ["IMG_1.jpg", "IMG_2.jpg", "IMG_3.jpg"]


class Clinic:
    def __init__(self, root, stand_in, seed):
        self.root = root / "photos"
        self.out = root / "out"
        self.stand_in = stand_in
        self.random = random.Random(seed)
        self.numbers = count(1)
        self.log = []
        self.patient_of = {}  # whose each photograph truly is
        self.listed_file = {}  # the file that each patient's line names
        self.owner_of = {}  # the subject that the table has first shown for each photograph
        self.expected_patients = set()  # those whom the table has shown
        self.were_deleted = set()
        self.lay_at_line = set()  # each a photograph, and a patient whose line has named its file

    def files(self):
        return sorted(self.root.rglob("*.jpg"))

    def folders(self):
        return sorted({file.parent for file in self.files()})

    def hold_a_clinic(self):
        """The camera starts at IMG_1 again. Some exports fail, and the manifest may be forgotten."""
        folder = self.root / self.random.choice(["card", "card", f"day{next(self.numbers)}"])
        if self.random.random() < 0.3:
            self.delete(*folder.glob("*.jpg"))
        has_manifest = self.random.random() < 0.85
        lines = ["path,subject"]
        for name in self.random.sample(FILE_NAMES, self.random.randint(1, 3)):
            number = next(self.numbers)
            self.patient_of[number / 1000] = f"P{number}"
            lines.append(f"{name},P{number}")
            if has_manifest:
                self.listed_file[f"P{number}"] = folder / name
            if self.random.random() < 0.75:
                write(folder, {name: str(number / 1000)})
        if has_manifest:
            write(folder, {"m.csv": "\n".join(lines)})
        self.log.append(f"clinic in {folder.name}: {lines[1:]}, with a manifest: {has_manifest}")
        return folder

    def delete(self, *files):
        for file in files:
            self.were_deleted.add(float(file.read_text()))
            file.unlink()

    def delete_a_file(self):
        self.delete(self.random.choice(self.files()))

    def move_a_file(self):
        """It may land on another photograph's path."""
        file = self.random.choice(self.files())
        target = self.random.choice(self.folders()) / self.random.choice([*FILE_NAMES, "renamed.jpg"])
        self.were_deleted.add(float(file.read_text()))  # so it seems, to a run of the folder that it has left
        file.replace(target)

    def copy_a_file(self):
        with suppress(shutil.SameFileError):
            shutil.copy(self.random.choice(self.files()), self.random.choice(self.folders()) / "IMG_3.jpg")

    def swap_two_files(self):
        one, other = self.random.choices(self.files(), k=2)
        contents = one.read_text(), other.read_text()
        other.write_text(contents[0])
        one.write_text(contents[1])

    def move_a_folder(self):
        folder = self.random.choice(self.folders())
        moved = folder.rename(self.root / f"moved{next(self.numbers)}")
        self.were_deleted.update(float(file.read_text()) for file in moved.glob("*.jpg"))
        return moved

    def delete_a_manifest(self):
        (self.random.choice(self.folders()) / "m.csv").unlink(missing_ok=True)

    def step(self):
        changes = [self.delete_a_file, self.move_a_file, self.copy_a_file, self.swap_two_files, self.move_a_folder]
        change = self.random.choice([self.hold_a_clinic] * 5 + changes + [self.delete_a_manifest])
        folder = change() if self.files() else self.hold_a_clinic()
        if self.files():
            self.run(folder or self.random.choice(self.folders()), change.__name__)

    def run(self, folder, after):
        manifest = folder / "m.csv"
        flags = {"refer_cdr": 0.9, "manifest": manifest if manifest.exists() and self.random.random() < 0.7 else None}
        searched = self.root if self.random.random() < 0.2 else folder
        self.stand_in.failure = "unknown_model" if self.random.random() < 0.1 else None  # it stops the run
        contents = {str(file.relative_to(self.root)): file.read_text() for file in self.files()}
        self.log.append(f"{after}; run {searched.name}, manifest {flags['manifest'] and folder.name}: {contents}")
        self.note_what_nobody_could_tell(flags["manifest"])
        try:
            asked = FolderSettings.from_flags(flags)
            run_on(lambda _: nullcontext(self.stand_in), [searched], self.out, asked, lambda _: None)
        except UsageError as error:
            self.log.append(f"  stopped: {error}")
        else:
            self.check()

    def note_what_nobody_could_tell(self, manifest):
        """A photograph may be taken for a patient's if neither has a partner yet, and it lies where the line says."""
        for line in manifest.read_text().splitlines()[1:] if manifest else ():
            name, patient = line.split(",")
            self.listed_file[patient] = manifest.parent / name
        for patient, file in self.listed_file.items():
            namesakes = [file] if file.exists() else self.root.rglob(file.name)
            self.lay_at_line.update((float(namesake.read_text()), patient) for namesake in namesakes)

    def check(self):
        rows = list(read_rows(self.out))
        self.log.append(f"  table: {[(row['path'], row['subject'], row.get('cdr_vertical')) for row in rows]}")
        assert len({row["path"] for row in rows}) == len(rows)
        shown = {(row.get("cdr_vertical"), row["subject"]) for row in rows}
        for row in (row for row in rows if row["subject"] and row.get("cdr_vertical")):
            photograph, subject = row["cdr_vertical"], row["subject"]
            earlier_photographs = {known for known, owner in self.owner_of.items() if owner == subject}
            assert earlier_photographs <= {photograph}, f"{subject} was given another photograph"
            if self.owner_of.setdefault(photograph, subject) != subject:
                assert row["eye_referral"] == "review", f"{subject} passes on another's eye"
            assert subject == self.patient_of[photograph] or (photograph, subject) in self.lay_at_line
        for photograph, subject in self.owner_of.items():
            is_missing = photograph in self.were_deleted and (None, subject) in shown
            assert (photograph, subject) in shown or is_missing, f"{subject} has lost a result"
        subjects = {subject for _, subject in shown if subject}
        assert self.expected_patients <= subjects, "a patient has left the table"
        self.expected_patients = subjects


@pytest.mark.parametrize("seed", sorted({*range(SEEDS), *HARD_SEEDS}))
def test_no_result_changes_hands_or_is_lost(stand_in, tmp_path, monkeypatch, seed):
    for writer in ("write_parquet", "write_dictionary", "write_report"):  # they would take most of the time
        monkeypatch.setattr(f"retinaseg.cohort.outputs.writing.{writer}", lambda file, *_: file.touch())
    clinic = Clinic(tmp_path, stand_in, seed)
    try:
        for _ in range(STEPS):
            clinic.step()
    except AssertionError as error:
        error.add_note("\n".join(clinic.log))
        raise
