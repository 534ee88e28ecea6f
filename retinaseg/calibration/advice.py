"""A calibration in words, for the terminal and the page alike."""

from retinaseg.calibration.fitting import LEAST_BIAS, Agreement, Calibration

HEADER = ("cup style", "bias", "its 95% interval", "limits of agreement", "mean error")


def rows(found: Calibration) -> list[tuple[str, ...]]:
    """Under `HEADER`."""

    def figures(of: Agreement) -> tuple[str, ...]:
        spans = (f"{low:+z.3f} to {high:+z.3f}" for low, high in (of.bias_interval, of.limits))
        return f"{of.bias:+z.3f}", *spans, f"{of.error:.3f}"

    return [(f"before: {found.in_use}", *figures(found.before)), (f"after: {found.fitted:g}", *figures(found.after))]


def method(found: Calibration) -> str:
    return (
        f"The vertical CDR of {found.model} minus your graders', on {len(found.cases)} photographs. 'After' gives each "
        "photograph the style that is fitted to the others. That brings the mean close to zero by design, so its "
        "interval is what tells how much bias may be left on new photographs."
    )


def verdict(found: Calibration) -> str:
    before, after = found.before, found.after
    if found.gain:
        side = "larger" if before.bias < 0 else "smaller"
        return (
            f"Use the cup style {found.fitted:g}. Your graders draw the cup {side} than {found.in_use} does, and the "
            f"mean error falls from {before.error:.3f} to {after.error:.3f}."
        )
    if abs(before.bias) < LEAST_BIAS:
        why = f"Its bias is under {LEAST_BIAS} already."
    elif before.bias_interval[0] <= 0 <= before.bias_interval[1]:
        why = f"Its bias of {before.bias:+.3f} can't be told from chance with {len(found.cases)} photographs."
    else:
        why = "The fitted style has no smaller error on photographs that it was not fitted to."
    return f"No gain: keep the cup style {found.in_use}. {why}"


def uses(found: Calibration) -> list[str]:
    """Where the number goes. Empty with no gain."""
    style = f"{found.fitted:g}"
    return [
        f"retinaseg segment PHOTOGRAPHS --out results --cup-style {style}",
        f'retinaseg.analyse("eye.jpg", cup_style={style})',
        f"POST /analyse?cup_style={style}",
    ] * found.gain
