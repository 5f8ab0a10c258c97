"""Lenses found against votes spent, for each strategy."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from swap_ensemble.report.style import GREY, line_styles, log_axis, panels, side_legend, styled


@styled()
def strategies_figure(outcomes: pd.DataFrame, *, top: int, levels: dict[str, float]) -> Figure:
    """Plot ``outcomes``: strategy, budget, votes and lenses_found, in one row or one per seed.

    A line is the mean over seeds, and its band their range. ``levels`` are labelled horizontal
    lines, such as what the networks find alone.
    """
    figure, (axes,) = panels(height=4.4, right=2.2)
    for name, style in line_styles(list(outcomes["strategy"].unique())).items():
        by_budget = outcomes[outcomes["strategy"] == name].groupby("budget")
        votes, found = by_budget["votes"].mean(), by_budget["lenses_found"]
        axes.plot(votes, found.mean(), marker="o", markersize=4, **style)
        axes.fill_between(votes, found.min(), found.max(), color=style["color"], alpha=0.15, lw=0)
    for name, level in levels.items():
        axes.axhline(level, color=GREY, linestyle=":", linewidth=1.2)
        across = axes.get_yaxis_transform()
        axes.annotate(name, (0, level), (5, 4), across, textcoords="offset points", color=GREY)
    log_axis(axes, "x")
    axes.set_xticks(_spaced(sorted(outcomes["budget"].unique())))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.margins(y=0.1)
    axes.set(
        title="Lenses found against votes spent (simulated)",
        xlabel="Votes, those on golds included",
        ylabel=f"Grade A and B lenses in the top {top:,}",
    )
    side_legend(axes)
    return figure


def _spaced(budgets: list[int]) -> list[int]:
    """The budgets whose labels leave each other room on a log axis."""
    gap = (budgets[-1] / budgets[0]) ** (1 / 10)
    ticks = budgets[:1]
    for budget in budgets[1:]:
        if budget >= gap * ticks[-1]:
            ticks.append(budget)
    return ticks
