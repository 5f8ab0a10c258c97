"""The page of ``score --report``."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from swap_ensemble.arrays import logit
from swap_ensemble.campaign import Campaign, Results
from swap_ensemble.report import crowd_figures
from swap_ensemble.report.crowd_figures import DUDS, SIMS, TESTS
from swap_ensemble.report.page import render_page
from swap_ensemble.report.style import styled, svg

SHOWN = 10
TRAJECTORIES = 60


def write_crowd_report(
    campaign: Campaign, results: Results, path: Path, *, show_names: bool = False
) -> None:
    """Write one self-contained page. Volunteers are only numbered, unless ``show_names``."""
    kinds = _by_kind(results.subjects)
    bar = campaign.config.retirement.detect_above
    tests = kinds.get(TESTS, results.subjects[:0])
    volunteers = _ranked(results.volunteers, show_names)
    share = volunteers["contribution"].cumsum()
    flagged = volunteers[volunteers["flag"].notna()]
    page = render_page(
        "crowd.html",
        {name: svg(figure) for name, figure in _figures(campaign, results, kinds).items()},
        summary=results.summary,
        bar=bar,
        n_tests=len(tests),
        n_detected=int((tests["score"] > bar).sum()),
        n_retired=int(tests["retired_as"].notna().sum()),
        golds={
            kind: {
                "count": len(rows),
                "votes": round(rows["n_votes"].median()),
                "detected": (rows["score"] > bar).mean(),
            }
            for kind, rows in kinds.items()
            if kind != TESTS
        },
        candidates=_records(tests.nlargest(SHOWN, "log_odds")),
        leaders=_records(volunteers.head(SHOWN)),
        total_contribution=share.max(),
        core=int(np.searchsorted(share, 0.9 * share.max())) + 1,
        flags=flagged.groupby("flag")["n_votes"].agg(["size", "sum"]).to_dict("index"),
        show_names=show_names,
    )
    path.write_text(page, encoding="utf-8")


def _by_kind(subjects: pd.DataFrame) -> dict[str, pd.DataFrame]:
    voted = subjects[subjects["n_votes"] > 0]
    gold = voted["gold"].astype(float)
    kinds = {SIMS: voted[gold == 1], DUDS: voted[gold == 0], TESTS: voted[gold.isna()]}
    return {kind: rows for kind, rows in kinds.items() if len(rows)}


def _ranked(volunteers: pd.DataFrame, show_names: bool) -> pd.DataFrame:
    """Volunteers by contribution. An id can be a login name, so it is hidden along with them."""
    ranked = volunteers.sort_values("contribution", ascending=False, ignore_index=True)
    if not show_names:
        return ranked.assign(name="Volunteer " + (ranked.index + 1).astype(str))
    ids = ranked["volunteer_id"].astype(str)
    return ranked.assign(name=ranked.get("user_name", ids).fillna(ids))


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


@styled()
def _figures(
    campaign: Campaign, results: Results, kinds: dict[str, pd.DataFrame]
) -> dict[str, Figure]:
    if not kinds:
        return {}
    examples = {kind: _examples(rows, kind) for kind, rows in kinds.items()}
    history = campaign.history(pd.concat(examples.values()), results)
    histories = {kind: history[history["subject_id"].isin(ids)] for kind, ids in examples.items()}
    figures = {
        "skills": crowd_figures.skills_figure(results.volunteers),
        "trajectories": crowd_figures.trajectories_figure(histories),
    }
    if TESTS in kinds:
        figures["effort"] = crowd_figures.effort_figure(results.volunteers)
        votes = results.summary["votes"]
        figures["retirement"] = crowd_figures.retirement_figure(kinds[TESTS], votes)
    if kinds.keys() - {TESTS}:
        bar = float(logit(campaign.config.retirement.detect_above))
        log_odds = {kind: rows["log_odds"] for kind, rows in kinds.items()}
        figures["recovery"] = crowd_figures.recovery_figure(log_odds, bar)
    return figures


def _examples(subjects: pd.DataFrame, kind: str) -> pd.Series:
    """A random few, and of the test subjects the best too, which chance would never pick."""
    drawn = subjects.sample(min(len(subjects), TRAJECTORIES), random_state=0)
    best = subjects.nlargest(SHOWN if kind == TESTS else 0, "log_odds")
    return pd.concat([drawn, best])["subject_id"]
