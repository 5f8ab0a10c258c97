"""Figures of how the crowd, the networks and the grades bear on each other."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from swap_ensemble.report.style import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    ORANGE,
    SKY,
    VERMILION,
    label,
    log_axis,
    odds_axis,
    panels,
    percent_axis,
    side_legend,
)

if TYPE_CHECKING:
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

GRADES = {
    "A": ("grade A", VERMILION, "o"),
    "B": ("grade B", BLUE, "s"),
    "C": ("grade C", GREEN, "^"),
    "lens": ("lens", BLUE, "o"),
}
MOST_MARKERS = 1500
MOST_NUMBERED = 12


def grades_figure(table: pd.DataFrame, medians: Mapping[str, float], ranker: str) -> Figure:
    """Fig. 2: stacked shares of each grade along a ranking."""
    figure, (axes,) = panels(height=3.4, right=2.15)
    edges = np.append(1, table["last_rank"] + 0.5)
    counts = table.drop(columns=["first_rank", "last_rank", "n_subjects"])
    shares = counts.div(table["n_subjects"].clip(lower=1), axis=0)
    below = np.zeros(len(table))
    for grade, (name, colour, marker) in GRADES.items():
        if grade in medians:
            top = below + shares[grade].to_numpy()
            text = f"{name}: median {medians[grade]:,.0f}"
            axes.stairs(top, edges, baseline=below, fill=True, color=colour, alpha=0.8)
            axes.axvline(medians[grade], color=INK, linewidth=0.8)
            axes.plot(medians[grade], 1.06, marker, color=colour, clip_on=False, label=text)
            below = top
    axes.stairs(shares.sum(axis=1), edges, baseline=None, color=INK, linestyle="--", label="graded")
    log_axis(axes, "x")
    percent_axis(axes, "y")
    axes.set(xlabel=f"Rank by {ranker}", ylabel="Share of subjects", xlim=(1, edges[-1]))
    side_legend(axes)
    return figure


def posterior_figure(subjects: pd.DataFrame, shortlist: int) -> Figure:
    """Fig. 5: the networks' probability against the full ensemble's, as powers of ten in odds."""
    figure, (axes,) = panels(height=5.4, left=1.9, right=2.9)
    odds = subjects[["networks_log_odds", "log_odds"]].set_axis(["x", "y"], axis=1) / np.log(10)
    lenses = odds[subjects["truth"] == 1].to_numpy()
    low, high = max(lenses.min(), -8) - 0.7, min(odds.to_numpy().max(), 8) + 0.3
    odds = odds.clip(low, high)
    edges = np.linspace(low, high, 90)
    density = np.histogram2d(odds["y"], odds["x"], bins=(edges, edges))[0]
    axes.imshow(
        density,
        extent=(low, high, low, high),
        origin="lower",
        aspect="auto",
        cmap=_blend(FAINT, GREY),
        norm="log",
        vmin=1,
        vmax=density.max() + 1,
        interpolation="none",
    )
    axes.plot([], [], "s", color=GREY, alpha=0.5, label="all subjects")
    for grade, (name, colour, marker) in reversed(GRADES.items()):
        rows = odds[subjects["grade"] == grade]
        if len(rows):
            rows = rows.sample(min(len(rows), MOST_MARKERS), random_state=0)
            axes.plot(rows["x"], rows["y"], marker, color=colour, ms=3.5, mew=0, label=name)
    cut = {name: column.nlargest(shortlist).min() for name, column in odds.items()}
    axes.axvline(cut["x"], color=INK, linewidth=1, linestyle="--", label=f"top {shortlist:,}")
    axes.axhline(cut["y"], color=INK, linewidth=1, linestyle="--")
    axes.set_title("↖ only with the crowd")
    axes.text(
        0.99, 0.015, "only the networks ↘", transform=axes.transAxes, ha="right", weight="bold"
    )
    odds_axis(axes, "x")
    odds_axis(axes, "y")
    axes.set(xlabel="Odds of a lens, networks only", ylabel="Odds of a lens, networks and crowd")
    axes.grid(False)
    side_legend(axes)
    return figure


def correlations_figure(pairs: pd.DataFrame) -> Figure:
    """Spearman's rho between classifiers, over all subjects and among the lenses."""
    names = list(dict.fromkeys([*pairs["first"], *pairs["second"]]))
    size = len(names) - 1
    figure, row = panels(2, height=min(2 + 0.32 * size, 5), left=1.35, gap=1.45, bottom=1.05)
    colours = _blend(ORANGE, "#f5f7fa", SKY)
    titles = {"rho": "All subjects", "rho_lenses": "Lenses only"}
    for axes, (column, title) in zip(row, titles.items(), strict=True):
        rho = pairs.pivot(index="second", columns="first", values=column).loc[names[1:], names[:-1]]
        axes.pcolormesh(rho, cmap=colours, vmin=-1, vmax=1, edgecolors="white", linewidth=1)
        for (y, x), value in np.ndenumerate(rho.to_numpy()):
            if size <= MOST_NUMBERED and np.isfinite(value):
                axes.text(x + 0.5, y + 0.5, f"{value:z.2f}", ha="center", va="center", size=8.5)
        shown, centres = [label(name, 16) for name in names], np.arange(size) + 0.5
        axes.set_xticks(centres, shown[:-1], rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(centres, shown[1:])
        axes.set(title=title, ylim=(size, 0))
        axes.tick_params(length=0, labelsize=min(10, 170 / size))
        axes.spines[:].set_visible(False)
        axes.grid(False)
    return figure


def scatter_figure(table: pd.DataFrame) -> Figure:
    """The ensemble's error against the disagreement of its classifiers."""
    figure, (axes,) = panels(height=3.2, left=2.2, right=3.0)
    for truth, name, colour, marker in [
        (1, "lenses", VERMILION, "o"),
        (0, "non-lenses", BLUE, "s"),
    ]:
        rows = table[table["truth"] == truth]
        axes.plot(
            rows["scatter"],
            rows["error"].clip(lower=1e-12),
            marker=marker,
            color=colour,
            label=name,
        )
    log_axis(axes, "x")
    log_axis(axes, "y")
    axes.set(
        xlabel="Scatter of the classifiers' probabilities", ylabel="Mean error of the ensemble"
    )
    side_legend(axes)
    return figure


def _blend(*colours: str) -> Colormap:
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("blend", colours)
