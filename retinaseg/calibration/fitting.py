"""The cup style that leaves no bias, and how well it does on photographs that it was not fitted to."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER, CupStyle
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.outcome import Agreement, Case, LeftOut, StyleCalibration
from retinaseg.calibration.readings import POWERS, Reading
from retinaseg.errors import InvalidParameter

FEWEST = 5  # photographs
ADVISED = 20
LEAST_BIAS = 0.01  # about one pixel of a disc's height
FAR = 0.25  # three deviations of our CDR from ORIGA's graders'
LISTED = 10


def listed(left_out: Sequence[LeftOut]) -> list[str]:
    lines = [f"Left out {each.name}: {each.reason}" for each in left_out[:LISTED]]
    if len(left_out) > LISTED:
        lines.append(f"And {len(left_out) - LISTED} more.")
    return lines


def ungraded(graded: Sequence[Graded]) -> list[LeftOut]:
    reasons = {None: "It has no CDR.", 0.0: "The graders saw no cup, which no style gives."}
    return [LeftOut(each.name, reasons[each.cdr]) for each in graded if not each.cdr]


def require_enough(count: int, left_out: Sequence[LeftOut]) -> None:
    if count < FEWEST:
        lack = f"Calibration takes at least {FEWEST} graded photographs, and {ADVISED} are advised. Usable: {count}."
        raise InvalidParameter("\n".join([lack, *listed(left_out)]))


def agreement(differences: np.ndarray) -> Agreement:
    count = len(differences)
    bias = differences.mean()
    deviation = differences.std(ddof=1)
    margin = stdtrit(count - 1, 0.975) * deviation / count**0.5
    reach = 1.96 * deviation
    return Agreement(
        bias=bias,
        bias_interval=(bias - margin, bias + margin),
        limits=(bias - reach, bias + reach),
        error=np.abs(differences).mean(),
    )


def fit(
    readings: Sequence[Reading], model: str, in_use: CupStyle = "narrow", left_out: Sequence[LeftOut] = ()
) -> StyleCalibration:
    """Makes the mean difference zero. Least squares and medians leave more bias on the public training sets."""
    require_enough(len(readings), left_out)
    graders = np.array([each.graded.cdr for each in readings])
    differences = np.array([each.by_power for each in readings]) - graders[:, None]  # photographs x powers
    totals = differences.sum(axis=0)
    fitted = float(POWERS[np.abs(totals).argmin()])
    fitted_to_the_others = POWERS[np.abs(totals - differences).argmin(axis=1)]  # for each photograph
    cases = [
        Case(name=each.graded.name, graders=theirs, before=each.in_style(in_use), after=each.in_style(power))
        for each, theirs, power in zip(readings, graders, fitted_to_the_others, strict=True)
    ]
    before = agreement(np.array([case.before - case.graders for case in cases]))
    after = agreement(np.array([case.after - case.graders for case in cases]))
    low, high = before.bias_interval
    could_be_chance = low <= 0 <= high
    gain = not could_be_chance and abs(before.bias) >= LEAST_BIAS and after.error < before.error
    return StyleCalibration(
        cup_style=fitted if gain else in_use,
        gain=gain,
        fitted=fitted,
        in_use=in_use,
        model=model,
        before=before,
        after=after,
        warnings=_warnings(fitted, cases, after),
        cases=cases,
        left_out=list(left_out),
    )


def _warnings(fitted: float, cases: list[Case], after: Agreement) -> list[str]:
    warnings = []
    if fitted in (LEAST_POWER, MOST_POWER):
        warnings.append(
            f"The fit stops at {fitted:g}, the limit of the allowed powers, with a bias of {after.bias:+.3f} left. "
            "Graders seldom differ so much: check that the grades are vertical CDRs, and of these photographs."
        )
    elif far := [case.name for case in cases if abs(case.after - case.graders) > FAR]:
        names = ", ".join(far[:LISTED])
        if len(far) > LISTED:
            names += f" and {len(far) - LISTED} more"
        warnings.append(f"These stay over {FAR} from the graders, which pulls the fit: {names}. Check their grades.")
    if len(cases) < 0.75 * ADVISED:
        warnings.append(f"From only {len(cases)} photographs the style is rough. About {ADVISED} are advised.")
    return warnings
