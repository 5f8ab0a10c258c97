"""Figures of a crowd at work, after those of Marshall et al. (2016)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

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
    panels,
    percent_axis,
    side_legend,
)

MOST_VOLUNTEERS = 2000
STEPS = 200  # Points along a cumulative curve.
SIMS, DUDS, TESTS = "Sims", "Duds", "Test subjects"
COLOURS = {SIMS: BLUE, DUDS: VERMILION, TESTS: GREEN}
ODDS_REACH = 12  # Powers of ten either side of even odds.


def skills_figure(volunteers: pd.DataFrame) -> Figure:
    """The busiest volunteers in the plane of PL and PD."""
    figure, (axes,) = panels(height=5.2, left=2.3, right=3.2)
    shown = volunteers.nlargest(MOST_VOLUNTEERS, "n_votes")
    area = 6 + 200 * np.sqrt(shown["n_votes"] / shown["n_votes"].max()) * min(
        1, 20 / np.sqrt(len(shown))
    )
    flagged = shown["flag"].notna()
    for rows, name, colour, marker, alpha in [
        (~flagged, "volunteer", BLUE, "o", 0.45),
        (flagged, "flagged", VERMILION, "X", 0.9),
    ]:
        if rows.any():
            look: Look = {"color": colour, "marker": marker, "alpha": alpha, "linewidth": 0}
            axes.scatter(
                shown["p_lens"][rows], shown["p_dud"][rows], area[rows], clip_on=False, **look
            )
            axes.scatter([], [], 50, label=name, **look)
    axes.plot([0, 1], [1, 0], color=GREY, linestyle=":", label="no better than chance")
    axes.set(xlabel="PL: says lens when there is one", ylabel="PD: says no lens when there is none")
    percent_axis(axes, "x")
    percent_axis(axes, "y")
    side_legend(axes)
    return figure


def effort_figure(volunteers: pd.DataFrame) -> Figure:
    """Skill against effort, and how much of the work the best few did."""
    figure, (each, together) = panels(2, height=3.7)
    active = volunteers[volunteers["effort"] > 0]
    shown = active.sample(min(len(active), MOST_VOLUNTEERS), random_state=0)
    each.plot(shown["effort"], shown["skill_bits"], "o", markersize=3.5, alpha=0.45, mew=0)
    log_axis(each, "x")
    each.set(
        title="Each volunteer", xlabel="Effort (test subjects seen)", ylabel="Skill (bits a vote)"
    )
    each.set(xlim=(0.8, max(12, 1.5 * active["effort"].max())), ylim=(0, None))
    ranks = np.unique(np.geomspace(1, len(active), STEPS).astype(int))
    ordered = active.sort_values("contribution", ascending=False)
    for name, look in line_styles(["contribution", "effort"]).items():
        if total := ordered[name].sum():
            together.plot(ranks, ordered[name].cumsum().to_numpy()[ranks - 1] / total, **look)
    log_axis(together, "x")
    percent_axis(together, "y")
    together.set(title="The best together", xlabel="Volunteers, by contribution")
    together.set(ylabel="Share of the total", xlim=(1, max(10, len(active))))
    together.legend(loc="lower right")
    return figure


def trajectories_figure(histories: Mapping[str, pd.DataFrame]) -> Figure:
    """The odds of some subjects of each kind, vote by vote."""
    figure, row = panels(len(histories), height=3.8, gap=0.7)
    paths = {
        kind: [_path(votes) for _, votes in history.groupby("subject_id")]
        for kind, history in histories.items()
    }
    odds = np.concatenate([path[:, 1] for group in paths.values() for path in group])
    for axes, (kind, group) in zip(row, paths.items(), strict=True):
        axes.add_collection(LineCollection(group, color=COLOURS[kind], alpha=0.4, linewidth=0.9))
        axes.axhline(0, color=INK, linewidth=0.8, linestyle="--")
        longest = np.quantile([len(path) - 1 for path in group], 0.95)
        axes.set(title=kind, xlabel="Votes", xlim=(0, longest))
        axes.set_ylim(max(odds.min(), -ODDS_REACH) - 0.5, np.clip(odds.max(), 0, ODDS_REACH) + 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        odds_axis(axes, "y")
    row[0].set_ylabel("Odds of a lens")
    return figure


def recovery_figure(log_odds: Mapping[str, pd.Series], detected: float) -> Figure:
    """The share of each kind of subject that passes a cut on the score."""
    figure, (axes,) = panels(height=3.4, right=2.15)
    odds = {kind: np.sort(values) / np.log(10) for kind, values in log_odds.items()}
    bar = detected / np.log(10)
    ends = np.concatenate([[bar], *(values[[0, -1]] for values in odds.values())])
    cuts = np.linspace(max(ends.min(), -ODDS_REACH) - 0.3, min(ends.max(), ODDS_REACH) + 0.3, STEPS)
    for (kind, values), dashes in zip(odds.items(), ("-", "--", "-."), strict=False):
        passing = 1 - np.searchsorted(values, cuts) / values.size
        axes.plot(cuts, passing, dashes, color=COLOURS[kind], label=f"{kind} ({values.size:,})")
    axes.axvline(bar, color=INK, linewidth=1, linestyle=":", label="Detected")
    odds_axis(axes, "x")
    percent_axis(axes, "y")
    axes.set(xlabel="Cut on the odds of a lens", ylabel="Share that pass", xlim=cuts[[0, -1]])
    side_legend(axes)
    return figure


def retirement_figure(tests: pd.DataFrame, n_votes: int) -> Figure:
    """Retirements as the votes came in, and the votes that each subject took."""
    figure, (timeline, cost) = panels(2, height=3.6)
    spent = np.linspace(0, n_votes, STEPS)
    retired = dict(list(tests.dropna(subset="retired_at").groupby("retired_as")["retired_at"]))
    for reason, look in line_styles([str(reason) for reason in retired]).items():
        counts = np.searchsorted(np.sort(retired[reason].to_numpy(float)), spent)
        look["label"] = f"{reason} ({counts[-1]:,})"
        timeline.plot(spent, counts, **look)
    if retired:
        timeline.legend(loc="upper left")
    else:
        timeline.text(0.5, 0.5, "None is retired", ha="center", transform=timeline.transAxes)
    timeline.set(title="Retirement", xlabel="Votes cast", ylabel="Subjects retired")
    timeline.set(xlim=(0, n_votes), ylim=(0, None))
    counts = np.bincount(tests["n_votes"])[1:]
    cost.stairs(counts, np.arange(counts.size + 1) + 0.5, baseline=0.5, fill=True, alpha=0.8)
    log_axis(cost, "y")
    cost.set(title="Votes per subject", xlabel="Votes", ylabel="Test subjects", ylim=(0.6, None))
    for axis in (timeline.xaxis, timeline.yaxis, cost.xaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(EngFormatter(sep=""))
    return figure


def _path(votes: pd.DataFrame) -> Floats:
    """Rows of (votes so far, log10 odds), from the prior on."""
    log_odds = votes["log_odds"].to_numpy()
    odds = np.append(log_odds[0] - votes["weight"].iloc[0], log_odds) / np.log(10)
    return np.column_stack([np.arange(odds.size), odds])
