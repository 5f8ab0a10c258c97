"""Figures of a crowd at work, after those of Marshall et al. (2016)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.report.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    VERMILION,
    Look,
    line_styles,
    log_axis,
    odds_axis,
    panel,
    percent_axis,
    whole_ticks,
)

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

MOST_VOLUNTEERS = 2000
STEPS = 200  # Points along a cumulative curve.
SIMS, DUDS, TESTS = "Sims", "Duds", "Test subjects"
COLOURS = {SIMS: BLUE, DUDS: VERMILION, TESTS: GREEN}
ODDS_REACH = 12  # Powers of ten either side of even odds.


def answers_figure(volunteers: pd.DataFrame, lenses: str, others: str) -> Figure:
    """The busiest volunteers, by their counted shares ``yes_to_lenses`` and ``no_to_others``."""
    figure, axes = panel(height=4.9)
    shown = volunteers.nlargest(MOST_VOLUNTEERS, "n_votes")
    crowding = min(1, 10 / np.sqrt(len(shown)))
    area = 6 + 160 * crowding * np.sqrt(shown["n_votes"] / shown["n_votes"].max())
    flagged = shown["flag"].notna()
    area[flagged] = area[flagged].clip(lower=40)
    for rows, name, colour, marker, alpha in [
        (~flagged, "volunteer", BLUE, "o", 0.45),
        (flagged, "flagged", VERMILION, "X", 0.9),
    ]:
        if rows.any():
            look: Look = {"color": colour, "marker": marker, "alpha": alpha, "linewidth": 0}
            x, y = shown["yes_to_lenses"][rows], shown["no_to_others"][rows]
            axes.scatter(x, y, area[rows], clip_on=False, **look)
            axes.scatter([], [], 50, label=name, **look)
    axes.plot([0, 1], [1, 0], color=GREY, linestyle=":", label="no better than chance")
    axes.set(xlabel=f"Said yes, of their votes on {lenses}")
    axes.set(ylabel=f"Said no, of their votes on {others}")
    percent_axis(axes, "x")
    percent_axis(axes, "y")
    axes.legend(loc="lower left")
    return figure


def effort_figure(volunteers: pd.DataFrame) -> Figure:
    """Skill against effort, of those who saw test subjects."""
    figure, axes = panel()
    shown = volunteers.sample(min(len(volunteers), MOST_VOLUNTEERS), random_state=0)
    axes.plot(shown["effort"], shown["skill_bits"], "o", markersize=3.5, alpha=0.45, mew=0)
    log_axis(axes, "x")
    axes.set(title="Each volunteer", xlabel="Effort (test subjects seen)", ylim=(0, None))
    axes.set(ylabel="Skill (bits a vote)", xlim=(0.8, max(12, 1.5 * shown["effort"].max())))
    return figure


def contribution_figure(volunteers: pd.DataFrame) -> Figure:
    """How much of the work the best few did."""
    figure, axes = panel()
    ranks = np.unique(np.geomspace(1, len(volunteers), STEPS).astype(int))
    ordered = volunteers.sort_values("contribution", ascending=False)
    for name, look in line_styles(["contribution", "effort"]).items():
        if total := ordered[name].sum():
            axes.plot(ranks, ordered[name].cumsum().to_numpy()[ranks - 1] / total, **look)
    log_axis(axes, "x")
    percent_axis(axes, "y")
    axes.set(title="The best together", xlabel="Volunteers, by contribution")
    axes.set(ylabel="Share of the total", xlim=(1, max(10, len(volunteers))))
    axes.legend(loc="lower right")
    return figure


def trajectories(history: pd.DataFrame) -> list[Floats]:
    """For each subject, rows of (votes so far, log10 odds) from the prior on."""
    return [_path(votes) for _, votes in history.groupby("subject_id")]


def trajectory_figure(kind: str, paths: Mapping[str, list[Floats]]) -> Figure:
    """The odds of some subjects of one kind, vote by vote, on the scale of all kinds."""
    from matplotlib.collections import LineCollection

    figure, axes = panel(width=3.6, height=3.1)
    axes.add_collection(LineCollection(paths[kind], color=COLOURS[kind], alpha=0.4, linewidth=0.9))
    axes.axhline(0, color=INK, linewidth=0.8, linestyle="--")
    longest = np.quantile([len(path) - 1 for path in paths[kind]], 0.95)
    axes.set(title=kind, xlabel="Votes", ylabel="Odds", xlim=(0, longest))
    odds = np.concatenate([path[:, 1] for group in paths.values() for path in group])
    axes.set_ylim(max(odds.min(), -ODDS_REACH) - 0.5, np.clip(odds.max(), 0, ODDS_REACH) + 0.5)
    whole_ticks(axes.xaxis, 5)
    odds_axis(axes, "y")
    return figure


def evidence_figure(evidence: Mapping[str, pd.Series]) -> Figure:
    """The share of each kind of subject that passes a cut on its votes' evidence."""
    figure, axes = panel()
    odds = {kind: np.sort(values) / np.log(10) for kind, values in evidence.items()}
    ends = np.concatenate([[0], *(values[[0, -1]] for values in odds.values())])
    cuts = np.linspace(max(ends.min(), -ODDS_REACH) - 0.3, min(ends.max(), ODDS_REACH) + 0.3, STEPS)
    for (kind, values), dashes in zip(odds.items(), ("-", "--", "-."), strict=False):
        passing = 1 - np.searchsorted(values, cuts) / values.size
        axes.plot(cuts, passing, dashes, color=COLOURS[kind], label=f"{kind} ({values.size:,})")
    odds_axis(axes, "x")
    percent_axis(axes, "y")
    axes.set(xlabel="The votes multiply the odds by at least", xlim=cuts[[0, -1]])
    axes.set(ylabel="Share of subjects")
    axes.legend(loc="upper right", frameon=True, edgecolor="none")
    return figure


def retirement_figure(tests: pd.DataFrame, n_votes: int) -> Figure:
    """Retirements as the votes came in."""
    figure, axes = panel()
    spent = np.linspace(0, n_votes, STEPS)
    retired = dict(list(tests.dropna(subset="retired_at").groupby("retired_as")["retired_at"]))
    for reason, look in line_styles([str(reason) for reason in retired]).items():
        counts = np.searchsorted(np.sort(retired[reason].to_numpy(float)), spent, "right")
        look["label"] = f"{reason} ({counts[-1]:,})"
        axes.plot(spent, counts, **look)
    if retired:
        axes.legend(loc="upper left")
    else:
        axes.text(0.5, 0.5, "None is retired", ha="center", transform=axes.transAxes)
    axes.set(title="Retirement", xlabel="Votes counted", ylabel="Subjects retired")
    axes.set(xlim=(0, n_votes), ylim=(0, None))
    _count_ticks(axes.xaxis, axes.yaxis)
    return figure


def cost_figure(tests: pd.DataFrame) -> Figure:
    """The votes that each subject took."""
    figure, axes = panel()
    counts = np.bincount(tests["n_votes"])[1:]
    axes.stairs(counts, np.arange(counts.size + 1) + 0.5, baseline=0.5, fill=True, alpha=0.8)
    log_axis(axes, "y")
    axes.set(title="Votes per subject", xlabel="Votes", ylabel="Test subjects", ylim=(0.6, None))
    _count_ticks(axes.xaxis)
    return figure


def _count_ticks(*axes: Axis) -> None:
    from matplotlib.ticker import EngFormatter

    for axis in axes:
        whole_ticks(axis, 6, steps=[1, 2, 5, 10])
        axis.set_major_formatter(EngFormatter(sep=""))


def _path(votes: pd.DataFrame) -> Floats:
    log_odds = votes["log_odds"].to_numpy()
    odds = np.append(log_odds[0] - votes["weight"].iloc[0], log_odds) / np.log(10)
    return np.column_stack([np.arange(odds.size), odds])
