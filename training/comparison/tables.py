"""The comparison's tables, from the evaluations' JSON."""

from collections.abc import Sequence

import numpy as np

from training.comparison.runs import ROWS, SHIPPED_DEFAULT, Row, Study
from training.evaluation.report import Estimate, Report, bootstrap
from training.markdown import table, with_interval

VESSEL_COLUMNS = {"Acc": "accuracy", "AUC": "auc", "Sen": "sensitivity", "Spe": "specificity", "IOU": "iou"}
DISC_COLUMNS = {"Disc error": "disc_overlap_error", "Cup error": "cup_overlap_error"}


def values(reports: Sequence[Report], name: str, measure: str) -> np.ndarray:
    """Each photograph's score, as its mean over the seeds."""
    return np.mean([[case[measure] for _, case in sorted(r.sets[name].cases.items())] for r in reports], 0)


def verdict(difference: Estimate, lower_is_better: bool) -> str:
    if difference.low <= 0 <= difference.high:
        return "within the noise"
    return "better" if (difference.value < 0) == lower_is_better else "worse"


def set_tables(study: Study, name: str) -> str:
    """Ours beside the papers', each row's paired difference to M-Net, and the order."""
    rows, is_disc = ROWS[name], name == "ORIGA"
    columns = DISC_COLUMNS if is_disc else VESSEL_COLUMNS
    deciding = DISC_COLUMNS if is_disc else {"IOU": "iou"}
    reports = {row: study.reports(row) for row in rows}
    m_net = next(row for row in rows if row.recipe.endswith("-m-net"))

    def scores(row: Row, measure: str) -> np.ndarray:
        return values(reports[row], name, measure)

    def beside_paper(row: Row) -> list[str]:
        pairs = zip(columns.values(), row.paper, strict=True)
        return [f"{with_interval(bootstrap(scores(row, m)))}<br>*{paper:.{4 - is_disc}f}*" for m, paper in pairs]

    def difference(row: Row, measure: str) -> str:
        paired = bootstrap(scores(row, measure) - scores(m_net, measure))
        return "" if row == m_net else f"{with_interval(paired, signed=True)}: {verdict(paired, is_disc)}"

    def costs(row: Row) -> list[str]:
        manifests = [report.checkpoint for report in reports[row]]
        validation = np.mean([manifest.scores["validation"][name]["score"] for manifest in manifests])
        training = np.mean([manifest.provenance.training_seconds or 0 for manifest in manifests])
        return [f"{validation:.4f}", f"{training:.0f}", f"{np.median(scores(row, 'network_seconds')):.3f}"]

    (title, last), sign = list(deciding.items())[-1], 1 if is_disc else -1
    ours = sorted(rows, key=lambda row: sign * scores(row, last).mean())
    theirs = sorted(rows, key=lambda row: sign * row.paper[-1])
    header = ["Network", *(f"{c} minus M-Net's" for c in deciding), "Validation Dice", "Training, s", "Test, s/image"]
    return "\n\n".join(
        [
            table(["Network", *columns], ([row.label, *beside_paper(row)] for row in rows)),
            table(header, ([row.label, *(difference(row, m) for m in deciding.values()), *costs(row)] for row in rows)),
            f"By {title}, best first:",
            "\n".join(
                f"- {who}: {'; '.join(row.label for row in order)}"
                for who, order in (("Here", ours), ("The papers", theirs))
            ),
        ]
    )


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
        return [
            name,
            manifest.network.width,
            manifest.input.size,
            steps,
            len(study.names(ROWS[name][0])),
            report.device,
        ]

    return table(["Set", "Width", "Input", "Steps", "Seeds", "Device"], map(line, ROWS))
