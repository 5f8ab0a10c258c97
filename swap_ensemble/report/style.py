"""One look for every figure: colours, a grid of panels, axes and the way out as SVG.

Margins are fixed and tick labels are plain text, because matplotlib's layout engines and
mathtext cost more than all of the drawing. matplotlib is imported only by a process that draws.
"""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING, Any, Literal

from swap_ensemble.processes import start
from swap_ensemble.report.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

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
Drawing = Callable[[], str]
"""Waits for a figure, and gives it as an SVG document."""

STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,  # A column's name may hold dollar signs.
    "text.usetex": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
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
    import matplotlib as mpl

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
    panel_width = (WIDTH - left - right - gap * (count - 1)) / count
    grid = {
        "left": left / WIDTH,
        "right": 1 - right / WIDTH,
        "bottom": bottom / height,
        "top": 1 - 0.35 / height,
        "wspace": gap / panel_width,
    }
    return _row((WIDTH, height), count, grid)


def panel(*, width: float = 4.8, height: float = 3.7, left: float = 0.75) -> tuple[Figure, Axes]:
    """A figure of one panel, narrow enough to be read on a phone. Sizes are in inches."""
    margins = {"left": left / width, "right": 1 - 0.2 / width, "bottom": 0.55 / height}
    figure, (axes,) = _row((width, height), 1, margins | {"top": 1 - 0.35 / height})
    return figure, axes


def _row(size: tuple[float, float], count: int, grid: Look) -> tuple[Figure, list[Axes]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=size)
    return figure, list(figure.subplots(1, count, squeeze=False, gridspec_kw=grid)[0])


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
    axes.locator_params(which, numticks=7)
    axis.set_major_formatter(lambda value, _: power_of_ten(math.log10(value)))
    axis.minorticks_off()


def odds_axis(axes: Axes, which: Literal["x", "y"]) -> None:
    """Label an axis of log10 odds with the odds themselves."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    whole_ticks(axis, 7, min_n_ticks=1)
    axis.set_major_formatter(lambda exponent, _: power_of_ten(exponent))


def percent_axis(axes: Axes, which: Literal["x", "y"]) -> None:
    """Make an axis run from 0 to 100%."""
    axes.set(**{f"{which}lim": (0, 1.02)})
    (axes.xaxis if which == "x" else axes.yaxis).set_major_formatter("{x:z.0%}")


def whole_ticks(axis: Axis, most: int, **options: Any) -> None:
    """Put ticks at whole numbers, with at most so many steps between them."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(most, integer=True, **options))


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


def draw(figure_of: Callable[..., Figure], *args: Any) -> Drawing:
    """Begin ``figure_of(*args)``, in a spare process if there is one."""
    return start(_drawn, figure_of, *args)


@styled()
def _drawn(figure_of: Callable[..., Figure], *args: Any) -> str:
    return svg(figure_of(*args))
