"""Where a command's progress and errors go. Markup is off, so that a file's name is never read as a style."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console

from model_store.errors import BadCheckpoint, Refusal
from retinaseg.errors import UsageError
from training.errors import TrainingError

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (TrainingError, UsageError, Refusal, BadCheckpoint, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
