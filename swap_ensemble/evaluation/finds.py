"""What the crowd found that the networks did not, and the reverse (Sect. 4.2, Fig. 5)."""

import numpy as np
import pandas as pd

from swap_ensemble.evaluation.survey import Survey

TOP_SHARES = (0.01, 0.1)


def shortlist_size(n_lenses: float, n_subjects: int) -> int:
    """Twice the lenses, known and expected, or fewer where lenses are not rare."""
    lenses = min(round(n_lenses), n_subjects)
    return min(2 * lenses, lenses + (n_subjects - lenses) // 10)


def finds(subjects: pd.DataFrame, size: int) -> dict[str, pd.DataFrame]:
    """Lists of ``subjects``, by whether each ensemble has them among its best ``size``."""
    listed = subjects["rank"] <= size
    lists = {
        "best": subjects[listed].sort_values("rank"),
        "missed": subjects[~listed & (subjects["truth"] == 1)].sort_values("rank", ascending=False),
    }
    if "networks_rank" in subjects:
        by_networks = subjects["networks_rank"] <= size
        only_crowd = subjects[listed & ~by_networks & subjects["crowd_score"].notna()]
        lists["only_crowd"] = _lenses_first(only_crowd, "rank")
        lists["only_networks"] = _lenses_first(subjects[by_networks & ~listed], "networks_rank")
    return lists


def _lenses_first(subjects: pd.DataFrame, rank: str) -> pd.DataFrame:
    return subjects.iloc[np.lexsort([subjects[rank], subjects["truth"] != 1])]


def sole_finds(survey: Survey, crowd: str) -> pd.DataFrame:
    """Lenses that the crowd ranks near the top and no network does, and the reverse.

    Ranks are among the subjects that the crowd saw: the random ones, if they hold a lens.
    """
    seen = ~np.isnan(survey.column(crowd))
    random = seen & (np.asarray(survey.labels.get("random", 0)) == 1)
    random &= np.max(survey.labels.get("random", 0)) == 1  # Ranks need an even sample.
    among, rows = ("random", random) if (survey.truth[random] == 1).any() else ("seen", seen)
    place = survey.scores[rows].rank(ascending=False, pct=True)[survey.truth[rows] == 1]
    table = []
    for share in TOP_SHARES:
        by_crowd = place[crowd] <= share
        by_network = (place[survey.networks] <= share).any(axis=1)
        table.append(
            {
                "among": among,
                "top_share": share,
                "n_lenses": len(place),
                "both": (by_crowd & by_network).sum(),
                "only_crowd": (by_crowd & ~by_network).sum(),
                "only_networks": (by_network & ~by_crowd).sum(),
            }
        )
    return pd.DataFrame(table)
