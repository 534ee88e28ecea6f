"""Where progress goes. Markup is off, so that a file's name is never read as a style."""

from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
