"""The options of a request and the replies, as OpenAPI describes them. A field that was not asked for is left out."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from model_store.manifest import Architecture, Task
from model_store.photograph import Eye

Number = Annotated[float, AfterValidator(lambda value: float(f"{value:.6g}")), Field(allow_inf_nan=False)]
Png = Annotated[str, Field(json_schema_extra={"contentEncoding": "base64", "contentMediaType": "image/png"})]
Format = Literal["json", "png", "overlay"]


class Options(BaseModel):
    model: str | None = Field(None, description="A checkpoint's `name` or `name:version`. Default: the task's.")
    format: Format | None = Field(None, description="Default: `json`, or `png` with `Accept: image/png`.")
    force: bool = Field(False, description="Segment even what doesn't look like a fundus, with a warning.")
    eye: Eye | None = Field(None, description="Default: the DICOM tag, else told from the photograph.")
    pixel_size_um: float | None = Field(None, ge=0.001, le=10_000, description="Default: the DICOM tag.")
    preview: bool = Field(False, description="Add the photograph as a JPEG, for a browser that can't show the file.")


class VesselOptions(Options):
    artery_vein: bool = Field(False, description="Add the masks of arteries and veins.")
    measure: bool = Field(False, description="Add calibre, tortuosity, CRAE, CRVE and the other measurements.")


class Locator(BaseModel):
    name: str
    version: int


class ModelUsed(Locator):
    architecture: Architecture


class Size(BaseModel):
    width: int
    height: int


class Caution(BaseModel):
    code: str
    message: str


class Timing(BaseModel):
    decode: float = Field(description="From the file to the networks' inputs.")
    queue: float = Field(description="Waiting for a thread, a worker or batch mates.")
    inference: float = Field(description="This picture's share of the networks' time, the locator's included.")
    encode: float = Field(description="From the network's outputs to masks and measurements.")
    total: float = Field(description="From the request's first byte, the upload included.")


class Length(BaseModel):
    px: Number
    disc_diameters: Number | None
    um: Number | None = Field(None, description="Given when the pixel size is known.")


class PerLength(BaseModel):
    per_px: Number
    per_disc_diameter: Number | None
    per_um: Number | None = Field(None, description="Given when the pixel size is known.")


class Tree(BaseModel):
    """All vessels, or one kind of them."""

    density: Number
    length_density: PerLength
    mean_calibre: Length | None
    tortuosity: Number | None


class Equivalent(BaseModel):
    """CRAE or CRVE. `value` is null with fewer than six vessels in the ring."""

    value: Length | None
    count: int
    widths_px: list[Number]


class VesselMeasures(BaseModel):
    vessels: Tree
    arteries: Tree | None
    veins: Tree | None
    fractal_dimension: Number | None
    branch_points: int
    crae: Equivalent | None
    crve: Equivalent | None
    avr: Number | None
    disc_diameter_px: Number | None
    experimental: list[str] = Field(description="Measures that agree with experts' masks at an ICC below 0.8.")


class Rim(BaseModel):
    inferior: Length
    superior: Length
    nasal: Length | None
    temporal: Length | None
    narrowest_ratio: Number = Field(description="The narrowest rim over the disc's diameter on that ray: 0 to 0.5.")
    narrowest_angle: int = Field(description="Degrees clockwise from the top of the picture.")
    isnt: bool | None
    ist: bool | None
    is_rule: bool = Field(alias="is")
    profile_px: list[Number] = Field(description="The rim's width every 5 degrees, clockwise from the top.")


class Cdr(BaseModel):
    vertical: Number | None
    horizontal: Number | None
    area: Number | None


class CdrInterval(BaseModel):
    low: Number
    high: Number
    level: float


class Region(BaseModel):
    """The bounding box, from its top left corner, and the area, in pixels."""

    x: int
    y: int
    width: int
    height: int
    area: int


class Reply(BaseModel):
    model: ModelUsed
    locator: Locator
    image: Size
    pixel_size_um: Number | None
    warnings: list[Caution]
    timing_ms: Timing
    preview: str | None = Field(None, description="With `preview=true`: a base64 JPEG of at most 2048 pixels a side.")


class VesselReply(Reply):
    mask: Png
    vessel_density: Number = Field(description="Vessel pixels over the visible retina.")
    artery_mask: Png | None = None
    vein_mask: Png | None = None
    measurements: VesselMeasures | None = None


class DiscCupReply(Reply):
    disc_mask: Png = Field(description="The disc includes the cup.")
    cup_mask: Png
    eye: Eye | None
    eye_source: Literal["caller", "dicom", "photograph"] | None
    cdr: Cdr = Field(description="Each ratio is null where no cup is found.")
    cdr_interval: CdrInterval | None = Field(description="For the vertical CDR.")
    disc: Region
    cup: Region | None
    rim: Rim | None


class ModelEntry(ModelUsed):
    task: Task
    default: bool
    locator: Locator | None
    description: str
    scores: dict[str, dict[str, dict[str, float]]] = Field(description="By split, data set and measure.")
    sha256: str
    terms: str


class Models(BaseModel):
    models: list[ModelEntry]


class Health(BaseModel):
    status: Literal["live", "ready"]
    workers: int = Field(description="How many are ready.")


class Problem(BaseModel):
    """RFC 9457."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    request_id: str
