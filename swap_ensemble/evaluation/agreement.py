"""How classifiers relate to each other, to grades, and to the subjects' properties."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.evaluation.survey import LETTERS, Survey

FEWEST_PAIRS = 5
MOST_RANKED = 100_000  # Rho is then good to 0.003.
RANK_BINS = 24


def rank_correlations(
    survey: Survey, scores: pd.DataFrame, pairs: list[tuple[str, str]], rng: np.random.Generator
) -> pd.DataFrame:
    """Spearman's rho for ``pairs`` of columns, over all subjects and among the lenses."""
    typical = _typical(survey.weight, rng)
    table = pd.DataFrame(pairs, columns=["first", "second"])
    for suffix, rows in {"": typical, "_lenses": survey.truth == 1}.items():
        ranks = {name: column[rows].rank().to_numpy() for name, column in scores.items()}
        found = [spearman(ranks[first], ranks[second]) for first, second in pairs]
        table[f"rho{suffix}"] = [rho for rho, _ in found]
        table[f"n{suffix or '_subjects'}"] = [count for _, count in found]
    return table


def _typical(weight: Floats, rng: np.random.Generator) -> Bools:
    """An even sample of the survey, of ``MOST_RANKED`` subjects at most."""
    return rng.random(weight.size) * max(weight.max(), weight.sum() / MOST_RANKED) <= weight


def classifier_correlations(survey: Survey, rng: np.random.Generator) -> pd.DataFrame:
    """Sect. 4.1: how far the classifiers repeat each other."""
    return rank_correlations(survey, survey.scores, list(combinations(survey.scores, 2)), rng)


def spearman(first: Floats, second: Floats) -> tuple[float, int]:
    """Rho of two columns of ranks, over the rows that both fill, and the number of those rows."""
    both = ~np.isnan(first) & ~np.isnan(second)
    count = int(both.sum())
    first, second = _rerank(first, both), _rerank(second, both)
    if count < FEWEST_PAIRS or not (np.ptp(first) and np.ptp(second)):
        return np.nan, count
    return float(np.corrcoef(first, second)[0, 1]), count


def _rerank(ranks: Floats, rows: Bools) -> Floats:
    """The mid-ranks within ``rows``. Twice a mid-rank is whole, so counting replaces sorting."""
    if rows.all():
        return ranks
    doubled = (2 * ranks[rows]).astype(np.int64)
    counts = np.bincount(doubled)
    return (np.cumsum(counts) - (counts - 1) / 2)[doubled]


def scatter_against_error(
    test: Survey, probs: Mapping[str, Floats], prob: Floats, rng: np.random.Generator
) -> tuple[pd.DataFrame, float]:
    """The ensemble's error by the scatter of the classifiers' ``probs``, and their rho."""
    typical = np.zeros(prob.size, dtype=bool)
    typical[test.graded] = _typical(test.weight[test.graded], rng)
    rows = typical | (test.truth == 1)
    subjects = pd.DataFrame(
        {
            "truth": test.truth[rows],
            "scatter": pd.DataFrame({name: each[rows] for name, each in probs.items()}).std(axis=1),
            "error": np.abs(test.truth - prob)[rows],
            "typical": typical[rows],
        }
    ).dropna()
    rho, _ = spearman(*subjects[subjects["typical"]][["scatter", "error"]].rank().to_numpy().T)
    subjects = subjects[subjects["scatter"] > 1e-6]
    half_decade = np.floor(2 * np.log10(subjects["scatter"])).rename("bin")
    table = subjects.groupby(["truth", half_decade]).agg(
        n_subjects=("error", "size"), scatter=("scatter", "mean"), error=("error", "mean")
    )
    return table.reset_index("truth").reset_index(drop=True), rho


def grade_labels(survey: Survey) -> pd.Series:
    """Each subject's letter if there are letters, else "lens" or "non-lens"; NaN if ungraded."""
    if "grade" in survey.labels:
        return survey.labels["grade"].astype(pd.CategoricalDtype(LETTERS))
    codes = np.nan_to_num(1 - survey.truth, nan=-1).astype(np.int8)
    return pd.Series(pd.Categorical.from_codes(codes, ["lens", "non-lens"]), survey.labels.index)


def grades_by_rank(survey: Survey, score: Floats) -> tuple[pd.DataFrame, dict[str, float]]:
    """Fig. 2: the count of each grade in bins of rank, and each grade's median rank."""
    rank = pd.Series(score).rank(ascending=False).to_numpy()
    seen = ~np.isnan(rank)
    rank, grade = rank[seen], grade_labels(survey)[seen]
    first = min(10, rank.size)
    edges = np.unique(np.append(0, np.geomspace(first, rank.size, RANK_BINS).round()))
    edges = edges[np.append(True, np.diff(edges) >= min(5, first)) | (edges == rank.size)]
    ranks = {str(name): rank[(grade == name).to_numpy()] for name in grade.cat.categories}
    counts = {
        name: np.histogram(part, edges + 0.5)[0]
        for name, part in ({"n_subjects": rank} | ranks).items()
    }
    table = pd.DataFrame({"first_rank": edges[:-1] + 1, "last_rank": edges[1:]} | counts)
    medians = {name: float(np.median(part)) for name, part in ranks.items() if part.size}
    return table.astype(np.int64), medians
