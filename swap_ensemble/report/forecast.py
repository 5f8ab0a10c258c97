"""The page of ``forecast``, and its figures."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from swap_ensemble.forecast.strategies import (
    ADAPTIVE,
    CROWD_CUT,
    FULL,
    NETWORKS,
    ONE_NETWORK,
    Forecast,
)
from swap_ensemble.report.page import write_report
from swap_ensemble.report.style import (
    GREY,
    draw,
    line_styles,
    log_axis,
    panels,
    percent_axis,
    side_legend,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LOOKS = line_styles([FULL, NETWORKS, CROWD_CUT, ADAPTIVE, ONE_NETWORK])


def write_forecast_report(forecast: Forecast, folder: Path, *, simulated: bool) -> None:
    """Write ``report.html``, and its figures under ``figures``."""
    figures = {"stages": _stages_figure, "purity": _purity_figure}
    if len(forecast.tables.get("budgets", ())) > 1:
        figures["budgets"] = _budgets_figure
    if "confirmed" in forecast.tables:
        figures["confirmed"] = _confirmed_figure
    write_report(
        folder,
        "forecast.html",
        {name: draw(figure, forecast) for name, figure in figures.items()},
        scenario=forecast.scenario,
        facts=forecast.facts,
        tables={name: table.to_dict("records") for name, table in forecast.tables.items()},
        simulated=simulated,
    )


def _stages_figure(forecast: Forecast) -> Figure:
    stages = forecast.tables["stages"]
    figure, row = panels(2, height=1.1 + 0.36 * len(stages), left=1.45, right=0.4, gap=0.5)
    colours = [LOOKS[strategy]["color"] for strategy in stages["strategy"]]
    titles = {"lenses_inspected": "Picked for volunteers", "lenses_delivered": "Found by experts"}
    for axes, (name, title) in zip(row, titles.items(), strict=True):
        axes.barh(stages["strategy"], stages[name], height=0.6, color=colours, alpha=0.8)
        axes.hlines(stages["strategy"], stages[f"{name}_low"], stages[f"{name}_high"], "black")
        axes.set(title=title, xlabel="Lenses", ylim=(len(stages) - 0.5, -0.5))
        axes.locator_params("x", nbins=5, integer=True)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(False, axis="y")
    row[1].tick_params(labelleft=False)
    return figure


def _purity_figure(forecast: Forecast) -> Figure:
    """Fig. 6."""
    figure, (lenses, others) = panels(2, height=3.7, right=1.9)
    table = forecast.tables["purity"]
    _lines(lenses, table, "purity", "true_positives")
    _lines(others, table, "purity", "false_positives")
    lenses.axhline(forecast.facts["n_lenses"], color=GREY, linestyle=":", linewidth=1)
    lenses.set(title="True positives", xlabel="Purity", ylim=(0, None))
    lenses.yaxis.set_major_formatter("{x:,.0f}")
    others.set_ylim(
        max(1, table["false_positives"].min() / 2), 10 + table["false_positives_high"].max()
    )
    log_axis(others, "y")
    others.set(title="False positives", xlabel="Purity")
    percent_axis(lenses, "x")
    percent_axis(others, "x")
    side_legend(others)
    return figure


def _budgets_figure(forecast: Forecast) -> Figure:
    figure, (axes,) = panels(height=3.7, right=1.9)
    _lines(axes, forecast.tables["budgets"], "votes", "lenses_delivered")
    axes.axvline(forecast.scenario.votes, color=GREY, linestyle=":", label="the budget")
    if wanted := forecast.scenario.lenses:
        axes.axhline(wanted, color=GREY, linewidth=1, label="lenses wanted")
    log_axis(axes, "x")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel="Votes", ylabel="Lenses found by experts", ylim=(0, None))
    side_legend(axes)
    return figure


def _confirmed_figure(forecast: Forecast) -> Figure:
    figure, (axes,) = panels(height=3.7, right=1.9)
    table = forecast.tables["confirmed"].assign(strategy=ADAPTIVE)
    _lines(axes, table, "looks", "lenses_confirmed")
    log_axis(axes, "x")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel="Experts' looks", ylabel="True lenses confirmed", ylim=(0, None))
    side_legend(axes)
    return figure


def _lines(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    for strategy, rows in table.groupby("strategy", sort=False):
        look = LOOKS[str(strategy)]
        axes.plot(rows[x], rows[y], marker="o" if strategy == ADAPTIVE else "", **look)
        low, high = rows[f"{y}_low"], rows[f"{y}_high"]
        axes.fill_between(rows[x], low, high, color=look["color"], alpha=0.13, linewidth=0)
