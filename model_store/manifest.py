"""The schema of `manifest.json`, format 4. `upgrades.py` fills in what earlier formats lack."""

from bisect import bisect_left
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from model_store.upgrades import upgraded

FORMAT_VERSION = 4
TERMS = "For research only, as the data sets that trained it require. Not a medical device."

Task = Literal["vessel", "disc-cup", "locator"]
BUILT_IN_ARCHITECTURES = "u-net", "m-net", "gf-net", "ag-net", "std-net", "linknet"
ARCHITECTURE_GROUP = "retinaseg.architectures"  # the entry points by which installed packages add their own
Precision = Literal["auto", "float32"]
Levelling = Literal["none", "global", "local", "contrast"]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
CHANNELS: dict[Task, tuple[str, ...]] = {
    "vessel": ("vessel", "artery"),
    "disc-cup": ("disc", "cup"),
    "locator": ("disc",),
}
FLAWS = ("blur", "haze", "dark", "glare", "shadow")  # the channels of a locator's output `flaws`
# What a locator's classifier tells apart. `crop` is a close crop of the disc, and `other` a retina of any other kind.
CLASSES = (
    *("colour", "red-free", "crop", "infrared", "autofluorescence", "angiogram"),
    *("wide-field", "other", "not-retina"),
)
FAMILIAR = CLASSES[:6]  # the classes from which a distance is given
KIND_OUTPUTS = (*(f"class_{name}" for name in CLASSES), *(f"distance_{name}" for name in FAMILIAR))
# Signs of disease. `hidden_retina` means that lesions hide much of the retina, `opacity` is that of a cataract, and
# `floaters` are bright specks in the vitreous.
FINDINGS = ("lesions", "myopia", "hidden_retina", "opacity", "floaters")


class StrictModel(BaseModel):
    """An immutable table whose unknown keys are errors that name the valid ones."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        unknown = [key for key in values if key not in cls.model_fields] if isinstance(values, dict) else []
        if unknown:
            raise ValueError(f"unknown key {unknown[0]!r}; the valid keys are {', '.join(cls.model_fields)}")
        return values


class Network(StrictModel):
    """An architecture and its arguments. The defaults are the shipped size."""

    architecture: str  # only ever a name to look up, so that no checkpoint can have code imported
    width: int = Field(16, ge=1, le=128)
    finest_width: int | None = Field(None, ge=1, le=256)  # of level 0, in place of `width`
    norm: Literal["batch", "group"] = "batch"
    decoder_convolutions: int = Field(2, ge=1, le=8)
    patch: Literal[1, 2, 4] = 2  # each patch x patch block of pixels is folded into channels
    levelling: Levelling = "global"
    texture_block: bool = True  # STD-Net only
    outputs: Literal[1, 2] = 2
    fovea: bool = False  # LinkNet only: a map of the fovea
    flaws: bool = False  # LinkNet only: how strong each of `FLAWS` is
    kinds: bool = False  # LinkNet only: which of `CLASSES` the picture is, and how far it is from each of `FAMILIAR`
    findings: bool = False  # with `kinds`: which of `FINDINGS` the picture shows

    @field_validator("architecture")
    @classmethod
    def _installed(cls, name: str) -> str:
        if name.strip().lower() in BUILT_IN_ARCHITECTURES:
            return name.strip().lower()
        registered = entry_points(group=ARCHITECTURE_GROUP).names
        if name not in registered:
            names = ", ".join(map(repr, (*BUILT_IN_ARCHITECTURES, *sorted(registered))))
            raise ValueError(f"{name[:64]!r} is unknown. Install the package that provides it, or use one of {names}")
        return name

    @model_validator(mode="after")
    def _buildable(self) -> Self:
        if self.finest_width and self.architecture == "linknet":
            raise ValueError("finest_width is not for linknet")
        if self.levelling == "contrast" and self.architecture == "linknet":
            raise ValueError("the levelling `contrast` is not for linknet")
        if self.findings and not self.kinds:
            raise ValueError("findings needs kinds")
        return self


def output_names(task: Task, network: Network) -> tuple[str, ...]:
    if task != "locator":
        return CHANNELS[task][: network.outputs]
    names = ["disc", "fundus", "right_eye"]
    if network.fovea:
        names.append("fovea")
    if network.flaws:
        names += FLAWS
    if network.kinds:
        names += KIND_OUTPUTS
    if network.findings:
        names += FINDINGS
    return tuple(names)


class Geometry(StrictModel):
    """What the network is shown. The disc's crop has the radius `reach` disc diameters + `margin` field diameters."""

    size: int = Field(ge=32, le=4096, multiple_of=32)
    gamma: float = Field(1.0, gt=0)
    polar: bool = False
    wrap: int = Field(0, ge=0, multiple_of=16)  # more polar columns a side, so that the seam at angle 0 has context
    reach: float = Field(0.8, ge=0)
    margin: float = Field(0.0, ge=0)
    second_look: bool = False  # disc-cup: centre the crop on the outline found, and average with its mirror image

    @property
    def shape(self) -> tuple[int, int]:
        """The network input's rows and columns."""
        return self.size, self.size + (2 * self.wrap if self.polar else 0)


class Reference(StrictModel):
    name: Name
    version: int = Field(ge=1)

    def __str__(self) -> str:
        return f"{self.name}:{self.version}"


class Interval(StrictModel):
    """The vertical CDR's 90% interval reaches `floor + scale * doubt` each way; see `DiscCup.doubt`."""

    floor: float = Field(ge=0)
    scale: float = Field(ge=0)

    def reach(self, doubt: float) -> float:
        return self.floor + self.scale * doubt


class Regression(StrictModel):
    """A weighted sum of named features."""

    weights: dict[str, float]
    bias: float

    def of(self, features: Mapping[str, float]) -> float:
        return self.bias + sum(weight * features[name] for name, weight in self.weights.items())


class Grading(Regression):
    """The logit of a quality score: a photograph's in a locator, a disc's in a disc-cup checkpoint."""

    fatal: dict[str, Annotated[float, Field(ge=0, lt=1)]] = {}  # locator: by flaw, the strength that alone rejects
    faults: dict[str, Regression] = {}  # disc-cup: by reason, a sum that alone rejects the disc when it is positive
    usual: dict[str, float] = {}  # disc-cup: the features of a clear disc, from which a poor grade's reasons are told


class Familiarity(Regression):
    """When a photograph is unfamiliar. The sum is added to the logarithm of its distance from the familiar ones."""

    other_from: float = Field(gt=0, lt=1)  # the probability of the class `other` that alone makes it unfamiliar


class HealthyEyes(StrictModel):
    """The reference population of `cdr_percentile`."""

    population: str
    cdrs: tuple[float, ...] = Field(min_length=2)  # each eye's vertical CDR in the network's own style, in rising order

    def percentile(self, cdr: float) -> float:
        return 100 * bisect_left(self.cdrs, cdr) / len(self.cdrs)


class Provenance(StrictModel):
    """How the weights were made. `start` lists the checkpoints that they descend from, oldest first."""

    description: str
    recipe: dict[str, Any] | None = None
    data: dict[str, int] = {}  # training photographs by set
    data_sha256: str | None = None  # of the sets' files
    start: tuple[str, ...] = ()
    teacher: str | None = None  # where the recipe names one
    chosen_step: int | None = None  # the step whose weights these are
    training_seconds: float | None = None  # processor time on a CPU, clock time on a GPU


class Manifest(StrictModel):
    format_version: Literal[1, 2, 3, 4] = 4
    name: Name
    version: int = Field(1, ge=1)
    task: Task
    network: Network
    input: Geometry
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]]  # by output channel, in the channels' order
    locator: Reference | None = None
    outputs: tuple[str, ...] = ()  # the channels of all the network's outputs, in order
    cup_style: Literal["narrow"] | None = None  # what the network learnt, if it learnt one style
    cdr_interval: Interval | None = None
    wide_cdr_interval: Interval | None = None
    healthy_eyes: HealthyEyes | None = None
    faint_threshold: float | None = Field(None, gt=0, lt=1)  # a vessel is continued while its ridge stays above this
    grading: Grading | None = None
    familiarity: Familiarity | None = None  # locator
    sha256: str = ""
    provenance: Provenance
    scores: dict[str, dict[str, dict[str, float]]] = {}  # split, data set, measure
    terms: str = TERMS

    @model_validator(mode="before")
    @classmethod
    def _in_todays_format(cls, fields: Any) -> Any:
        return upgraded(fields) if isinstance(fields, dict) else fields

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if (self.task == "locator") != (self.network.architecture == "linknet"):
            raise ValueError("linknet is the architecture of the locator task, and of no other")
        if (self.task == "locator") != (self.locator is None):
            raise ValueError("a vessel or disc-cup checkpoint names its locator, and a locator names none")
        channels = CHANNELS[self.task][: 2 if self.task == "disc-cup" else self.network.outputs]
        if set(self.thresholds) != set(channels) or (self.task == "disc-cup" and self.network.outputs != 2):
            raise ValueError(f"this checkpoint needs one output and one threshold for each of {', '.join(channels)}")
        if self.outputs and self.outputs != output_names(self.task, self.network):
            raise ValueError(f"this network's outputs are {', '.join(output_names(self.task, self.network))}")
        if self.grading and not (self.network.flaws or self.task == "disc-cup"):
            raise ValueError("grading needs network.flaws, or the disc-cup task")
        if self.network.kinds != (self.familiarity is not None):
            raise ValueError("network.kinds and familiarity go together")
        return self

    @property
    def reference(self) -> Reference:
        return Reference(name=self.name, version=self.version)
