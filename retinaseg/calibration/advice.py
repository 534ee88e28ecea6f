"""A calibration in words, for the terminal and the page alike."""

import shlex
from collections.abc import Sequence

from retinaseg.calibration.fitting import LEAST_BIAS
from retinaseg.calibration.outcome import Agreement, Calibration, CutOff, Estimate, Screening, StyleCalibration
from retinaseg.calibration.screening import retakes

HEADER = ("cup style", "bias", "its 95% interval", "limits of agreement", "mean error")
CUT_OFF_HEADER = ("measure", "refer from", "sensitivity", "specificity")
DECISIONS_HEADER = ("at the CDR's cut-off", "refer", "review", "retake", "pass")
FLAGS = {"cdr_vertical": "--refer-cdr", "cdr_percentile": "--refer-percentile"}


def style_rows(found: StyleCalibration) -> list[tuple[str, ...]]:
    """Under `HEADER`."""

    def figures(of: Agreement) -> tuple[str, ...]:
        spans = (f"{low:+z.3f} to {high:+z.3f}" for low, high in (of.bias_interval, of.limits))
        return f"{of.bias:+z.3f}", *spans, f"{of.error:.3f}"

    return [(f"before: {found.in_use}", *figures(found.before)), (f"after: {found.fitted:g}", *figures(found.after))]


def style_method(found: StyleCalibration) -> str:
    return (
        f"The vertical CDR of {found.model} minus your graders', on {len(found.cases)} photographs. 'After' gives each "
        "photograph the style that is fitted to the others. That brings the mean close to zero by design, so its "
        "interval shows how much bias may be left on new photographs."
    )


def style_verdict(found: StyleCalibration) -> str:
    before = found.before
    after = found.after
    if found.gain:
        side = "larger" if before.bias < 0 else "smaller"
        return (
            f"Use the cup style {found.fitted:g}. Your graders draw the cup {side} than {found.in_use} does, and the "
            f"mean error falls from {before.error:.3f} to {after.error:.3f}."
        )
    if abs(before.bias) < LEAST_BIAS:
        why = f"Its bias is under {LEAST_BIAS} already."
    elif before.bias_interval[0] <= 0 <= before.bias_interval[1]:
        why = f"Its bias of {before.bias:+.3f} could be chance with {len(found.cases)} photographs."
    else:
        why = "The fitted style has no smaller error on photographs that it was not fitted to."
    return f"No gain: keep the cup style {found.in_use}. {why}"


def style_uses(found: StyleCalibration) -> list[str]:
    """How to apply the fitted style in each interface."""
    if not found.gain:
        return []
    style = f"{found.fitted:g}"
    return [
        f"retinaseg segment PHOTOGRAPHS --out FOLDER --cup-style {style}",
        f'retinaseg.analyse("eye.jpg", cup_style={style})',
        f"POST /analyse?cup_style={style}",
    ]


def _span(estimate: Estimate, form: str) -> str:
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def _cut_offs(found: Screening) -> dict[str, CutOff]:
    return {measure: getattr(found, measure) for measure in FLAGS if getattr(found, measure)}


def screening_summary(found: Screening) -> list[str]:
    case_retakes, cases = retakes(found, has_glaucoma=True)
    control_retakes, controls = retakes(found, has_glaucoma=False)
    resampled = f"{found.people} people" if found.people else "photographs, since no column says whose they are"
    return [
        f"The vertical CDR has an AUC of {_span(found.auc, '.3f')} for glaucoma.",
        f"Without a CDR: {case_retakes} of {cases} photographs of cases, and {control_retakes} of "
        f"{controls} of controls. The AUC, sensitivity and specificity are of the other photographs.",
        f"The 95% intervals, in brackets, come from resampling {resampled}.",
    ]


def cut_off_rows(found: Screening) -> list[tuple[str, ...]]:
    """Under `CUT_OFF_HEADER`."""
    rows: list[tuple[str, ...]] = []
    for measure, cut_off in _cut_offs(found).items():
        threshold = cut_off.threshold
        form = ".3f" if measure == "cdr_vertical" else ".1f"
        span = f"{threshold.value:g} ({threshold.low:{form}} to {threshold.high:{form}})"
        rows.append((measure, span, _span(cut_off.sensitivity, ".0%"), _span(cut_off.specificity, ".0%")))
    return rows


def decision_rows(cut_off: CutOff) -> list[tuple[str, ...]]:
    """Under `DECISIONS_HEADER`."""
    groups = {
        "photographs of cases": cut_off.photographs.cases,
        "photographs of controls": cut_off.photographs.controls,
    }
    if cut_off.people:
        groups |= {"people with glaucoma": cut_off.people.cases, "people without": cut_off.people.controls}
    return [
        (name, str(each.refer), str(each.review), str(each.retake), str(each.passed)) for name, each in groups.items()
    ]


def screening_verdict(found: Screening) -> str:
    if not found.beats_chance:
        return "No cut-off is advised, because these photographs don't show that the cases have the larger cups."
    if not found.target:
        return "There is no default cut-off. To get one, add --sensitivity or --specificity, with a share such as 0.9."
    chosen = f"a {found.target.rate} of at least {100 * found.target.least:g}%"
    if not found.cdr_vertical:
        return f"No cut-off gives {chosen}. Choose a lower one."
    return (
        f"For {chosen} on these photographs, refer from a vertical CDR of {found.cdr_vertical.threshold.value:g}. "
        "On new photographs, expect a sensitivity and a specificity anywhere in their intervals."
    )


def referral_commands(found: Calibration, flags: Sequence[str] = ()) -> list[str]:
    """One for each cut-off. `flags` are the calibration's own, such as its store, which the run must repeat."""
    command = ["retinaseg", "segment", "PHOTOGRAPHS", "--out", "FOLDER", "--disc-cup-model", found.model, *flags]
    if found.cup_style is not None:
        command += "--cup-style", f"{found.cup_style}"
    cut_offs = _cut_offs(found.screening) if found.screening else {}
    return [shlex.join([*command, FLAGS[measure], f"{each.threshold.value:g}"]) for measure, each in cut_offs.items()]
