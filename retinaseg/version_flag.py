"""`--version`, for both commands: `app.callback()(version_flag)`."""

from typing import Annotated

import typer

from retinaseg import __version__


def _show(asked: bool) -> None:
    if asked:
        typer.echo(f"retinaseg {__version__}")
        raise typer.Exit


def version_flag(
    version: Annotated[bool, typer.Option("--version", callback=_show, help="Print the version.")] = False,
) -> None:
    pass
