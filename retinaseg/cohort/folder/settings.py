"""The settings that a result folder remembers from run to run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError

from model_store.manifest import Precision, Task
from retinaseg.catalogue.options import TASKS, SegmentOptions
from retinaseg.errors import UsageError
from retinaseg.screening.marks import CutOff

MODEL_SETTINGS: dict[Task, str] = {"vessel": "vessel_model", "disc-cup": "disc_cup_model"}
CUT_OFFS = {"refer_cdr": "cdr_vertical", "refer_percentile": "cdr_percentile"}  # each with the column that it judges
OTHER_TASKS_SETTINGS = {"vessel": ("disc_cup_model", "cup_style", *CUT_OFFS), "disc-cup": ("vessel_model", "segments")}


class FolderSettings(SegmentOptions):
    """Each field has a flag of the same name. In what a run is asked for, only the fields that are set count."""

    model_config = ConfigDict(frozen=True)

    task: Task | None = None  # None for both
    vessel_model: str | None = None
    disc_cup_model: str | None = None
    store: Path | None = None
    manifest: Path | None = None
    precision: Precision = "auto"
    dicom: bool = False
    probabilities: bool = False
    segments: bool = False
    patient_ids: bool = False
    refer_cdr: float | None = Field(default=None, ge=0, le=1)
    refer_percentile: float | None = Field(default=None, ge=0, le=100)
    thresholds: Path | None = None  # the journal keeps the file's content

    @classmethod
    def from_flags(cls, flags: dict[str, Any], forget: Iterable[str] = ()) -> Self:
        """A flag that is None or False was left out. A setting to `forget` is set to its default."""
        given = {name: value for name, value in flags.items() if value is not None and value is not False}
        if given.keys() >= CUT_OFFS.keys():
            raise UsageError("Give --refer-cdr or --refer-percentile, not both.")
        if given.keys() & CUT_OFFS:
            if given.get("task") == "vessel":
                raise UsageError("A referral needs the cup-to-disc ratio. Leave out --task vessel.")
            given = dict.fromkeys(CUT_OFFS) | given  # a cut-off replaces a remembered one of the other kind
        for flag in forget:
            name = flag.lstrip("-").replace("-", "_")
            if name not in cls.model_fields:
                known = ", ".join(name.replace("_", "-") for name in cls.model_fields)
                raise UsageError(f"There is no setting {flag!r} to forget. Use one of: {known}.")
            given.setdefault(name, cls.model_fields[name].default)
        try:
            return cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UsageError(f"--{str(fault['loc'][0]).replace('_', '-')}: {fault['msg']}.") from None

    @property
    def cut_off(self) -> CutOff | None:
        for name, column in CUT_OFFS.items():
            value = getattr(self, name)
            if value is not None:
                return CutOff(column, value)
        return None

    @property
    def tasks(self) -> tuple[Task, ...]:
        return (self.task,) if self.task else TASKS

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named fields that were set."""
        return {name: getattr(self, name) for name in names if name in self.model_fields_set}

    def for_run(self, asked: Self) -> tuple[Self, Self]:
        """Returns the remembered settings updated with this run's options, and this run's options alone.

        Options for a task that will not run are dropped.
        """
        given = asked.given(*asked.model_fields_set)
        if "task" not in given and self.task and any(map(given.get, OTHER_TASKS_SETTINGS[self.task])):
            given["task"] = None  # the folder ran one task, so an option for the other turns on both
        if task := given.get("task", self.task):
            given = {name: value for name, value in given.items() if name not in OTHER_TASKS_SETTINGS[task]}
        return self.model_copy(update=given), type(self)(**given)

    def for_the_record(self) -> dict[str, Any]:
        """As run.json gives them. That file may be shared, so it names no folder of the user's."""
        models = {task: getattr(self, MODEL_SETTINGS[task]) for task in self.tasks}
        files = {
            name: file and file.name for name, file in (("manifest", self.manifest), ("thresholds", self.thresholds))
        }
        rest = self.model_dump(mode="json", exclude={"task", "store", *files, *MODEL_SETTINGS.values()})
        return {"models": models} | files | rest

    def as_flags(self, but: set[str]) -> str:
        """The settings that differ from their defaults, as they would be typed."""
        changed = self.model_dump(exclude_defaults=True, exclude=but)
        words = []
        for name, value in changed.items():
            words.append(f"--{name.replace('_', '-')}")
            if value is not True:
                words.append(str(value))
        return " ".join(words)
