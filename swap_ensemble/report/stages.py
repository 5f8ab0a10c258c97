"""Lenses confirmed against both budgets."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, StrMethodFormatter

from swap_ensemble.report.style import line_styles, log_axis, panels, side_legend, styled


@styled()
def stages_figure(curves: pd.DataFrame) -> Figure:
    """Plot ``curves``: label, looks, votes and lenses, with each label's last row as its end."""
    figure, (by_looks, by_votes) = panels(2, height=4.2, right=2.3)
    for name, style in line_styles(list(curves["label"].unique())).items():
        curve = curves[curves["label"] == name]
        end = {"marker": "o", "markersize": 5, "markevery": [-1], **style}
        by_looks.plot(curve["looks"], curve["lenses"], **end)
        by_votes.plot(curve["votes"][-1:], curve["lenses"][-1:], **end)
    for axes, spent in ((by_looks, "Experts' looks"), (by_votes, "Volunteers' votes")):
        log_axis(axes, "x")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set(xlabel=spent, ylim=(0, 1.1 * curves["lenses"].max()))
    by_looks.set(title="As the looks are spent", ylabel="True lenses confirmed (simulated)")
    votes = curves["votes"]
    by_votes.set(title="After the last look", xlim=(votes.min() / 3, 1.5 * votes.max()))
    by_votes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    side_legend(by_votes)
    return figure
