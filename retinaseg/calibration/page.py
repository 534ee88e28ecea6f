"""A calibration as one HTML file, with a ROC plot for diagnoses and Bland-Altman plots for graders' CDRs."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from retinaseg import pages
from retinaseg.calibration import advice
from retinaseg.calibration.outcome import Calibration, Screening, StyleCalibration
from retinaseg.calibration.screening import scores_of
from retinaseg.pages.plots import BLUE, GREY, ORANGE, Plot, new_axes
from retinaseg.screening.marks import PASS_NOTICE


def bland_altman_plots(found: StyleCalibration) -> list[Plot]:
    """Before and after, on the same scale."""
    graders, before, after = np.array([(case.graders, case.before, case.after) for case in found.cases]).T
    shown = [0.05, *(before - graders), *(after - graders), *found.before.limits, *found.after.limits]
    reach = 1.1 * np.abs(shown).max()
    plots = []
    for title, ours, agreement in (
        (f"Before: {found.in_use}", before, found.before),
        (f"After: {found.fitted:g}, cross-validated", after, found.after),
    ):
        axes = new_axes("The mean of the two CDRs", "retinaseg minus the graders")
        axes.set(xlim=(0, 1), ylim=(-reach, reach))
        axes.scatter((ours + graders) / 2, ours - graders, 18, BLUE, alpha=0.75)
        axes.axhline(0, color=GREY)
        axes.hlines(agreement.bias, 0, 1, ORANGE)
        axes.hlines(agreement.limits, 0, 1, ORANGE, "dashed")
        plots.append(Plot(title, f"The bias is {agreement.bias:+z.3f}.", axes))
    return plots


def roc_plot(found: Screening) -> Plot:
    sensitivity, specificity = scores_of(found.photographs).curve()
    axes = new_axes("1 - specificity", "Sensitivity", (4, 3.7))
    axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    axes.plot(1 - specificity, sensitivity, color=BLUE)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="dotted")
    caption = f"The AUC is {found.auc.value:.3f}."
    if cut_off := found.cdr_vertical:
        x, y = cut_off.specificity, cut_off.sensitivity
        axes.plot([1 - x.high, 1 - x.low], [y.value] * 2, color=ORANGE)
        axes.plot([1 - x.value] * 3, [y.low, y.value, y.high], color=ORANGE, marker="o", markevery=[1])
        caption += f" The cross marks the cut-off of {cut_off.threshold.value:g}, with its 95% intervals."
    return Plot("ROC curve of the vertical CDR", caption, axes)


def write_page(found: Calibration, file: Path, flags: Sequence[str] = ()) -> None:
    """`flags` are as for `advice.referral_commands`."""
    style = found if isinstance(found, StyleCalibration) else None
    cases = sorted(style.cases if style else (), key=lambda case: -abs(case.after - case.graders))
    screened = found.screening.photographs if found.screening else ()
    pages.write_page(
        file,
        "calibration/page.html",
        found=found,
        advice=advice,
        pass_notice=PASS_NOTICE,
        style=style,
        agreement_plots=style and bland_altman_plots(style),
        cases=[(case.name, *(f"{cdr:.2f}" for cdr in (case.graders, case.before, case.after))) for case in cases],
        screening=found.screening,
        roc=found.screening and roc_plot(found.screening),
        left_out={
            name: list(map(astuple, part.left_out))
            for name, part in (("style", style), ("screening", found.screening))
            if part
        },
        commands=advice.referral_commands(found, flags),
        retakes=[
            (each.name, "case" if each.has_glaucoma else "control", each.retake_reason)
            for each in screened
            if each.retake_reason
        ],
    )
