"""Plots for the pages, drawn by Matplotlib. The `figure` macro in `macros.html` shows one."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8b949e"  # these stay distinct for colour-blind readers
BINS = 20


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    axes: Axes

    @property
    def uri(self) -> str:
        """The plot as an SVG picture, for the `src` of an image. The same data always give the same bytes."""
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "retinaseg"}):
            canvas = FigureCanvasSVG(self.axes.get_figure(root=True))
            svg = io.StringIO()
            canvas.print_svg(svg, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return f"data:image/svg+xml,{quote(svg.getvalue(), safe=' /:=,;()')}"


def new_axes(x_label: str, y_label: str, inches: tuple[float, float] = (4, 3)) -> Axes:
    """Empty axes in the pages' style. The margins are fixed, because automatic layout triples the time to draw."""
    width, height = inches
    box = {"left": 0.75 / width, "right": 1 - 0.2 / width, "bottom": (0.55 if x_label else 0.3) / height, "top": 0.96}
    axes = Figure(inches).subplots(gridspec_kw=box)
    axes.set_xlabel(x_label, parse_math=False)
    axes.set_ylabel(y_label, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    return axes


def histogram(title: str, values: Sequence[float], counted: str = "Photographs", mark: float | None = None) -> Plot:
    """`mark` draws a vertical line, for a cut-off."""
    axes = new_axes("", counted, (3.4, 1.8))
    axes.stairs(*np.histogram(values, BINS, (min(values), max(values) + 1e-3)), fill=True, color=BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.ticklabel_format(useOffset=False)
    if mark is not None:
        axes.axvline(mark, color=ORANGE)
    return Plot(title, f"median {np.median(values):.3f} of {len(values):,}", axes)
