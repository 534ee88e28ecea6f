"""`retinaseg compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Table

from retinaseg.errors import UsageError
from service.commands.flags import Device, DiscCupModel, OwnStore, Precision, VesselModel, plain_errors, settings_from

if TYPE_CHECKING:
    from retinaseg.visits import Comparison

VERDICTS = {True: "yes", False: "no", None: "can't be told"}
NUMBERS = "comparison.json"
WARPED = "later-aligned.png"
DISCS = "discs.png"


def compare(
    earlier: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The earlier photograph.")],
    later: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The later photograph of that eye.")],
    json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help=f"A new folder for {NUMBERS}, {WARPED} and {DISCS}.")
    ] = None,
    thresholds: Annotated[
        Path | None, typer.Option(help="Your own thresholds, as `retinaseg repeatability` writes them.")
    ] = None,
    cup_style: Annotated[str | None, typer.Option(help="narrow (the default), wide or a power.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Segment even what doesn't look like a fundus.")] = False,
    keep_doubtful: Annotated[
        bool, typer.Option("--keep-doubtful", help="Give the changes in withheld numbers too, unjudged.")
    ] = False,
    device: Device = None,
    store: OwnStore = None,
    vessel_model: VesselModel = None,
    disc_cup_model: DiscCupModel = None,
    precision: Precision = None,
) -> None:
    """Align two photographs of one eye, and say what has changed."""
    from retinaseg.analyser import Analyser
    from retinaseg.catalogue.options import Options
    from retinaseg.visits import read_thresholds

    with plain_errors():
        for name in (NUMBERS, WARPED, DISCS):
            if out and (out / name).exists():
                raise UsageError(f"{out / name} exists already. Give --out another folder.")
        style = Options.checked(cup_style=cup_style).cup_style
        limits = read_thresholds(thresholds)
        chosen = settings_from(
            device=device, store=store, vessel_model=vessel_model, disc_cup_model=disc_cup_model, precision=precision
        )
        analyser = Analyser(
            chosen.device.split(",")[0], chosen.store, chosen.vessel_model, chosen.disc_cup_model, chosen.precision
        )
        comparison = analyser.compare(
            earlier, later, thresholds=limits, cup_style=style, force=force, keep_doubtful=keep_doubtful
        )
        if out:
            _write(comparison, out)
    if json:
        typer.echo(comparison.numbers.model_dump_json(indent=1))
    else:
        _print(comparison)


def _write(comparison: "Comparison", out: Path) -> None:
    from model_store.imaging import encoding

    out.mkdir(parents=True, exist_ok=True)
    (out / NUMBERS).write_text(comparison.numbers.model_dump_json(indent=1) + "\n", encoding="utf-8")
    for name, picture in ((WARPED, comparison.warped()), (DISCS, comparison.discs())):
        if picture is not None:
            (out / name).write_bytes(encoding.png(picture))


def _print(comparison: "Comparison") -> None:
    overlap = "" if comparison.overlap is None else f" Overlap: {comparison.overlap:.0%}."
    typer.echo(f"Same eye: {VERDICTS[comparison.same_eye]}.{overlap}")
    if comparison.changes:
        table = Table("measure", "earlier", "later", "change", "threshold", "changed", box=None, pad_edge=False)
        for name, measure in comparison.changes.items():
            is_calibre = measure.relative_change is not None
            if is_calibre:
                values = f"{measure.earlier:.2f} px", f"{measure.later:.2f} px"
                change = f"{measure.relative_change:+.1%}"
                threshold = f"{measure.smallest_relative_change:.1%}"
            else:
                values = f"{measure.earlier:.3f}", f"{measure.later:.3f}"
                change = f"{measure.change:+.3f}"
                threshold = f"{measure.smallest_change:.3f}"
            verdict = "not judged" if name in comparison.not_judged else VERDICTS[name in comparison.changed]
            table.add_row(name, *values, change, threshold, verdict)
        Console(markup=False, highlight=False).print(table)
    for warning in comparison.warnings:
        typer.echo(f"Warning: {warning.message}")
