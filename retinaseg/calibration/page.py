"""A calibration as one HTML file, with a Bland-Altman plot before and after."""

from pathlib import Path

import numpy as np

from retinaseg import pages
from retinaseg.calibration import advice
from retinaseg.calibration.fitting import Calibration
from retinaseg.pages.plots import BLUE, GREY, ORANGE, Plot, new_axes


def bland_altman_plots(found: Calibration) -> list[Plot]:
    """Before and after, on the same scale."""
    graders, before, after = np.array([(case.graders, case.before, case.after) for case in found.cases]).T
    reach = (
        1.1 * np.abs([0.05, *(before - graders), *(after - graders), *found.before.limits, *found.after.limits]).max()
    )
    plots = []
    for title, ours, agreement in (
        (f"Before: {found.in_use}", before, found.before),
        (f"After: {found.fitted:g}, cross-validated", after, found.after),
    ):
        axes = new_axes("The mean of the two CDRs", "retinaseg minus the graders")
        axes.set(xlim=(0, 1), ylim=(-reach, reach))
        axes.scatter((ours + graders) / 2, ours - graders, 18, BLUE, alpha=0.75)
        axes.axhline(0, color=GREY)
        axes.hlines([agreement.bias, *agreement.limits], 0, 1, ORANGE, ["solid", "dashed", "dashed"])
        plots.append(Plot(title, f"The bias is {agreement.bias:+z.3f}.", axes))
    return plots


def write_page(found: Calibration, file: Path) -> None:
    cases = sorted(found.cases, key=lambda case: -abs(case.after - case.graders))
    pages.write_page(
        file,
        "calibration/page.html",
        found=found,
        advice=advice,
        plots=bland_altman_plots(found),
        cases=[(case.name, *(f"{cdr:.2f}" for cdr in (case.graders, case.before, case.after))) for case in cases],
        left_out=[(each.name, each.reason) for each in found.left_out],
    )
