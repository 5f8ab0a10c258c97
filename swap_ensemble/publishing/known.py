"""What is known of each object: a probability, the volunteers' votes and the experts' grade."""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import logit
from swap_ensemble.ids import by_object, ids_like, look_up

_AS_A_RANKING = {"score": "prob", "score_low": "prob_low", "score_high": "prob_high"}
_AS_GRADED = {"prob_graded": "prob", "graded_prob_low": "prob_low", "graded_prob_high": "prob_high"}
_VOTES = ["n_votes", "n_yes", "zooniverse_id"]


def objects_shown(tests: pd.DataFrame) -> pd.Series:
    """The object of each subject, with those that ``score`` pooled under another's id."""
    tests = tests.dropna(subset="object_id")
    others = tests.reindex(columns=["other_subject_ids"]).iloc[:, 0].dropna()
    others = others.astype(str).str.removesuffix(".0").str.split().explode()
    more = tests["object_id"][others.index].set_axis(pd.Index(others).astype(tests.index.dtype))
    return pd.concat([tests["object_id"], more])


def crowd_by_object(tests: pd.DataFrame) -> pd.DataFrame:
    """A campaign's test subjects as a ranking of their objects, with the votes."""
    crowd = tests.dropna(subset="object_id").sort_values("n_votes", ascending=False, kind="stable")
    crowd = crowd.drop_duplicates("object_id").rename(columns=_AS_A_RANKING)
    crowd["zooniverse_id"] = crowd.index.to_series().convert_dtypes()
    crowd = crowd.set_axis(pd.Index(crowd["object_id"].to_numpy()))
    return crowd.filter([*_AS_A_RANKING.values(), "log_odds", *_VOTES])


def grades_by_object(grades: pd.DataFrame, tests: pd.DataFrame | None) -> pd.DataFrame:
    """``grades`` under the ids that ``tests`` give objects. Of two, the better one stands."""
    by_subject = tests is not None and np.array_equal(tests["object_id"].dropna(), tests.index)
    if "object_id" in grades and grades["object_id"].notna().any() and not by_subject:
        grades = by_object(grades, grades["object_id"])
    elif tests is not None:
        grades = by_object(grades, objects_shown(tests))
    grades = grades.filter(["grade", "is_lens", "n_looks", *_AS_GRADED])
    grades = grades.sort_values([*grades], ascending=[name == "grade" for name in grades])
    return grades[~grades.index.duplicated()]


def ranked_by_campaign(crowd: pd.DataFrame, grades: pd.DataFrame | None) -> pd.DataFrame:
    """The campaign's scores as a ranking, in which a grade is as sure as the looks behind it.

    The campaign takes a grade for certain. Experts may also confirm what no volunteer has seen.
    """
    ranking = crowd.drop(columns=_VOTES)
    if grades is None or "prob_graded" not in grades:
        return ranking
    looked = grades.filter(_AS_GRADED).rename(columns=_AS_GRADED).dropna(subset="prob")
    if looked.empty:
        return ranking
    if (ids := ids_like(looked.index, ranking.index)).hasnans:
        ranking, ids = ranking.set_axis(ranking.index.astype(str)), looked.index.astype(str)
    looked = looked.assign(log_odds=logit(looked["prob"].to_numpy())).set_axis([*ids])
    return pd.concat([ranking[~ranking.index.isin(looked.index)], looked])


def joined(
    ranking: pd.DataFrame, crowd: pd.DataFrame | None, grades: pd.DataFrame | None
) -> pd.DataFrame:
    """``ranking`` with the votes and grades of its objects."""
    if crowd is not None:
        ranking = ranking.assign(**{name: look_up(crowd[name], ranking.index) for name in _VOTES})
        ranking[_VOTES[:2]] = ranking[_VOTES[:2]].fillna(0).astype(np.int64)
    if grades is not None:
        ranking = ranking.assign(**{name: look_up(grades[name], ranking.index) for name in grades})
    return ranking
