"""A recipe: one TOML file that says what to train, on what, and how."""

import math
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidationError, model_validator

from model_store.manifest import Geometry, Name, Network, StrictModel, Task
from model_store.store import DEFAULTS, explain
from training.errors import TrainingError

RECIPES = Path(__file__).parent / "recipes"
Shares = dict[str, Annotated[float, Field(gt=0)]]
Share = Annotated[float, Field(gt=0, le=1)]
Whole = Annotated[int, Field(ge=0)]


class Data(StrictModel):
    """Sets by their folder under `--data` ("." is that folder itself), each with its share of the examples."""

    sets: Shares = Field(default_factory=dict)
    model_labelled: Shares = Field(default_factory=dict)  # the teacher labels their photographs
    model_labelled_limit: int = Field(1000, ge=1)  # photographs a set
    model_labelled_grade: Literal["good", "usable", "reject"] = "reject"  # the worst quality that is still labelled
    leave_out: tuple[str, ...] = ()  # model-labelled photographs that must not train, by their file names
    blend: dict[str, Share] = Field(default_factory=dict)  # vessels, by set: the teacher's share in its labels
    degraded: float = Field(0.0, ge=0, le=1)  # vessels: the share of degraded copies, which keep the clear labels
    distractors: float = Field(0.0, ge=0, le=1)  # vessels and locator: the share with drawn haemorrhages or scars
    crop: int | None = Field(None, ge=32, multiple_of=32)  # vessels: train on crops, not on whole pictures
    augment: bool = True
    cup_warp: float = Field(0.0, ge=0, le=1)  # the share of examples whose cup is drawn smaller or larger
    cup_styles: Shares = Field(default_factory=dict)  # by set: the power that turns its cups into the narrow style
    hard_cases: bool = False  # disc-cup and locator: drawn disease, degraded copies and other cameras' looks


class Teaching(StrictModel):
    """How a vessel teacher labels a photograph."""

    # The teacher's maps of up to four turned and mirrored views are averaged. Each is shown at this share of full size.
    view_scales: tuple[Share, ...] = Field((1, 1), min_length=1, max_length=4)
    sharpen_arteries: bool = False  # push the probability of artery rather than vein away from a half


class Loss(StrictModel):
    """Weights beside the cross-entropy's 1."""

    dice: float = Field(1.0, ge=0)
    side_outputs: float = Field(0.3, ge=0)
    artery: float = Field(0.15, ge=0)
    centre_line: float = Field(0.0, ge=0)
    flaws: float = Field(2.0, ge=0)  # a locator's
    structure: float = Field(0.0, ge=0)  # STD-Net's mu x lambda, on the mean over pixels
    texture: float = Field(0.0, ge=0)  # STD-Net's mu, likewise


class Schedule(StrictModel):
    steps: int = Field(ge=1)
    batch: int = Field(8, ge=1)  # in each process
    optimiser: Literal["adam", "adamw", "muon"] = "adamw"
    rate: float = Field(0.003, gt=0)
    new_layer_rate: float | None = Field(None, gt=0)  # for layers that the starting weights don't fill
    weight_decay: float = Field(0.05, ge=0)  # AdamW only
    cosine: bool = True
    warm_up: int = Field(50, ge=0)
    average: float = Field(0.0, ge=0, lt=1)  # decay of the running average of the weights; 0 for none
    keep_start: float = Field(0.0, ge=0, lt=1)  # the starting weights' share in those validated and published
    freeze_norm: bool = False  # keep the starting weights' batch statistics, which small batches would spoil
    mixed_precision: bool = True
    choose: Literal["best", "last", "last-or-start"] = "best"  # which step's weights are published
    validate_every: int = Field(500, ge=1)
    save_every: int = Field(100, ge=1)
    seed: int = Field(0, ge=0)


class QualityData(StrictModel):
    """What a locator's quality score is fitted to, after training."""

    graded: tuple[str, ...] = ()  # sets with graders' verdicts
    degraded: dict[str, Whole] = Field(min_length=1)  # by set: how many photographs get degraded copies
    copies: Whole = Field(5, ge=1)
    vessel: str = "vessel-ag-net:1"  # the checkpoint whose densities are compared

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, table: Any) -> Any:
        """Format 1 calls `degraded` by another name, and names a disc-cup checkpoint, which now grades itself."""
        if not isinstance(table, dict):
            return table
        return {"degraded" if key == "spoilt" else key: value for key, value in table.items() if key != "disc_cup"}


class DiscQualityData(StrictModel):
    """What a disc-cup checkpoint's `disc_quality` is fitted to, after training."""

    degraded: dict[str, Whole] = Field(min_length=1)  # by set: how many photographs get degraded copies
    copies: Whole = Field(5, ge=1)
    real: dict[str, Whole] = Field(default_factory=dict)  # by set: how many are taken as they are, right or wrong


class HealthyEyesData(StrictModel):
    """The reference of `cdr_percentile`: the eyes without glaucoma in one of `data.sets`."""

    set: str
    population: str  # who they are, in words


class KindsData(StrictModel):
    """What a locator's head for the kind of picture is fitted to, after training. The strings name folders."""

    backbone: str  # ConvNeXt Atto's weights: a model on Hugging Face, or a safetensors file
    photographs: dict[str, Whole] = Field(min_length=4)  # by set: how many ordinary photographs
    wide_field: str
    other_kinds: str  # with a folder for each kind. All but `infrared` stand for unfamiliar pictures.
    not_retina: str
    leave_out: tuple[str, ...] = ()  # files under `other_kinds`


class FindingsData(StrictModel):
    """What a locator's findings are fitted to, after its kinds. Each table says how many photographs a set gives."""

    diagnosed: dict[str, Whole] = Field(min_length=1)  # sets that say which eyes are diseased
    healthy: dict[str, Whole] = Field(default_factory=dict)  # sets whose eyes have no lesions and no myopic changes


class ThresholdChoice(StrictModel):
    """How a vessel checkpoint's thresholds are set, after training."""

    sets: tuple[str, ...] = ()  # whose validation photographs choose the threshold. Default: all of `data.sets`.
    with_training: bool = False  # their training photographs choose it too, where validation has too few
    faint: float | None = Field(None, gt=0, lt=0.5)  # faint vessels are continued down to this. Default: the start's.


class Recipe(StrictModel):
    name: Name
    task: Task
    description: str = ""
    start: str | None = None  # a checkpoint's name, name:version or folder
    teacher: str | None = None  # likewise. Without one, `start` teaches.
    locator: str = DEFAULTS["locator"]
    network: Network
    input: Geometry
    data: Data
    teaching: Teaching = Teaching()
    loss: Loss = Loss()
    quality: QualityData | None = None
    kinds: KindsData | None = None
    findings: FindingsData | None = None
    disc_quality: DiscQualityData | None = None
    healthy_eyes: HealthyEyesData | None = None
    thresholds: ThresholdChoice = ThresholdChoice()
    train: Schedule

    @property
    def coarsest_pixel(self) -> int:
        """How many of the picture's pixels one pixel of an M-Net's centre spans. Its sides are multiples of this."""
        return 16 * self.network.patch

    @property
    def crop(self) -> int:
        """The side of a training example: `data.crop`, rounded up to fit the network, and at most the whole picture."""
        wanted = self.data.crop or self.input.size
        fitting = math.ceil(wanted / self.coarsest_pixel) * self.coarsest_pixel
        return min(fitting, self.input.size)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.task == "locator") != (self.network.architecture == "linknet"):
            raise ValueError("linknet is the architecture of the locator task, and of no other")
        outputs = 1 if self.task == "locator" else 2
        if self.task != "vessel" and self.network.outputs != outputs:
            raise ValueError(f"network.outputs must be {outputs} for the {self.task} task")
        if not self.data.sets and (self.task == "locator" or not self.data.model_labelled):
            raise ValueError("data.sets is empty. Only vessels, disc and cup can learn from data.model_labelled alone.")
        if (self.data.model_labelled or self.data.blend) and not (self.teacher or self.start):
            raise ValueError("data.model_labelled and data.blend need `teacher` or `start`")
        named_sets = {
            "data.cup_styles": self.data.cup_styles,
            "data.blend": self.data.blend,
            "thresholds.sets": self.thresholds.sets,
            "healthy_eyes.set": [self.healthy_eyes.set] if self.healthy_eyes else [],
        }
        for key, names in named_sets.items():
            if stray := set(names) - set(self.data.sets):
                raise ValueError(f"{key} names {stray.pop()}, which is not in data.sets")
        if self.task != "vessel" and (self.data.blend or self.data.degraded):
            raise ValueError("data.blend and degraded are for the vessel task. The others have data.hard_cases.")
        if self.task == "disc-cup" and self.data.distractors:
            raise ValueError("data.distractors is for the vessel and locator tasks. This one has data.hard_cases.")
        if self.task != "locator" and (self.network.fovea or self.network.flaws):
            raise ValueError("network.fovea and network.flaws are for the locator task")
        if (self.network.flaws and not self.data.hard_cases) or (self.quality and not self.network.flaws):
            raise ValueError("quality needs network.flaws, and that needs data.hard_cases")
        if self.findings and not self.kinds:
            raise ValueError("the table `findings` needs the table `kinds`")
        if self.network.kinds:
            raise ValueError("network.kinds is set by the table `kinds`, or taken from the start")
        if (self.kinds and self.task != "locator") or (self.disc_quality and self.task != "disc-cup"):
            raise ValueError("kinds is for the locator task, and disc_quality for the disc-cup task")
        if self.train.keep_start and self.start is None:
            raise ValueError("train.keep_start needs `start`")
        if (self.loss.structure or self.loss.texture) and self.network.architecture != "std-net":
            raise ValueError("loss.structure and loss.texture need the architecture std-net")
        if self.task != "disc-cup" and (self.input.polar or self.input.second_look):
            raise ValueError("input.polar and input.second_look are for the disc-cup task")
        if self.input.reach == self.input.margin == 0:
            raise ValueError("input.reach or input.margin must be above 0")
        return self


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Key by key within each table. A key's own value, such as `data.sets`, is replaced whole."""
    return base | {
        key: base[key] | value if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def _tables(path: Path, beside: Path, within: tuple[Path, ...] = ()) -> dict[str, Any]:
    places = (beside / path, beside / f"{path}.toml", RECIPES / f"{path}.toml")
    file = next((place.resolve() for place in places if place.is_file()), None)
    if file is None:
        shipped = sorted(recipe.relative_to(RECIPES).with_suffix("").as_posix() for recipe in RECIPES.rglob("*.toml"))
        raise TrainingError(f"There is no recipe {path}. Give a TOML file, or one of: {', '.join(shipped)}")
    if file in within:
        raise TrainingError(f"{file} extends itself")
    try:
        tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise TrainingError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise TrainingError(f"{file}: {error}") from error
    if "extends" not in tables:
        return tables
    return merged(_tables(Path(str(tables.pop("extends"))), file.parent, (*within, file)), tables)


def _as_meant(table: dict[str, Any], model: type[StrictModel], within: str = "") -> dict[str, Any]:
    """The table with its named choices in lower case. Refuses what pydantic would quietly turn into another number."""
    meant = dict(table)
    for key, value in table.items():
        annotation = model.model_fields[key].annotation if key in model.model_fields else Any
        types = (annotation, *get_args(annotation))
        inner = next((kind for kind in types if isinstance(kind, type) and issubclass(kind, StrictModel)), None)
        if inner and isinstance(value, dict):
            meant[key] = _as_meant(value, inner, f"{key}.")
            continue
        if isinstance(value, str) and value.strip().lower() in types:
            meant[key] = value.strip().lower()
        for number in value.values() if isinstance(value, dict) else [value]:
            _check_number(f"{within}{key}", number, types)
    return meant


def _check_number(key: str, number: object, types: tuple[Any, ...]) -> None:
    """`types` holds the key's annotation and its arguments, such as the choices of a `Literal`."""
    if isinstance(number, bool) and bool not in types and Any not in types:
        raise TrainingError(f"{key} can't be {str(number).lower()}: it is no switch")
    is_count = int in types or Whole in types or any(isinstance(choice, int) for choice in types)
    if is_count and not isinstance(number, int) and re.fullmatch(r"\d{1,3}\.\d+", str(number)):
        raise TrainingError(f"{key} is a count, and {number} may mean thousands. Write it with no point, as 3 or 3000.")


def read_recipe(path: Path) -> Recipe:
    """A TOML file, or a shipped recipe's name. Its key `extends` names another, whose values it takes and changes."""
    try:
        return Recipe.model_validate(_as_meant(_tables(path, Path()), Recipe))
    except ValidationError as error:
        raise TrainingError(f"{path}: {explain(error)}") from error


def shipped_recipe(name: str) -> Recipe | None:
    return next((read_recipe(file) for file in RECIPES.glob("*.toml") if file.stem == name), None)


def is_shipped(recipe: Recipe) -> bool:
    return any(read_recipe(file) == recipe for file in RECIPES.glob(f"{recipe.name}*.toml"))
