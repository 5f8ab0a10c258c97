"""Figures of how well rankings do, and of whether their probabilities come true."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.evaluation.heldout import Fusion
from swap_ensemble.report.style import (
    GREY,
    INK,
    Look,
    label,
    log_axis,
    panels,
    percent_axis,
    side_legend,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Looks = Mapping[Fusion, Look]
LEGEND = 2.15  # Inches.


def curves_figure(curves: pd.DataFrame, looks: Looks) -> Figure:
    """Purity against completeness, and the ROC curve (Figs. 3, 4 and 8)."""
    figure, (purity, roc) = panels(2, right=LEGEND)
    rates = curves["false_positive_rate"]
    floor = min(rates[rates > 0].min() / 2, 0.01) if rates.any() else 0.01
    for rows, look in _lines(curves, looks):
        completeness = rows["completeness"].to_numpy()
        best, low, high = _banded(rows, "purity", 0)
        purity.plot(completeness, best, **look)
        purity.fill_between(completeness, low, high, **_band(look))
        best, low, high = _banded(rows, "false_positive_rate", floor)
        roc.plot(best, completeness, **look)
        roc.fill_betweenx(completeness, low, high, **_band(look))
    chance = np.geomspace(floor, 1)
    roc.plot(chance, chance, color=GREY, linestyle=":", linewidth=1, label="chance")
    purity.set(title="Purity and completeness", xlabel="Completeness", ylabel="Purity")
    percent_axis(purity, "x")
    percent_axis(purity, "y")
    log_axis(roc, "x")
    percent_axis(roc, "y")
    roc.set(title="ROC", xlabel="False-positive rate", ylabel="Completeness", xlim=(floor, 1))
    side_legend(roc)
    return figure


def calibration_figure(maps: pd.DataFrame, check: pd.DataFrame, looks: Looks) -> Figure:
    """Each classifier's map from rank to probability (Fig. 7), and its validation (Fig. 1)."""
    figure, (mapping, validation) = panels(2, right=LEGEND)
    floor = min(maps["prob"][maps["prob"] > 0].min() / 2, 0.05)
    for name, look in looks.items():
        rows = maps[maps["classifier"] == name.inputs]
        rank, (prob, low, high) = rows["rank"].to_numpy(), _banded(rows, "prob", floor / 2)
        mapping.plot(rank, prob, **look)
        mapping.fill_between(rank, low, high, **_band(look))
    log_axis(mapping, "x")
    log_axis(mapping, "y")
    mapping.set(title="From rank to probability", ylim=(floor, 1.3))
    mapping.set(xlabel="Rank (1 is the highest score)", ylabel="Calibrated probability")
    _validation(validation, check, looks)
    return figure


def validation_figure(check: pd.DataFrame, looks: Looks) -> Figure:
    """Fig. 1, for the fusions."""
    figure, (axes,) = panels(left=2.2, right=3.4)
    _validation(axes, check, looks)
    return figure


def selection_figure(steps: pd.DataFrame, titles: Mapping[str, str]) -> Figure:
    """Average precision as classifiers are added, in the first calibration set."""
    groups = list(steps[steps["fold"] == 1].groupby("inputs", sort=False))
    height = 1.3 + 0.26 * max(len(rows) for _, rows in groups)
    figure, row = panels(len(groups), height=height, left=1.7, gap=1.9)
    for axes, (inputs, rows) in zip(row, groups, strict=True):
        precision, chosen = rows.filter(like="average_precision").iloc[:, 0], rows["chosen"]
        axes.plot(precision, rows["step"], color=GREY, marker="o", markerfacecolor="white")
        axes.plot(precision[chosen], rows["step"][chosen], "o", color=INK)
        axes.set_yticks(rows["step"], [f"+ {label(name, 20)}" for name in rows["classifier"]])
        axes.set(title=titles[str(inputs)], xlabel="Average precision", ylim=(len(rows) + 0.5, 0.5))
        axes.locator_params("x", nbins=5)
    return figure


def _validation(axes: Axes, check: pd.DataFrame, looks: Looks) -> None:
    shares = check["lens_share"]
    floor = min(shares[shares > 0].min() / 3, 0.05)
    axes.plot([floor, 1], [floor, 1], color=GREY, linewidth=1, linestyle=":", label="perfect")
    for rows, look in _lines(check, looks):
        prob = rows["prob"].to_numpy().clip(floor)
        share, low, high = _banded(rows, "lens_share", floor)
        axes.plot(prob, share, marker="o", markersize=3, **look)
        axes.fill_between(prob, low, high, **_band(look))
    log_axis(axes, "x")
    log_axis(axes, "y")
    axes.set(title="Held-out check", xlabel="Stated probability", ylabel="Share that are lenses")
    axes.set(xlim=(floor / 1.2, 1.3), ylim=(floor / 1.2, 1.3))
    side_legend(axes)


def _lines(table: pd.DataFrame, looks: Looks) -> Iterator[tuple[pd.DataFrame, Look]]:
    groups = dict(list(table.groupby(["inputs", "method"])))
    return ((groups[name], look) for name, look in looks.items() if name in groups)


def _banded(rows: pd.DataFrame, name: str, floor: float) -> list[Floats]:
    """A figure and the ends of its band, raised to ``floor``."""
    return [rows[name + end].to_numpy().clip(floor) for end in ("", "_low", "_high")]


def _band(look: Look) -> Look:
    return {"color": look["color"], "alpha": 0.13, "linewidth": 0}
