"""`retinaseg measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retinaseg.errors import UsageError
from service.commands.flags import plain_errors, progress
from service.commands.printing import print_table

if TYPE_CHECKING:
    from retinaseg.result.measured import Measured

NO_EYE = "The rim's nasal and temporal sides are unknown. Give --eye right or --eye left."


def _mask(meaning: str) -> Any:
    return typer.Option(exists=True, help=meaning, rich_help_panel="Masks: a file each, or a folder each")


def measure(
    vessel: Annotated[Path | None, _mask("All vessels.")] = None,
    artery: Annotated[Path | None, _mask("The arteries.")] = None,
    vein: Annotated[Path | None, _mask("The veins.")] = None,
    artery_vein: Annotated[Path | None, _mask("Both in colours: red and blue, or magenta and cyan.")] = None,
    disc: Annotated[Path | None, _mask("The disc.")] = None,
    cup: Annotated[Path | None, _mask("The cup.")] = None,
    disc_cup: Annotated[Path | None, _mask("Both in three colours: background, rim and cup.")] = None,
    field: Annotated[Path | None, _mask("The visible retina. One file may serve for all.")] = None,
    eye: Annotated[str | None, typer.Option(help="right or left.")] = None,
    pixel_size_um: Annotated[float | None, typer.Option(help="Micrometres a pixel.")] = None,
    axial_length_mm: Annotated[float | None, typer.Option(help="The eye's length, to correct the pixel size.")] = None,
    fovea: Annotated[tuple[float, float] | None, typer.Option(metavar="X Y", help="Its centre, in pixels.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="For folders: the CSV file to write.")] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="For folders, a CSV: path, eye, pixel_size_um, fovea_x, fovea_y."
        ),
    ] = None,
) -> None:
    """Measure your own masks: one set of files, or folders of them matched by name."""
    from retinaseg.catalogue.options import TASKS, MeasureOptions
    from retinaseg.cohort.tabulating.table import columns
    from retinaseg.own_masks.tables import measure_files, measure_folders

    offered = {"vessel": vessel, "artery": artery, "vein": vein, "artery_vein": artery_vein}
    offered |= {"disc": disc, "cup": cup, "disc_cup": disc_cup, "field": field}
    given = {kind: path for kind, path in offered.items() if path}
    with plain_errors():
        known = MeasureOptions.checked(
            eye=eye and eye.lower(), pixel_size_um=pixel_size_um, axial_length_mm=axial_length_mm
        )
        zipped = [path for path in given.values() if path.suffix.lower() == ".zip" and path.is_file()]
        if zipped:
            raise UsageError(f"{zipped[0]} is a zip file. Unpack it, and give the folder of masks.")
        if not any(path.is_dir() for path in given.values()):
            if given and (out or manifest):
                raise UsageError("--out and --manifest are for folders of masks. For one set, --json prints it all.")
            _print(measure_files(given, known, fovea), json)
            return
        if out is None or json:
            raise UsageError("Folders of masks give a CSV file. Name it with --out, and leave out --json.")
        if fovea:
            raise UsageError("Each eye has its own fovea. Give fovea_x and fovea_y in a --manifest.")
        if manifest and out.exists() and out.samefile(manifest):
            raise UsageError(f"--out would overwrite the manifest, {manifest}. Give another name.")
        rows = measure_folders(given, out, columns(TASKS), known, manifest, typer.echo, progress)
    errors = [row for row in rows if row.get("error")]
    noun = "row" if len(rows) == 1 else "rows"
    typer.echo(f"Wrote {out}: {len(rows)} {noun}, {len(errors)} with an error.")
    if errors:
        typer.echo(f"The first is {errors[0]['path']}: {errors[0]['error_detail']}")


def _print(found: "Measured", as_json: bool) -> None:
    if as_json:
        typer.echo(found.model_dump_json(by_alias=True, indent=1))
        return
    numbers = ((name, value) for name, value in found.row().items() if isinstance(value, int | float))
    print_table(("measure", "value"), ((name, str(value).lower()) for name, value in numbers))
    for warning in found.warnings:
        typer.echo(f"Warning: {NO_EYE if warning.code == 'eye_unknown' else warning.message}")
