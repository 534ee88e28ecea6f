"""Did a fine-tune help? Two checkpoints on the same photographs, compared photograph by photograph.

Pairing takes out how hard each photograph is, so it tells differences that two separate intervals would hide.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel

from model_store.manifest import Manifest
from training.errors import TrainingError
from training.evaluation.report import Estimate, Report, SetReport, bootstrap, has_both_diagnoses
from training.evaluation.scores import glaucoma_auc, sensitivity_at_90

Good = Literal["higher", "lower"] | None
Verdict = Literal["better", "worse", "higher", "lower", "no clear difference", "too few photographs to tell"]

FEWEST = 10  # photographs: the bootstrap's interval of fewer is much too narrow
HIGHER_IS_BETTER = re.compile(r".*(accuracy|auc|sensitivity|specificity|iou|dice|disc_found|within_disc_radius)")
UNCOMPARED = {"true_cdr", "glaucoma", "network_seconds"}  # the labels', and the machine's
DIAGNOSES = {"glaucoma_auc": glaucoma_auc, "glaucoma_sensitivity_at_90": sensitivity_at_90}


class Difference(BaseModel):
    """`change` is `after` minus `before`. A measure with no good direction is only `higher` or `lower`."""

    measure: str
    before: float
    after: float
    change: Estimate
    verdict: Verdict

    def __str__(self) -> str:
        change = self.change
        interval = f"95% interval {change.low:+.4f} to {change.high:+.4f}, " * (change.count >= FEWEST)
        counted = f"{change.count} photograph{'s' * (change.count != 1)}"
        figures = f"{self.before:.4f} to {self.after:.4f}, {change.value:+.4f} ({interval}{counted})"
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
        lines = (f"{pair}{on_set(name)}: {_summed(differences)}." for name, differences in self.sets.items())
        return [*lines, *(f"Warning: {warning}" for warning in self.warnings)]


def on_set(name: str) -> str:
    """A data folder that holds no named sets is the set `.`, which needs no mention."""
    return "" if name == "." else f" on {name}"


def _summed(differences: list[Difference]) -> str:
    if (most := max((found.change.count for found in differences), default=0)) < FEWEST:
        return f"too few photographs to tell ({most}, and it takes {FEWEST})"
    named = {word: [found.measure for found in differences if found.verdict == word] for word in ("better", "worse")}
    return "; ".join(f"{word} in {', '.join(names)}" for word, names in named.items() if names) or "no clear difference"


def _verdict(change: Estimate, good: Good) -> Verdict:
    if change.count < FEWEST:
        return "too few photographs to tell"
    if change.low <= 0 <= change.high:
        return "no clear difference"
    way: Literal["higher", "lower"] = "higher" if change.low > 0 else "lower"
    return way if good is None else "better" if way == good else "worse"


def _difference(
    measure: str, rows: Sequence[Sequence[float]], good: Good, score: Callable[..., float] = np.mean
) -> Difference:
    """A row is a photograph's value before, its value after, and whatever more `score` takes."""
    before, after, *more = np.array(rows, float).T
    change = bootstrap(before, after, *more, statistic=lambda old, new, *rest: score(new, *rest) - score(old, *rest))
    values = {"before": score(before, *more), "after": score(after, *more)}
    return Difference(measure=measure, **values, change=change, verdict=_verdict(change, good))


def score_difference(before: Sequence[float], after: Sequence[float], measure: str = "Validation") -> Difference:
    """From each photograph's score, of which the higher is the better. Its `str` is the verdict's line."""
    return _difference(measure, list(zip(before, after, strict=True)), "higher")


def _good(measure: str, case: dict[str, float]) -> Good:
    if measure == "taken_for_fundus":  # only a real fundus is scored on its disc
        return "higher" if "disc_found" in case else "lower"
    return "lower" if measure.endswith("error") else "higher" if HIGHER_IS_BETTER.fullmatch(measure) else None


def _differences(before: SetReport, after: SetReport, left_out: Collection[str]) -> list[Difference]:
    pairs, found = [(before.cases[path], case) for path, case in after.cases.items() if path not in left_out], []
    for name in dict.fromkeys(name for case in after.cases.values() for name in case if name not in UNCOMPARED):
        if not (rows := [(old[name], new[name]) for old, new in pairs if name in old and name in new]):
            continue
        if name.endswith("bias"):  # either sign is as bad
            found.append(_difference(f"{name}_size", rows, "lower", lambda values: abs(float(np.mean(values)))))
        else:
            found.append(_difference(name, rows, _good(name, pairs[0][1])))
    diagnosed = [(old["cdr"], new["cdr"], new["glaucoma"]) for old, new in pairs if "glaucoma" in new]
    if has_both_diagnoses([glaucoma for *_, glaucoma in diagnosed]):
        found += [_difference(name, diagnosed, "higher", score) for name, score in DIAGNOSES.items()]
    return found


def lost_interval(new: Manifest, old: Manifest) -> str | None:
    if new.cdr_interval or not old.cdr_interval:
        return None
    return (
        f"{new.reference} has lost the CDR's interval that {old.reference} has. Validate on more labelled photographs."
    )


def compare_reports(report: Report, against: Report, trained_on: Mapping[str, Collection[str]] = {}) -> Comparison:
    """What `report`'s checkpoint has gained over that of `against`.

    `trained_on` has, by set, the paths of the photographs that trained either checkpoint. They are left out.
    """
    new, old = report.checkpoint, against.checkpoint
    if new.task != old.task:
        raise TrainingError(f"{new.reference} is a {new.task} checkpoint, but {old.reference} a {old.task} one.")
    ours, theirs = (
        (each.small_cups, {name: (scored.data_sha256, set(scored.cases)) for name, scored in each.sets.items()})
        for each in (report, against)
    )
    if ours != theirs:
        raise TrainingError(f"{new.reference} and {old.reference} were not scored on the same photographs and labels.")
    left_out = {name: sorted(scored.cases.keys() & trained_on.get(name, ())) for name, scored in report.sets.items()}
    warnings = [
        f"{len(paths)} of {len(report.sets[name].cases)} photographs{on_set(name)} trained one of the checkpoints, "
        "or may have. The comparison leaves them out, but the scores above include them."
        for name, paths in left_out.items()
        if paths
    ]
    if report.split in ("validation", "all"):
        warnings.append("Validation photographs may have chosen the weights. Confirm a gain on a test split.")
    if lost := lost_interval(new, old):
        warnings.append(lost)
    return Comparison(
        checkpoint=str(new.reference),
        against=str(old.reference),
        sets={name: _differences(against.sets[name], scored, left_out[name]) for name, scored in report.sets.items()},
        left_out=left_out,
        warnings=warnings,
    )
