"""Keeps `fit` from publishing a checkpoint that is worse than the one that it started from.

Both are scored on the validation photographs as they would be served, each with its own network, input, thresholds and
locator. So the comparison holds whatever the recipe changes.
"""

from dataclasses import dataclass

from model_store.manifest import Manifest
from model_store.store import Checkpoint, Store
from training.console import console
from training.errors import TrainingError
from training.evaluation.paired import score_difference
from training.fitting.history import History
from training.fitting.validation import Validation

ROUNDING = 0.0005  # the same weights may score this much lower in a network with one output less


@dataclass(frozen=True, eq=False)
class Candidate:
    """Weights that could be published, with their calibrated manifest."""

    manifest: Manifest
    weights: bytes
    step: int
    scores: dict[str, float]  # on validation, by set


def trained_candidate(validation: Validation, history: History) -> Candidate:
    """The weights that training chose, with the threshold or the CDR's interval that suits them."""
    validation.use_weights(history.weights)
    return Candidate(validation.calibrated(), history.weights, history.step, history.scores)


def _starting_candidate(validation: Validation, history: History, start: Checkpoint) -> Candidate:
    """The weights of step 0, with the start's own thresholds."""
    validation.use_weights(history.start_weights)
    manifest = validation.calibrated()
    thresholds = {name: start.manifest.thresholds[name] for name in manifest.thresholds}
    manifest = manifest.model_copy(update={"thresholds": thresholds})
    return Candidate(manifest, history.start_weights, 0, history.start_scores)


def _own_locator(start: Checkpoint, validation: Validation, store: Store) -> Checkpoint | None:
    """The locator that the start is served with. Another version of that locator counts as the same."""
    pinned = start.manifest.locator
    if pinned is None or validation.locator is None or pinned.name == validation.locator.manifest.name:
        return validation.locator
    # A start that was given as a folder may pin a locator that the store lacks.
    return next((each for each in store.checkpoints if each.manifest.reference == pinned), validation.locator)


def _flat(cases: dict[str, list[float]]) -> list[float]:
    return [score for scores in cases.values() for score in scores]


def no_worse_than_start(
    validation: Validation, history: History, start: Checkpoint, store: Store, allow_worse: bool
) -> Candidate:
    """The trained weights or, if those are worse, the starting ones. Raises TrainingError if neither will do."""
    start_cases = validation.cases_of(start, _own_locator(start, validation, store))
    start_score = validation.overall_of(start_cases)
    candidate = trained_candidate(validation, history)
    cases = validation.cases_with(candidate.manifest)
    score = validation.overall_of(cases)

    if score < start_score:
        fall = f"fell from {start_score:.4f} with {start.manifest.reference} to {score:.4f}"
        refusal = TrainingError(
            f"Nothing was published, because the validation score {fall}. Train for more steps, or keep the start's "
            "network and input in the recipe. To publish these weights anyway, repeat the command with --allow-worse."
        )
        if allow_worse:
            console.print(f"Warning: the validation score {fall}.")
        elif history.start_weights and validation.recipe.train.choose != "last":
            candidate = _starting_candidate(validation, history, start)
            cases = validation.cases_with(candidate.manifest)
            if validation.overall_of(cases) < start_score - ROUNDING:
                raise refusal  # the recipe's input or locator doesn't suit the starting weights
        else:
            raise refusal

    if candidate.step == 0:
        console.print("Training did not improve on the start, so the starting weights are published unchanged.")
    console.print(f"Against {start.manifest.reference}: {score_difference(_flat(start_cases), _flat(cases))}")
    return candidate
