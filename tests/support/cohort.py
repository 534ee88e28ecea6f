"""Cohorts without networks: a "photograph" is text that begins with its CDR, or with the code of its error."""

import base64
import csv
from contextlib import nullcontext

import numpy as np
from typer.testing import CliRunner

from retinaseg import __version__
from retinaseg.client import result_of
from retinaseg.cohort.backend import AnalysingBackend
from retinaseg.errors import refusal
from retinaseg.result.records import Models
from service.cli import app
from tests.support.pictures import saved

MASK = base64.b64encode(saved(np.zeros((8, 8), np.uint8))).decode()
PROVENANCE = {"version": __version__, "input_sha256": "", "weights_sha256": {}, "device": "cpu", "precision": "float32"}
FILES = "_mask", "overlay", "_probability"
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
    return named - {""} == {file.relative_to(out).as_posix() for file in out.glob("*/**/*") if file.is_file()}


class StandIn(AnalysingBackend):
    """The backend of `retinaseg segment`. `sent` has the first word of each file that the last run segmented."""

    parallel = 2

    def __init__(self, monkeypatch):
        self.weights, self.defaults = dict.fromkeys(TASKS, "aa"), {"vessel-ag-net", "disc-cup-ag-net"}
        self.sent, self.failure = [], None
        monkeypatch.setattr("service.backends.run.local", self._connect)
        monkeypatch.setattr("retinaseg.cohort.outputs.report.PLOTTED", {})  # drawing would take most of each run

    def _connect(self, settings):
        self.settings = settings
        return nullcontext(self)

    def run(self, *arguments, status=0):
        """Returns what the command printed."""
        self.sent = []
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
        replies = {task: self._reply(word, task, model, options) for task, model in models.items()}
        given = [reply for reply in replies.values() if reply]
        warnings = {warning["code"]: warning for reply in given for warning in reply["warnings"]}
        return result_of(np.zeros((8, 8, 3), np.uint8), replies, given[0] | {"warnings": list(warnings.values())})

    def _reply(self, word, task, model, options):
        shared = {
            "model": {"name": model.split(":")[0], "version": 1, "architecture": "ag-net"},
            "locator": {"name": "disc-locator", "version": 1},
            "image": {"width": 8, "height": 8},
            "pixel_size_um": options.on_retina(options.pixel_size_um),
            "axial_length_mm": options.axial_length_mm,
            "warnings": [],
            "provenance": PROVENANCE,
        }
        if task == "vessel":
            return shared | {"mask": MASK, "vessel_density": 0.1}
        if word == "disc_not_found":
            return None
        return shared | {
            **dict.fromkeys(("cdr_interval", "cup", "rim")),
            **dict.fromkeys(("disc_mask", "cup_mask"), MASK),
            "eye": options.eye,
            "eye_source": "caller" if options.eye else None,
            "cup_style": options.cup_style,
            "cdr": {"vertical": float(word) if word[0] == "0" else 0.5, "horizontal": None, "area": None},
            "disc": dict.fromkeys(("x", "y", "width", "height", "area"), 1),
        }
