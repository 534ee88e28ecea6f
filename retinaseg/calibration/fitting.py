"""The cup style that leaves no bias, and how well it does on photographs that it was not fitted to."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER, CupStyle
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.outcome import Agreement, Case, LeftOut, StyleCalibration
from retinaseg.calibration.readings import POWERS, Reading
from retinaseg.errors import InvalidParameter

FEWEST, ADVISED = 5, 20  # photographs
LEAST_BIAS = 0.01  # about one pixel of a disc's height
FAR = 0.25  # three deviations of our CDR from ORIGA's graders'
LISTED = 10


def listed(left_out: Sequence[LeftOut]) -> list[str]:
    lines = [f"Left out {each.name}: {each.reason}" for each in left_out[:LISTED]]
    return lines + [f"And {len(left_out) - LISTED} more."] * (len(left_out) > LISTED)


def ungraded(graded: Sequence[Graded]) -> list[LeftOut]:
    reasons = {None: "It has no CDR.", 0.0: "The graders saw no cup, which no style gives."}
    return [LeftOut(each.name, reasons[each.cdr]) for each in graded if not each.cdr]


def require_enough(count: int, left_out: Sequence[LeftOut]) -> None:
    if count < FEWEST:
        lack = f"Calibration takes at least {FEWEST} graded photographs, and {ADVISED} are advised. Usable: {count}."
        raise InvalidParameter("\n".join([lack, *listed(left_out)]))


def agreement(differences: np.ndarray) -> Agreement:
    count, bias, deviation = len(differences), differences.mean(), differences.std(ddof=1)
    margin, reach = stdtrit(count - 1, 0.975) * deviation / count**0.5, 1.96 * deviation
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
    fitted = float(POWERS[np.abs(differences.sum(0)).argmin()])
    without = np.abs(differences.sum(0) - differences).argmin(1)
    cases = [
        Case(name=each.graded.name, graders=theirs, before=each.in_style(in_use), after=each.in_style(POWERS[index]))
        for each, theirs, index in zip(readings, graders, without, strict=True)
    ]
    before = agreement(np.array([case.before - case.graders for case in cases]))
    after = agreement(np.array([case.after - case.graders for case in cases]))
    low, high = before.bias_interval
    gain = not low <= 0 <= high and abs(before.bias) >= LEAST_BIAS and after.error < before.error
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
        names = ", ".join(far[:LISTED]) + f" and {len(far) - LISTED} more" * (len(far) > LISTED)
        warnings.append(f"These stay over {FAR} from the graders, which pulls the fit: {names}. Check their grades.")
    if len(cases) < 0.75 * ADVISED:
        warnings.append(f"From only {len(cases)} photographs the style is rough. About {ADVISED} are advised.")
    return warnings
