"""Did a fine-tune help? Two checkpoints, or folders of masks, compared photograph by photograph.

Pairing takes out how hard each photograph is, so it shows differences that two separate intervals would hide.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel

from model_store.manifest import Manifest
from training.errors import TrainingError
from training.evaluation.report import Estimate, MasksReport, Report, Scores, SetReport, bootstrap, has_both_diagnoses
from training.evaluation.scores import glaucoma_auc, sensitivity_at_90

BetterWhen = Literal["higher", "lower"] | None
Verdict = Literal["better", "worse", "higher", "lower", "no clear difference", "too few photographs to tell"]

FEWEST = 10  # photographs: the bootstrap's interval of fewer is much too narrow
HIGHER_IS_BETTER = re.compile(r".*(accuracy|auc|sensitivity|specificity|iou|dice|disc_found|within_disc_radius)")
UNCOMPARED = {"true_cdr", "glaucoma", "network_seconds"}  # these describe the labels or the machine
DIAGNOSES = {"glaucoma_auc": glaucoma_auc, "glaucoma_sensitivity_at_90": sensitivity_at_90}


class Difference(BaseModel):
    """`change` is `after` minus `before`. A measure with no better direction is only `higher` or `lower`."""

    measure: str
    before: float
    after: float
    change: Estimate
    verdict: Verdict

    def __str__(self) -> str:
        change = self.change
        basis = "1 photograph" if change.count == 1 else f"{change.count} photographs"
        if change.count >= FEWEST:
            basis = f"95% interval {change.low:+.4f} to {change.high:+.4f}, {basis}"
        figures = f"{self.before:.4f} to {self.after:.4f}, {change.value:+.4f} ({basis})"
        return f"{self.measure} went from {figures}: {self.verdict}."


class Comparison(BaseModel):
    checkpoint: str
    against: str
    sets: dict[str, list[Difference]]
    left_out: dict[str, list[str]]  # by set, the photographs that trained either checkpoint
    warnings: list[str]

    def verdicts(self) -> list[str]:
        """A line for each set, and then the warnings."""
        pair = f"{self.checkpoint} against {self.against}"
        lines = (f"{pair}{on_set(name)}: {_summary(differences)}." for name, differences in self.sets.items())
        return [*lines, *(f"Warning: {warning}" for warning in self.warnings)]


def on_set(name: str) -> str:
    """A data folder that holds no named sets is the set `.`, which needs no mention."""
    return "" if name == "." else f" on {name}"


def _summary(differences: list[Difference]) -> str:
    most = max((found.change.count for found in differences), default=0)
    if most < FEWEST:
        return f"too few photographs to tell ({most}, and it takes {FEWEST})"
    named = {word: [found.measure for found in differences if found.verdict == word] for word in ("better", "worse")}
    return "; ".join(f"{word} in {', '.join(names)}" for word, names in named.items() if names) or "no clear difference"


def _verdict(change: Estimate, better_when: BetterWhen) -> Verdict:
    if change.count < FEWEST:
        return "too few photographs to tell"
    if not change.excludes_zero:
        return "no clear difference"
    rose = change.low is not None and change.low > 0
    if better_when is None:
        return "higher" if rose else "lower"
    return "better" if rose == (better_when == "higher") else "worse"


def _difference(
    measure: str, rows: Sequence[Sequence[float]], better_when: BetterWhen, score: Callable[..., float] = np.mean
) -> Difference:
    """A row is a photograph's value before, its value after, and whatever more `score` takes."""
    before, after, *more = np.array(rows, float).T
    change = bootstrap(before, after, *more, statistic=lambda old, new, *rest: score(new, *rest) - score(old, *rest))
    values = {"before": score(before, *more), "after": score(after, *more)}
    return Difference(measure=measure, **values, change=change, verdict=_verdict(change, better_when))


def score_difference(before: Sequence[float], after: Sequence[float], measure: str = "Validation") -> Difference:
    """From each photograph's score, of which the higher is the better. Its `str` is the verdict's line."""
    return _difference(measure, list(zip(before, after, strict=True)), "higher")


def _better_when(measure: str, case: dict[str, float]) -> BetterWhen:
    if measure == "taken_for_fundus":  # only a real fundus is scored on its disc
        return "higher" if "disc_found" in case else "lower"
    if measure.endswith("error"):
        return "lower"
    return "higher" if HIGHER_IS_BETTER.fullmatch(measure) else None


def _differences(before: SetReport, after: SetReport, left_out: Collection[str]) -> list[Difference]:
    pairs = [(before.cases[path], case) for path, case in after.cases.items() if path not in left_out]
    found = []
    for name in dict.fromkeys(name for case in after.cases.values() for name in case if name not in UNCOMPARED):
        rows = [(old[name], new[name]) for old, new in pairs if name in old and name in new]
        if not rows:
            continue
        if name.endswith("bias"):  # either sign is as bad
            found.append(_difference(f"{name}_size", rows, "lower", lambda values: abs(float(np.mean(values)))))
        else:
            found.append(_difference(name, rows, _better_when(name, pairs[0][1])))
    diagnosed = [
        (old["cdr"], new["cdr"], new["glaucoma"]) for old, new in pairs if "glaucoma" in old and "glaucoma" in new
    ]
    if has_both_diagnoses([glaucoma for *_, glaucoma in diagnosed]):
        found += [_difference(name, diagnosed, "higher", score) for name, score in DIAGNOSES.items()]
    return found


def lost_interval(new: Manifest, old: Manifest) -> str | None:
    if new.cdr_interval or not old.cdr_interval:
        return None
    return (
        f"{new.reference} has lost the CDR's interval that {old.reference} has. Validate on more labelled photographs."
    )


def _scored_on(report: Scores) -> object:
    """What two reports must share to be compared."""
    return report.small_cups, {name: (scored.data_sha256, set(scored.cases)) for name, scored in report.sets.items()}


def compare_reports(
    report: Report | MasksReport, against: Report | MasksReport, trained_on: Mapping[str, Collection[str]] = {}
) -> Comparison:
    """What `report` has gained over `against`.

    `trained_on` has, by set, the paths of the photographs that trained either checkpoint. They are left out.
    """
    if report.task != against.task:
        raise TrainingError(f"{report.name} is a {report.task} checkpoint, but {against.name} a {against.task} one.")
    if _scored_on(report) != _scored_on(against):
        raise TrainingError(f"{report.name} and {against.name} were not scored on the same photographs and labels.")
    left_out = {name: sorted(scored.cases.keys() & trained_on.get(name, ())) for name, scored in report.sets.items()}
    warnings = [
        f"{len(paths)} of {len(report.sets[name].cases)} photographs{on_set(name)} trained one of the checkpoints, "
        "or may have. The comparison leaves them out, but the scores above include them."
        for name, paths in left_out.items()
        if paths
    ]
    if report.split in ("validation", "all"):
        warnings.append("Validation photographs may have chosen the weights. Confirm a gain on a test split.")
    if isinstance(report, MasksReport) or isinstance(against, MasksReport):
        warnings.append("A folder of masks doesn't say what trained its tool. Check that these photographs did not.")
    elif lost := lost_interval(report.checkpoint, against.checkpoint):
        warnings.append(lost)
    return Comparison(
        checkpoint=report.name,
        against=against.name,
        sets={name: _differences(against.sets[name], scored, left_out[name]) for name, scored in report.sets.items()},
        left_out=left_out,
        warnings=warnings,
    )
