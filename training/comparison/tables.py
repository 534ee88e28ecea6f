"""The comparison's tables, from the evaluations' JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from training.comparison.runs import ROWS, SHIPPED_DEFAULT, Row, Study
from training.evaluation.report import Estimate, Report, bootstrap
from training.markdown import table, with_interval

VESSEL_COLUMNS = {"Acc": "accuracy", "AUC": "auc", "Sen": "sensitivity", "Spe": "specificity", "IOU": "iou"}
DISC_COLUMNS = {"Disc error": "disc_overlap_error", "Cup error": "cup_overlap_error"}
TOTAL = "total_overlap_error"  # the sum of the two, as in STD-Net's Table 2


def values(reports: Sequence[Report], name: str, measure: str) -> np.ndarray:
    """Each photograph's score, as its mean over the seeds."""
    if measure == TOTAL:
        return np.sum([values(reports, name, part) for part in DISC_COLUMNS.values()], 0)
    return np.mean([[case[measure] for _, case in sorted(r.sets[name].cases.items())] for r in reports], 0)


def verdict(difference: Estimate, lower_is_better: bool, seed_range: float = 0) -> str:
    """Noise is what another choice of photographs, or another seed, could give."""
    if difference.low <= 0 <= difference.high or abs(difference.value) <= seed_range:
        return "within the noise"
    return "better" if (difference.value < 0) == lower_is_better else "worse"


@dataclass(frozen=True)
class SetResults:
    """The reports of one data set's rows, seed by seed."""

    name: str
    reports: dict[Row, list[Report]]

    @property
    def is_disc(self) -> bool:
        return self.name == "ORIGA"

    @property
    def columns(self) -> dict[str, str]:
        """The last one decides the order."""
        return DISC_COLUMNS | {"Total error": TOTAL} if self.is_disc else VESSEL_COLUMNS

    @property
    def deciding(self) -> dict[str, str]:
        return DISC_COLUMNS if self.is_disc else {"IOU": "iou"}

    @property
    def m_net(self) -> Row:
        return next(row for row in self.reports if row.is_baseline)

    def scores(self, row: Row, measure: str) -> np.ndarray:
        return values(self.reports[row], self.name, measure)

    def printed(self, row: Row) -> tuple[float, ...]:
        return (*row.paper, sum(row.paper)) if self.is_disc else row.paper

    def validation(self, row: Row) -> list[float]:
        return [report.checkpoint.scores["validation"][self.name]["score"] for report in self.reports[row]]

    def seed_range(self, measure: str) -> float:
        return float(np.ptp([values([report], self.name, measure).mean() for report in self.reports[self.m_net]]))


def _beside_the_papers(results: SetResults) -> str:
    def cells(row: Row) -> Iterator[str]:
        for measure, paper in zip(results.columns.values(), results.printed(row), strict=True):
            yield f"{with_interval(bootstrap(results.scores(row, measure)))}<br>*{paper:.{4 - results.is_disc}f}*"

    return table(["Network", *results.columns], ([row.label, *cells(row)] for row in results.reports))


def _against_m_net(results: SetResults) -> str:
    def difference(row: Row, measure: str) -> str:
        if row.is_baseline:
            return f"seeds span {results.seed_range(measure):.4f}"
        paired = bootstrap(results.scores(row, measure) - results.scores(results.m_net, measure))
        return f"{with_interval(paired, signed=True)}: {verdict(paired, results.is_disc, results.seed_range(measure))}"

    def costs(row: Row) -> list[str]:
        dice = results.validation(row)
        training = np.mean([report.checkpoint.provenance.training_seconds or 0 for report in results.reports[row]])
        times = [f"{training:.0f}", f"{np.median(results.scores(row, 'network_seconds')):.3f}"]
        if row.paper_seconds:
            times = [f"{ours}<br>*{theirs:g}*" for ours, theirs in zip(times, row.paper_seconds, strict=True)]
        return [f"{np.mean(dice):.4f}" + f" (seeds: {min(dice):.4f} to {max(dice):.4f})" * (len(dice) > 1), *times]

    titles = (f"{title} minus M-Net's" for title in results.deciding)
    return table(
        ["Network", *titles, "Validation Dice", "Training, s", "Test, s/image"],
        ([r.label, *(difference(r, m) for m in results.deciding.values()), *costs(r)] for r in results.reports),
    )


def _order(results: SetResults) -> str:
    (title, measure), sign = list(results.columns.items())[-1], 1 if results.is_disc else -1
    orders = {
        "Here": sorted(results.reports, key=lambda row: sign * results.scores(row, measure).mean()),
        "The papers": sorted(results.reports, key=lambda row: sign * results.printed(row)[-1]),
    }
    lines = (f"- {who}: {'; '.join(row.label for row in order)}" for who, order in orders.items())
    return "\n".join([f"By {title.replace('Total', 'total')}, best first:", "", *lines])


def set_tables(study: Study, name: str) -> str:
    """Ours beside the papers', each row's paired difference to M-Net, and the order."""
    results = SetResults(name, {row: study.reports(row) for row in ROWS[name]})
    return "\n\n".join(part(results) for part in (_beside_the_papers, _against_m_net, _order))


def other_cameras(study: Study) -> str:
    reports = {f"{row.label}, DRIVE only": study.reports(row) for row in ROWS["DRIVE"] if row.other_cameras}
    reports[f"`{SHIPPED_DEFAULT}`, as shipped"] = [study.report(SHIPPED_DEFAULT)]
    sets = list(next(iter(reports.values()))[0].sets)
    return table(
        ["Dice", *sets],
        (
            [label, *(with_interval(bootstrap(values(r, name, "dice")), 3) for name in sets)]
            for label, r in reports.items()
        ),
    )


def budget(study: Study) -> str:
    def line(name: str) -> list[object]:
        report = study.reports(ROWS[name][0])[0]
        manifest, recipe = report.checkpoint, report.checkpoint.provenance.recipe or {}
        shown, train = recipe["data"]["crop"] or manifest.input.size, recipe["train"]
        steps = f"{train['steps']} of {train['batch']} x {shown} x {shown}"
        seeds = "3" if study.paper_size else "1; 3 for M-Net"
        return [name, manifest.network.width, manifest.input.size, steps, seeds, report.device]

    return table(["Set", "Width", "Input", "Steps", "Seeds", "Device"], map(line, ROWS))
