"""The selection function as a figure for each property."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from swap_ensemble.report.style import BLUE, GREY, Look, label, panel, percent_axis, styled


@styled()
def recovery_figure(bins: pd.DataFrame) -> Figure:
    """``bins`` are one property's rows of ``selection_function``, and may have its ``unit``."""
    figure, axes = panel()
    share, low, high = (bins[name].to_numpy() for name in ("share", "share_low", "share_high"))
    look: Look = {
        "color": BLUE,
        "marker": "o",
        "markersize": 4,
        "label": "Recovered, with 90% band",
    }
    if bins["kind"].notna().any():
        x, line = np.arange(len(bins)), "none"
        axes.errorbar(x, share, np.abs([share - low, high - share]), ls=line, capsize=3, **look)
        names = [label(kind, 14) for kind in bins["kind"]]
        axes.set_xticks(x, names, rotation=90 * (len(x) > 4))
        axes.set_xlim(-0.5, len(x) - 0.5)
    else:
        x, line = bins["median"].to_numpy(), "--"
        axes.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(x, share, **look)
    axes.plot(x, bins["yes_share"], color=GREY, ls=line, marker="x", label="Votes that said yes")
    percent_axis(axes, "y")
    unit = bins["unit"].iloc[0] if "unit" in bins else ""
    name = label(bins["property"].iloc[0], 40) + (f" ({label(unit)})" if unit else "")
    axes.set(xlabel=name, ylabel="Share", title=f"{bins['n_sims'].sum():,} sims")
    axes.legend(loc="best")
    return figure
