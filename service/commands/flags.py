"""The flags that commands share, and how a command fails and shows its progress."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.progress import track

from model_store.errors import Refusal
from model_store.store import explain
from retinaseg.errors import UsageError
from service.settings import Settings

T = TypeVar("T")


def flag(name: str, meaning: str) -> Any:
    """An unset flag leaves the setting to its variable, or to its default."""
    default = Settings.model_fields[name].default
    return typer.Option(help=f"{meaning} [RETINASEG_{name.upper()}]", show_default=default is not None and str(default))


Device = Annotated[str | None, flag("device", "auto, cpu, cuda, or a list such as cuda:0,cuda:1.")]
Workers = Annotated[int | None, flag("workers", "Worker processes in all. Default: by device.")]
OwnStore = Annotated[Path | None, flag("store", "A folder of your own checkpoints, beside the shipped ones.")]
VesselModel = Annotated[str | None, flag("vessel_model", "The default for vessels: a name or name:version.")]
DiscCupModel = Annotated[str | None, flag("disc_cup_model", "The default for disc and cup.")]
Precision = Annotated[str | None, flag("precision", "auto, or float32 for the same numbers on every processor.")]


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (UsageError, Refusal, OSError, ValidationError) as error:
        typer.echo(f"Error: {explain(error) if isinstance(error, ValidationError) else error}", err=True)
        raise typer.Exit(1) from None


def settings_from(**flags: Any) -> Settings:
    return Settings(**{name: value for name, value in flags.items() if value is not None})


def progress(items: Sequence[T]) -> Iterable[T]:
    console = Console(stderr=True)
    return track(items, "Working", console=console, transient=True, disable=not console.is_terminal)
