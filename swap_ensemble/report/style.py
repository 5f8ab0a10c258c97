"""One look for every figure: colours, a grid of panels, axes and the way out as SVG.

Margins are fixed and tick labels are plain text, because matplotlib's layout engines and
mathtext cost more than all of the drawing.
"""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any, Literal

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, PercentFormatter

from swap_ensemble.report.wording import printable

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = PALETTE = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)
DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (6, 1.5, 1.2, 1.5)), (0, (3, 3)))
INK, GREY, FAINT = "#1c2330", "#7a8290", "#e4e7ec"

Look = dict[str, Any]
"""The keyword arguments that style a line or a mark."""

STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,  # A column's name may hold dollar signs.
    "text.usetex": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "grid.color": FAINT,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "swap-ensemble",
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}
WIDTH = 10.0  # Inches; the page scales a figure to its own width.
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save figures inside this, or decorate with ``@styled()``."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text.
        yield


def panels(
    count: int = 1,
    *,
    height: float = 4.0,
    left: float = 0.85,
    right: float = 0.25,
    gap: float = 0.9,
    bottom: float = 0.55,
) -> tuple[Figure, list[Axes]]:
    """A row of ``count`` panels, with margins in inches. A wide ``right`` holds a legend."""
    figure = Figure(figsize=(WIDTH, height))
    panel_width = (WIDTH - left - right - gap * (count - 1)) / count
    grid = {
        "left": left / WIDTH,
        "right": 1 - right / WIDTH,
        "bottom": bottom / height,
        "top": 1 - 0.35 / height,
        "wspace": gap / panel_width,
    }
    return figure, list(figure.subplots(1, count, squeeze=False, gridspec_kw=grid)[0])


def panel(*, width: float = 4.8, height: float = 3.7, left: float = 0.75) -> tuple[Figure, Axes]:
    """A figure of one panel, narrow enough to be read on a phone. Sizes are in inches."""
    figure = Figure(figsize=(width, height))
    margins = {"left": left / width, "right": 1 - 0.2 / width, "bottom": 0.55 / height}
    return figure, figure.subplots(gridspec_kw={**margins, "top": 1 - 0.35 / height})


def side_legend(axes: Axes) -> None:
    """List the labelled lines of ``axes`` in the right margin."""
    axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, handlelength=2.4)


def line_styles(names: Sequence[str]) -> dict[str, Look]:
    """A colour and a dash pattern for each name, so that colour is never the only cue."""
    looks = zip(names, cycle(PALETTE), cycle(DASHES), strict=False)
    return {
        name: {"color": colour, "linestyle": dashes, "label": label(name)}
        for name, colour, dashes in looks
    }


def label(text: object, limit: int = 24) -> str:
    """A user's text made fit for a figure: printable, short, and never hidden from a legend."""
    shown = printable(text)
    if len(shown) > limit:
        shown = f"{shown[: limit // 2]}…{shown[1 - limit // 2 :]}"
    return f" {shown}" if shown.startswith("_") else shown


def log_axis(axes: Axes, which: Literal["x", "y"]) -> None:
    """Make an axis logarithmic, with a few whole powers of ten as ticks."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: power_of_ten(math.log10(value))))
    axis.minorticks_off()


def odds_axis(axes: Axes, which: Literal["x", "y"]) -> None:
    """Label an axis of log10 odds with the odds themselves."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(lambda exponent, _: power_of_ten(exponent)))


def percent_axis(axes: Axes, which: Literal["x", "y"]) -> None:
    """Make an axis run from 0 to 100%."""
    axes.set(**{f"{which}lim": (0, 1.02)})
    (axes.xaxis if which == "x" else axes.yaxis).set_major_formatter(PercentFormatter(1, 0))


def power_of_ten(exponent: float) -> str:
    """A tick label.

    >>> power_of_ten(-5), power_of_ten(-1), power_of_ten(3)
    ('10⁻⁵', '0.1', '1,000')
    """
    whole = round(exponent)
    return f"{10.0**whole:,g}" if -2 <= whole <= 4 else f"10{str(whole).translate(SUPERSCRIPTS)}"


@styled()
def svg(figure: Figure) -> str:
    """The figure as an SVG document, the same on every run."""
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=144, metadata={"Date": None, "Creator": None})
    return text.getvalue()
