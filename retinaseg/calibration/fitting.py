"""The style that leaves no bias, and how well it does on photographs that it was not fitted to."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from scipy.special import stdtrit

from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER, CupStyle
from retinaseg.calibration.grades import LeftOut
from retinaseg.calibration.readings import POWERS, Reading
from retinaseg.errors import InvalidParameter
from retinaseg.result.records import Number, means

FEWEST, ADVISED = 5, 20  # photographs
LEAST_BIAS = 0.01  # about one pixel of a disc's height
FAR = 0.25  # three deviations of our CDR from ORIGA's graders'
LISTED = 10


class Agreement(BaseModel):
    """Of our vertical CDR minus the graders'."""

    bias: Number = means("The mean difference.")
    bias_interval: tuple[Number, Number] = means("Its 95% interval, by Student's t.")
    limits: tuple[Number, Number] = means("The 95% limits of agreement: the bias, and 1.96 deviations either way.")
    error: Number = means("The differences' mean size.")


class Case(BaseModel):
    name: str = means("The photograph.")
    graders: Number = means("Their vertical CDR.")
    before: Number = means("Ours, in the style in use.")
    after: Number = means("Ours, in the style that is fitted to all the other photographs.")


class Calibration(BaseModel):
    cup_style: CupStyle = means("The one to use: `fitted` where that is a gain, and else `in_use`.")
    gain: bool = means("Whether the bias before is 0.01 or more and clear of zero, and the error after is less.")
    fitted: float = means("The power that leaves the least bias.")
    in_use: CupStyle = means("The style that it is compared with.")
    model: str = means("The checkpoint that the style is for.")
    before: Agreement = means("In the style in use.")
    after: Agreement = means("Cross-validated, by leaving out one photograph at a time.")
    warnings: list[str] = means("The result stands, but deserves a look.")
    cases: list[Case] = means("The photographs used.")
    left_out: list[LeftOut] = means("The others, each with the reason.")


def listed(left_out: Sequence[LeftOut]) -> list[str]:
    lines = [f"Left out {each.name}: {each.reason}" for each in left_out[:LISTED]]
    return lines + [f"And {len(left_out) - LISTED} more."] * (len(left_out) > LISTED)


def require_enough(count: int, left_out: Sequence[LeftOut]) -> None:
    if count < FEWEST:
        lack = f"Calibration takes at least {FEWEST} graded photographs, and {ADVISED} are advised. Usable: {count}."
        raise InvalidParameter("\n".join([lack, *listed(left_out)]))


def agreement(differences: np.ndarray) -> Agreement:
    count, bias, deviation = len(differences), differences.mean(), differences.std(ddof=1)
    doubt, reach = stdtrit(count - 1, 0.975) * deviation / count**0.5, 1.96 * deviation
    return Agreement(
        bias=bias,
        bias_interval=(bias - doubt, bias + doubt),
        limits=(bias - reach, bias + reach),
        error=np.abs(differences).mean(),
    )


def fit(
    readings: Sequence[Reading], model: str, in_use: CupStyle = "narrow", left_out: Sequence[LeftOut] = ()
) -> Calibration:
    """By the mean difference: least squares and medians leave more bias on the public sets' training photographs."""
    require_enough(len(readings), left_out)
    differences = np.array([reading.ours - reading.graders for reading in readings])  # photographs x powers
    fitted = float(POWERS[np.abs(differences.sum(0)).argmin()])
    without = np.abs(differences.sum(0) - differences).argmin(1)
    cases = [
        Case(name=reading.name, graders=reading.graders, before=reading.in_style(in_use), after=reading.ours[index])
        for reading, index in zip(readings, without, strict=True)
    ]
    before = agreement(np.array([case.before - case.graders for case in cases]))
    after = agreement(np.array([case.after - case.graders for case in cases]))
    low, high = before.bias_interval
    gain = not low <= 0 <= high and abs(before.bias) >= LEAST_BIAS and after.error < before.error
    return Calibration(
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
        warnings.append(f"Over {FAR} from the graders even so, which pulls the fit: {names}. Check outline and grade.")
    if len(cases) < 0.75 * ADVISED:
        warnings.append(f"From only {len(cases)} photographs the style is rough. About {ADVISED} are advised.")
    return warnings
