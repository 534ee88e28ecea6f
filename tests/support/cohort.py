"""Cohorts without networks: a "photograph" is text that begins with its CDR, or with the code of its error.

Further words may follow: `unreadable` for its disc, `rejected` for the whole photograph, `disc=0.9` for the disc's
quality score, `field=disc-centred`, `kind=wide-field`, `percentile=95`, `warning=CODE`, and `stranger` for an eye that
matches no other.
"""

import base64
import csv
import hashlib
from contextlib import nullcontext

import numpy as np
from typer.testing import CliRunner

from retinaseg import __version__
from retinaseg.catalogue.records import Models
from retinaseg.client import result_of
from retinaseg.cohort.backend import AnalysingBackend
from retinaseg.cohort.changes.stored import Compared
from retinaseg.errors import UsageError, refusal
from retinaseg.measures.units import pixel_size_on_retina
from retinaseg.visits import MEASURES, ComparisonNumbers, Thresholds, judge
from retinaseg.visits.records import Change
from service.cli import app
from tests.support.pictures import saved

MASK = base64.b64encode(saved(np.pad(np.full((4, 4), 255, np.uint8), 2))).decode()
PROVENANCE = {"version": __version__, "input_sha256": "", "weights_sha256": {}, "device": "cpu", "precision": "float32"}
FILES = "_mask", "overlay", "_probability", "disc_crop", "segments_file"
TASKS = {"vessel-ag-net": "vessel", "disc-cup-ag-net": "disc-cup", "disc-locator": "locator", "new": "disc-cup"}


def rows_of(out, name="results.csv"):
    with (out / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def column(out, name):
    return {row["path"]: row[name] for row in rows_of(out)}


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def pictures_match_the_table(out):
    named = {value for row in rows_of(out) for name, value in row.items() if name.endswith(FILES)}
    files = (file for file in out.glob("*/**/*") if file.is_file() and "disc-comparisons" not in file.parts)
    return named - {""} == {file.relative_to(out).as_posix() for file in files}


def thresholds(noise):
    """Twice the `noise` is the smallest change."""
    return Thresholds(measures={name: {"noise": noise, "factor": 2, "pairs": 20} for name in MEASURES})


def write_study(root, *lines):
    """Each line is a subject, a visit, an eye and a photograph's text. Returns the command's arguments."""
    write(root, {f"{k}.jpg": f"{line.split(',')[-1]} number={k}" for k, line in enumerate(lines)})
    manifest = "".join(f"{k}.jpg,{line.rpartition(',')[0]}\n" for k, line in enumerate(lines))
    write(root, {"m.csv": f"path,subject,visit,eye\n{manifest}"})
    return root, "--out", root / "out", "--manifest", root / "m.csv"


def cells(out, table, *names):
    return [tuple(row[name] for name in names) for row in rows_of(out, table)]


class StandIn(AnalysingBackend):
    """The backend of `retinaseg segment`. `sent` has the first word of each file that the last run segmented."""

    parallel = 2

    def __init__(self, monkeypatch):
        self.weights, self.defaults = dict.fromkeys(TASKS, "aa"), {"vessel-ag-net", "disc-cup-ag-net"}
        self.sent, self.compared, self.failure, self.stop_comparing_at = [], [], None, None
        monkeypatch.setattr("service.backends.run.local", self._connect)
        monkeypatch.setattr("retinaseg.cohort.outputs.report.PLOTTED", {})  # drawing would take most of each run

    def _connect(self, settings):
        self.settings = settings
        return nullcontext(self)

    def run(self, *arguments, status=0):
        """Returns what the command printed."""
        self.sent, self.compared = [], []
        result = CliRunner().invoke(app, ["segment", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        self.sent.sort()
        return result.output

    def models(self):
        shared = {"version": 1, "architecture": "ag-net", "description": "", "scores": {}, "terms": ""}
        return Models(
            models=[
                shared
                | {"name": name, "task": TASKS[name], "default": name in self.defaults, "sha256": sha256}
                | {"locator": None if TASKS[name] == "locator" else {"name": "disc-locator", "version": 1}}
                for name, sha256 in self.weights.items()
            ]
        )

    def analyse(self, content, models, options):
        self.sent.append(word := content.split()[0].decode("latin-1"))
        if self.failure or word in ("corrupt_image", "unknown_model"):
            raise refusal(self.failure or word, "It failed.")
        replies = {task: self._reply(content, task, model, options) for task, model in models.items()}
        given = [reply for reply in replies.values() if reply]
        warnings = {warning["code"]: warning for reply in given for warning in reply["warnings"]}
        grey = np.frombuffer(hashlib.sha512(content).digest(), np.uint8).reshape(8, 8) // 2 + 60
        return result_of(np.dstack([grey] * 3), replies, given[0] | {"warnings": list(warnings.values())})

    def compare(self, earlier, later):
        """Judges the CDR alone."""
        (old, *old_marks), (new, *new_marks) = (visit.photograph.decode().split() for visit in (earlier, later))
        self.compared.append((old, new))
        if new == self.stop_comparing_at:
            raise UsageError("Stopped.")
        numbers = ComparisonNumbers(same_eye=("stranger" in old_marks) == ("stranger" in new_marks))
        if not numbers.same_eye:
            numbers.not_judged["cdr_vertical"] = "different_eye"
        elif earlier.disc_cup_model != later.disc_cup_model:
            numbers.not_judged["cdr_vertical"] = "different_models"
        elif earlier.disc_withheld or later.disc_withheld:
            numbers.not_judged["cdr_vertical"] = "withheld"
        else:
            values = {"earlier": float(old), "later": float(new), "change": float(new) - float(old)}
            numbers.changes["cdr_vertical"] = Change(**values, smallest_change=0, uncertainty=0)
        return Compared(judge(numbers, thresholds(0.05)).model_dump_json(), b"two discs")

    def _reply(self, content, task, model, options):
        word, *marks = content.decode("latin-1").split()[:8]
        told = dict(mark.partition("=")[::2] for mark in marks)
        shared = {
            "model": {"name": model.split(":")[0], "version": 1, "architecture": "ag-net"},
            "locator": {"name": "disc-locator", "version": 1},
            "image": {"width": 8, "height": 8},
            "pixel_size_um": options.pixel_size_um
            and pixel_size_on_retina(options.pixel_size_um, options.axial_length_mm),
            "axial_length_mm": options.axial_length_mm,
            "warnings": [{"code": told["warning"], "message": ""}] if "warning" in told else [],
            "field": told.get("field"),
            "picture": {"kind": told["kind"]} if "kind" in told else None,
            "quality": {"score": 0.1, "grade": "reject", "reasons": ["blur", "dark"]}
            if "rejected" in told
            else {"score": 0.9, "grade": "good", "reasons": []},
            "provenance": PROVENANCE,
        }
        if task == "vessel":
            withheld = ["poor_quality"] * ("rejected" in told)
            density = None if withheld and not options.keep_doubtful else 0.1
            ruler = shared["model"] | {"name": told.get("ruler", "disc-cup-ag-net")}
            return shared | {"mask": MASK, "vessel_density": density, "withheld": withheld, "disc_model": ruler}
        if word == "disc_not_found":
            return None
        cdr, disc = (
            float(word) if word[0] == "0" else 0.5,
            {"score": told.get("disc", 0.8), "grade": "good", "reasons": []},
        )
        if withheld := ["disc_unreadable"] * ("unreadable" in told):
            cdr, disc = cdr if options.keep_doubtful else None, {"score": 0.1, "grade": "reject", "reasons": ["shadow"]}
        return shared | {
            "withheld": withheld,
            "disc_quality": disc,
            "cdr_percentile": told.get("percentile"),
            **dict.fromkeys(("cdr_interval", "cup", "rim")),
            **dict.fromkeys(("disc_mask", "cup_mask"), MASK),
            "eye": options.eye,
            "eye_source": "caller" if options.eye else None,
            "cup_style": options.cup_style,
            "cdr": {"vertical": cdr, "horizontal": None, "area": None},
            "disc": dict.fromkeys(("x", "y", "width", "height", "area"), 1),
        }
