"""The page of ``score --report``."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.campaign import Campaign, Results
from swap_ensemble.ids import look_up
from swap_ensemble.report import crowd_figures
from swap_ensemble.report.crowd_figures import DUDS, SIMS, TESTS
from swap_ensemble.report.page import render_page
from swap_ensemble.report.style import Drawing, draw

SHOWN = 10
CANDIDATES = 12
TRAJECTORIES = 60


def write_crowd_report(
    campaign: Campaign,
    results: Results,
    path: Path,
    *,
    show_names: bool = False,
    grades: pd.DataFrame | None = None,
    image_of: Callable[[Any, Any], str | None] = lambda name, location: None,
) -> None:
    """Write one self-contained page. Volunteers are only numbered, unless ``show_names``.

    ``image_of`` gives a candidate's picture, from its id and the location in the exports.
    ``grades`` is the experts' catalogue.
    """
    kinds = _by_kind(results.subjects)
    bar = campaign.config.retirement.detect_above
    tests = kinds.get(TESTS, results.subjects[:0])
    if grades is not None:
        letters = grades.set_index("subject_id")["grade"]
        tests = tests.assign(grade=look_up(letters, tests["subject_id"]))
    history = campaign.history(None, results)
    volunteers = _ranked(results.volunteers, show_names)
    volunteers = volunteers.join(answer_shares(history, results.subjects), on="volunteer_id")
    sides = ("sims", "duds") if _has_both_golds(results.subjects) else ("likely lenses", "the rest")
    share = volunteers["contribution"].cumsum()
    flagged = volunteers[volunteers["flag"].notna()]
    page = render_page(
        "crowd.html",
        _drawings(history, volunteers, kinds, sides),
        summary=results.summary,
        bar=bar,
        n_voters=int((volunteers["n_votes"] > 0).sum()),
        n_tests=len(tests),
        n_detected=int((tests["score"] > bar).sum()),
        n_retired=int(tests["retired_as"].notna().sum()),
        golds={
            kind: {"count": len(rows), **rows[["n_votes", "n_yes"]].sum().to_dict()}
            for kind, rows in kinds.items()
            if kind != TESTS
        },
        sides=sides,
        candidates=_candidates(tests, image_of),
        leaders=volunteers.head(SHOWN).fillna({"flag": ""}).to_dict("records"),
        total_contribution=share.max(),
        core=int(np.searchsorted(share, 0.9 * share.max())) + 1,
        flags=flagged.groupby("flag")["n_votes"].agg(["size", "sum"]).to_dict("index"),
        show_names=show_names,
    )
    path.write_text(page, encoding="utf-8")


def answer_shares(votes: pd.DataFrame, subjects: pd.DataFrame) -> pd.DataFrame:
    """Each volunteer's share of yes on lenses and of no on the others: counted, not modelled.

    These are the sims and the duds. Without both kinds, a test subject's score gives its side.
    """
    side = subjects["gold"].astype(float)
    if not _has_both_golds(subjects):
        side = side.fillna((subjects["lens_like"] > 0.5).astype(float))
    sides = np.asarray(look_up(side.set_axis(subjects["subject_id"]), votes["subject_id"]))
    yes = [votes[sides == each].groupby("volunteer_id")["vote"].mean() for each in (0, 1)]
    return pd.DataFrame({"yes_to_lenses": yes[1], "no_to_others": 1 - yes[0]})


def _candidates(
    tests: pd.DataFrame, image_of: Callable[[Any, Any], str | None]
) -> list[dict[Any, Any]]:
    """The best test subjects under the catalogue's ids, by which ``evaluate`` lists them too."""
    best = tests.nlargest(CANDIDATES, "log_odds").to_dict("records")
    for each in best:
        each["id"] = each["subject_id"] if pd.isna(each.get("object_id")) else each["object_id"]
        each["image"] = image_of(each["id"], each.get("image"))
    return best


def _has_both_golds(subjects: pd.DataFrame) -> bool:
    return subjects.loc[subjects["n_votes"] > 0, "gold"].nunique() == 2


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


def _drawings(
    history: pd.DataFrame,
    volunteers: pd.DataFrame,
    kinds: dict[str, pd.DataFrame],
    sides: tuple[str, str],
) -> dict[str, Drawing]:
    paths = {
        kind: crowd_figures.trajectories(history[history["subject_id"].isin(_examples(rows, kind))])
        for kind, rows in kinds.items()
    }
    if not paths:
        return {}
    figures = {kind: draw(crowd_figures.trajectory_figure, kind, paths) for kind in paths}
    if len(placed := volunteers.dropna(subset=["yes_to_lenses", "no_to_others"])):
        figures["answers"] = draw(crowd_figures.answers_figure, placed, *sides)
    if TESTS in kinds:
        active = volunteers[volunteers["effort"] > 0]
        figures["effort"] = draw(crowd_figures.effort_figure, active)
        figures["contribution"] = draw(crowd_figures.contribution_figure, active)
        figures["retirement"] = draw(crowd_figures.retirement_figure, kinds[TESTS], len(history))
        figures["cost"] = draw(crowd_figures.cost_figure, kinds[TESTS])
    if kinds.keys() - {TESTS}:
        evidence = {kind: rows["evidence"] for kind, rows in kinds.items()}
        figures["evidence"] = draw(crowd_figures.evidence_figure, evidence)
    return figures


def _examples(subjects: pd.DataFrame, kind: str) -> pd.Series:
    """A random few, and of the test subjects the best too, which chance would never pick."""
    drawn = subjects.sample(min(len(subjects), TRAJECTORIES), random_state=0)
    best = subjects.nlargest(SHOWN if kind == TESTS else 0, "log_odds")
    return pd.concat([drawn, best])["subject_id"]
