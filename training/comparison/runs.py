"""Trains each row of the papers' tables from scratch, and scores it. What is already done is not done again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from model_store.manifest import Manifest
from model_store.store import Store
from training.datasets import fingerprint, read_set
from training.datasets.public import VESSEL_SETS
from training.errors import TrainingError
from training.evaluation import evaluate
from training.evaluation.report import Report
from training.fitting.manifests import sets_fingerprint
from training.fitting.run import fit
from training.recipe import Recipe, merged, read_recipe


@dataclass(frozen=True)
class Row:
    """`paper` is Acc, AUC, Sen, Spe and IOU, or the overlap errors of disc and cup, as the papers print them."""

    recipe: str
    label: str
    paper: tuple[float, ...]
    other_cameras: bool = False
    paper_seconds: tuple[float, ...] = ()  # training, and testing an image: AG-Net's Table 3, on a Titan X

    @property
    def is_baseline(self) -> bool:
        return self.recipe.endswith("-m-net")


ROWS = {
    "DRIVE": (
        Row("drive-u-net", "U-Net", (0.9681, 0.9836, 0.7897, 0.9854, 0.6834), True),
        Row("drive-m-net", "M-Net", (0.9674, 0.9829, 0.7680, 0.9868, 0.6726), True, (1800, 0.0691)),
        Row("drive-gf-net", "GF-Net", (0.9682, 0.9837, 0.7895, 0.9856, 0.6839), True),
        Row("drive-ag-net", "AG-Net", (0.9692, 0.9856, 0.8100, 0.9848, 0.6965), True, (2800, 0.0158)),
        Row("drive-bl", "BL", (0.9678, 0.9829, 0.7776, 0.9864, 0.6785)),
        Row("drive-bl-ls", "BL + Ls", (0.9684, 0.9842, 0.8236, 0.9827, 0.6948)),
        Row("drive-bl-lt", "BL + Lt", (0.9687, 0.9841, 0.8167, 0.9837, 0.6951)),
        Row("drive-blst", "BLST", (0.9691, 0.9859, 0.8201, 0.9837, 0.6984)),
        Row("drive-std-net", "STD-Net", (0.9695, 0.9863, 0.8151, 0.9846, 0.6995), True),
    ),
    "CHASE_DB1": (
        Row("chase-m-net", "M-Net", (0.9729, 0.9845, 0.7922, 0.9851, 0.6483)),
        Row("chase-ag-net", "AG-Net", (0.9743, 0.9863, 0.8186, 0.9848, 0.6669)),
    ),
    "ORIGA": (
        Row("origa-m-net", "M-Net + PT*", (0.071, 0.230)),
        Row("origa-ag-net-cartesian", "AG-Net, Cartesian", (0.069, 0.227)),
        Row("origa-ag-net-fixed", "AG-Net + PT", (0.067, 0.217)),
        Row("origa-ag-net", "AG-Net + PT*", (0.061, 0.212)),
        Row("origa-bl", "BL", (0.065, 0.217)),
        Row("origa-bl-ls", "BL + Ls", (0.063, 0.211)),
        Row("origa-bl-lt", "BL + Lt", (0.064, 0.213)),
        Row("origa-blst", "BLST", (0.063, 0.210)),
        Row("origa-std-net", "STD-Net + PT*", (0.063, 0.208)),
    ),
    "REFUGE": (
        Row("refuge-u-net", "U-Net", (0.171, 0.257)),
        Row("refuge-m-net", "M-Net", (0.204, 0.231)),
        Row("refuge-ag-net", "AG-Net", (0.178, 0.220)),
        Row("refuge-std-net", "STD-Net", (0.168, 0.217)),
    ),
}


def chosen_rows(data: Path, names: Sequence[str]) -> list[Row]:
    """The rows with these recipes or, with no names, those of every set that the folder holds."""
    if not names:
        at_hand = [name for name in ROWS if (data / name).is_dir()]
        if not at_hand:
            raise TrainingError(f"{data} holds none of the papers' sets: {', '.join(ROWS)}.")
        return [row for name in at_hand for row in ROWS[name]]
    by_recipe = {row.recipe: row for rows in ROWS.values() for row in rows}
    if unknown := set(names) - set(by_recipe):
        raise TrainingError(f"There is no row {unknown.pop()}. The rows are {', '.join(by_recipe)}.")
    return [by_recipe[name] for name in names]


def narrowed(recipe: Recipe) -> Recipe:
    """The paper's recipe at a size that a CPU trains in minutes: a width of 16, for 2,000 steps."""
    tables = merged(
        recipe.model_dump(),
        {
            "network": {"width": 16, "norm": "batch", "decoder_convolutions": 2, "patch": 2, "levelling": "global"},
            "input": {"gamma": 1},
            "data": {"augment": True},
            "loss": {"dice": 1, "side_outputs": 0.3 * recipe.loss.side_outputs},
            "train": {"steps": 2000, "optimiser": "adamw", "rate": 0.003, "cosine": True, "warm_up": 50}
            | {"average": 0.99, "validate_every": 2000, "save_every": 500},
        },
    )
    if recipe.task == "vessel":
        # Under 256, the coarsest guided filter's window is wider than the crop, and whole photographs then go wrong.
        vessels = {"network": {"levelling": "local"}, "input": {"size": 1024}, "data": {"crop": 256}}
        # Levelling gives about ten times the contrast, so a tenth of mu. Twice the resolution takes twice the lambda.
        demixing = {"structure": recipe.loss.structure / 5, "texture": recipe.loss.texture / 10}
        tables = merged(tables, vessels | {"loss": demixing})
    else:  # half the resolution, so half the lambda
        tables = merged(tables, {"input": {"size": 128}, "loss": {"structure": recipe.loss.structure / 2}})
    return Recipe.model_validate(tables)


def vessel_test_sets(data: Path) -> list[str]:
    """The vessel sets at hand that have a test split, which ARIA as first published has not."""
    found = (name for name in VESSEL_SETS if (data / name).is_dir())
    return [name for name in found if any(sample.split == "test" for sample in read_set(data, name, "vessel"))]


@dataclass(frozen=True)
class Study:
    """The runs of one size. Their weights stay in `folder`. Their reports, which the tables need, may lie elsewhere.

    A kept report stands for its run, so the rows of one table can be trained on different days and machines.
    """

    folder: Path
    paper_size: bool
    steps: int | None = None  # in place of each recipe's
    seeds: int | None = None  # in place of the size's
    report_folder: Path | None = None
    width: int | None = None  # in place of the size's

    @property
    def size(self) -> str:
        return "paper" if self.paper_size else "narrow"

    @property
    def store(self) -> Path:
        width = f"-width-{self.width}" if self.width else ""
        steps = f"-{self.steps}-steps" if self.steps else ""
        return self.folder / f"{self.size}{width}{steps}"

    def recipe(self, row: Row, seed: int = 0) -> Recipe:
        recipe = read_recipe(Path("paper", row.recipe))
        if not self.paper_size:
            recipe = narrowed(recipe)
        schedule = recipe.train.model_copy(update={"steps": self.steps or recipe.train.steps, "seed": seed})
        network = recipe.network.model_copy(update={"width": self.width or recipe.network.width})
        return recipe.model_copy(update={"name": f"{row.recipe}-seed{seed}", "network": network, "train": schedule})

    def recipes(self, row: Row) -> list[Recipe]:
        """A run for each seed. By default M-Net has three, which show how far the seed alone moves a score."""
        usual = 3 if self.paper_size or row.is_baseline else 1
        return [self.recipe(row, seed) for seed in range(self.seeds or usual)]

    def report_file(self, name: str) -> Path:
        return (self.report_folder or self.folder) / self.store.name / f"{name}.json"

    def report(self, name: str) -> Report | None:
        file = self.report_file(name)
        return Report.model_validate_json(file.read_bytes()) if file.exists() else None

    def reports(self, row: Row) -> list[Report]:
        """The reports of the seeds that have been run with today's recipe."""
        reports = []
        for seed in count():
            recipe = self.recipe(row, seed)
            report = self.report(recipe.name)
            if report is None or not _has_recipe(report.checkpoint, recipe):
                break
            reports.append(report)
        return reports

    def run(self, row: Row, data: Path) -> None:
        """Trains and scores each seed, unless that has been done with the same recipe and data."""
        for recipe in self.recipes(row):
            sets = vessel_test_sets(data) if row.other_cameras else list(recipe.data.sets)
            report = self.report(recipe.name)
            if report and _is_run_of(report.checkpoint, recipe, data) and _covers(report, data, sets):
                continue
            versions = [c.manifest for c in Store(self.store).checkpoints if c.manifest.name == recipe.name]
            if not versions or not _is_run_of(versions[-1], recipe, data):
                fit(recipe, data, self.store)
            self._score(recipe.name, data, sets)

    def _score(self, name: str, data: Path, sets: list[str]) -> None:
        store = Store(self.store)
        report = evaluate(store.find(name), store, data, sets)
        file = self.report_file(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(".part")
        draft.write_text(report.model_dump_json())
        draft.replace(file)


def _has_recipe(manifest: Manifest, recipe: Recipe) -> bool:
    return Recipe.model_validate(manifest.provenance.recipe) == recipe


def _is_run_of(manifest: Manifest, recipe: Recipe, data: Path) -> bool:
    """A run of another recipe, or on other data, would put two studies in one table."""
    return _has_recipe(manifest, recipe) and manifest.provenance.data_sha256 == sets_fingerprint(data, recipe)


def _covers(report: Report, data: Path, sets: list[str]) -> bool:
    """Whether the report has these sets' test splits, as they are now."""
    for name in sets:
        tested = (sample for sample in read_set(data, name, report.task) if sample.split == "test")
        if name not in report.sets or report.sets[name].data_sha256 != fingerprint(tested):
            return False
    return True
