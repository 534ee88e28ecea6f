"""The comparison's tables, from the evaluations' JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np
from scipy import stats

from training.comparison.runs import ROWS, Row, Study
from training.datasets.public import DISC_CUP_SETS
from training.evaluation.markdown import table, with_interval
from training.evaluation.report import Estimate, Report, bootstrap
from training.recipe import Recipe

VESSEL_COLUMNS = {"Acc": "accuracy", "AUC": "auc", "Sen": "sensitivity", "Spe": "specificity", "IOU": "iou"}
DISC_COLUMNS = {"Disc error": "disc_overlap_error", "Cup error": "cup_overlap_error"}
TOTAL = "total_overlap_error"  # the sum of the two, as in STD-Net's Table 2


def values(reports: Sequence[Report], name: str, measure: str) -> np.ndarray:
    """Each photograph's score, as its mean over the seeds."""
    if measure == TOTAL:
        return np.sum([values(reports, name, part) for part in DISC_COLUMNS.values()], 0)
    return np.mean([[case[measure] for _, case in sorted(r.sets[name].cases.items())] for r in reports], 0)


def verdict(difference: Estimate, lower_is_better: bool, seed_noise: float | None) -> str:
    """Noise is what another choice of photographs, or another seed, could give. One seed can't show the latter."""
    if not difference.excludes_zero or abs(difference.value) <= (seed_noise or 0):
        return "within the noise"
    direction = "better" if (difference.value < 0) == lower_is_better else "worse"
    return direction if seed_noise is not None else f"{direction}, unless the seed explains it"


@dataclass(frozen=True)
class SetResults:
    """The reports of one data set's rows, seed by seed. Rows that have not been run are left out."""

    name: str
    reports: dict[Row, list[Report]]

    @property
    def is_disc(self) -> bool:
        return self.name in DISC_CUP_SETS

    @property
    def columns(self) -> dict[str, str]:
        """Each column's measure, by its title. The last column decides the networks' order."""
        return DISC_COLUMNS | {"Total error": TOTAL} if self.is_disc else VESSEL_COLUMNS

    @property
    def deciding(self) -> dict[str, str]:
        """The columns in which each network is tested against M-Net."""
        return self.columns if self.is_disc else {"IOU": "iou"}

    @property
    def m_net(self) -> Row:
        return next(row for row in ROWS[self.name] if row.is_baseline)

    def scores(self, row: Row, measure: str) -> np.ndarray:
        return values(self.reports[row], self.name, measure)

    def printed(self, row: Row) -> tuple[float, ...]:
        """The row's figures in the paper."""
        return (*row.paper, sum(row.paper)) if self.is_disc else row.paper

    def seed_noise(self, row: Row, measure: str) -> float | None:
        """The 95% range of the difference from M-Net that the seeds alone could cause, by Student's pooled t."""
        groups = [[values([r], self.name, measure).mean() for r in self.reports[each]] for each in (self.m_net, row)]
        freedom = sum(len(group) - 1 for group in groups)
        if not freedom:
            return None
        variance = sum(len(group) * np.var(group) for group in groups) / freedom
        standard_error = np.sqrt(variance * sum(1 / len(group) for group in groups))
        return float(stats.t.ppf(0.975, freedom) * standard_error)


def _beside_the_papers(results: SetResults) -> str:
    digits = 3 if results.is_disc else 4  # as the papers print them

    def cells(row: Row) -> Iterator[str]:
        for measure, paper in zip(results.columns.values(), results.printed(row), strict=True):
            yield f"{with_interval(bootstrap(results.scores(row, measure)))}<br>*{paper:.{digits}f}*"

    return table(["Network", *results.columns], ([row.label, *cells(row)] for row in results.reports))


def _against_m_net(results: SetResults) -> str:
    def cells(row: Row) -> Iterator[str]:
        for measure in results.deciding.values():
            paired = bootstrap(results.scores(row, measure) - results.scores(results.m_net, measure))
            noise = results.seed_noise(row, measure)
            judged = verdict(paired, results.is_disc, noise)
            seeds = "one seed" if noise is None else f"seeds ±{noise:.4f}"
            yield f"{with_interval(paired, signed=True)}<br>{seeds}: {judged}"

    rows = ([row.label, *cells(row)] for row in results.reports if not row.is_baseline)
    return table(["Network", *(f"{title} minus M-Net's" for title in results.deciding)], rows)


def _over_seeds(figures: Sequence[float], digits: int) -> str:
    low, mean, high = (f"{summary(figures):.{digits}f}" for summary in (min, fmean, max))
    return mean if low == high else f"{mean} ({low} to {high})"


def _costs(results: SetResults) -> str:
    def cells(row: Row, reports: list[Report]) -> list[str]:
        manifests = [report.checkpoint for report in reports]
        times = [
            _over_seeds([manifest.provenance.training_seconds or 0 for manifest in manifests], 0),
            _over_seeds([median(values([report], results.name, "network_seconds")) for report in reports], 3),
        ]
        if row.paper_seconds:
            times = [f"{ours}<br>*{theirs:g}*" for ours, theirs in zip(times, row.paper_seconds, strict=True)]
        dice = _over_seeds([manifest.scores["validation"][results.name]["score"] for manifest in manifests], 4)
        threshold = _over_seeds([next(iter(manifest.thresholds.values())) for manifest in manifests], 2)
        return [row.label, dice, threshold, *times]

    header = ["Network", "Validation Dice", "Threshold", "Training, s", "Test, s/image"]
    return table(header, (cells(row, reports) for row, reports in results.reports.items()))


def _order(results: SetResults) -> str:
    title, measure = list(results.columns.items())[-1]
    sign = 1 if results.is_disc else -1
    orders = {
        "Here": sorted(results.reports, key=lambda row: sign * results.scores(row, measure).mean()),
        "The papers": sorted(results.reports, key=lambda row: sign * results.printed(row)[-1]),
    }
    lines = (f"- {who}: {'; '.join(row.label for row in order)}" for who, order in orders.items())
    return "\n".join([f"By {title.replace('Total', 'total')}, best first:", "", *lines])


def _budget(results: SetResults) -> str:
    reports = [report for seeds in results.reports.values() for report in seeds]
    recipe = Recipe.model_validate(reports[0].checkpoint.provenance.recipe)
    several = [f"{row.label} has {len(seeds)} seeds" for row, seeds in results.reports.items() if len(seeds) > 1]
    devices = dict.fromkeys(report.device for report in reports)
    return (
        f"The networks have a width of {recipe.network.width} and an input of {recipe.input.size} pixels. "
        f"They trained for {recipe.train.steps:,} steps of {recipe.train.batch} examples of {recipe.crop} pixels. "
        f"{', '.join(several) or 'Each has one seed'}. "
        f"They were scored on {' and on '.join(devices)}."
    )


def _other_cameras(results: SetResults) -> str:
    reports = {row: seeds for row, seeds in results.reports.items() if row.other_cameras}
    every = [report for seeds in reports.values() for report in seeds]
    sets = [name for name in every[0].sets if all(name in report.sets for report in every)]

    def cells(seeds: list[Report]) -> Iterator[str]:
        return (with_interval(bootstrap(values(seeds, name, "dice")), 3) for name in sets)

    return table(["Dice", *sets], ([row.label, *cells(seeds)] for row, seeds in reports.items()))


def set_tables(study: Study, name: str) -> str:
    """Ours beside the papers', each row's paired difference to M-Net, the order, the costs, and what has not run."""
    results = SetResults(name, {row: reports for row in ROWS[name] if (reports := study.reports(row))})
    parts = []
    if results.reports:
        parts += [_budget(results), _beside_the_papers(results)]
        if len(results.reports) > 1 and results.m_net in results.reports:
            parts += [_against_m_net(results), _order(results)]
        parts.append(_costs(results))
    if any(row.other_cameras for row in results.reports):
        parts.append(_other_cameras(results))
    if not_run := [f"`{row.recipe}`" for row in ROWS[name] if row not in results.reports]:
        parts.append(f"Not run at this size: {', '.join(not_run)}.")
    return "\n\n".join(parts)
