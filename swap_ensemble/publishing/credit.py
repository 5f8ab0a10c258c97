"""Who is to be thanked. An account's id leads to its name, so both are given only when asked."""

import numpy as np
import pandas as pd

from swap_ensemble.ids import look_up

FINDERS = 3


def credit_list(volunteers: pd.DataFrame, logins: pd.Series) -> pd.DataFrame:
    """Those who logged in and are not banned, by id, numbered as ``volunteer`` by contribution.

    ``volunteers`` is a campaign's table, and ``logins`` gives each account's name by its id.
    """
    rows = volunteers.assign(user_name=look_up(logins, volunteers["volunteer_id"]))
    rows = rows[rows["user_name"].notna() & (rows["n_votes"] > 0) & ~rows["flag"].isin(["banned"])]
    rows = rows.sort_values(["contribution", "n_votes"], ascending=False, kind="stable")
    rows = rows.assign(volunteer=np.arange(len(rows)) + 1).set_index("volunteer_id")
    return rows[["volunteer", "user_name", "contribution", "n_votes"]]


def first_finders(votes: pd.DataFrame, credits: pd.DataFrame, count: int = FINDERS) -> pd.DataFrame:
    """For each object, the first ``count`` volunteers of ``credits`` whose vote on it was yes.

    ``votes`` has ``object_id, volunteer_id, vote`` in order of time. Only a first view counts.
    """
    votes = votes.drop_duplicates(["object_id", "volunteer_id"])
    yes = votes[votes["vote"] == 1]
    who = {name: look_up(credits[name], yes["volunteer_id"]) for name in ("volunteer", "user_name")}
    finders = yes[["object_id"]].assign(**who).dropna(subset="volunteer")
    finders.insert(1, "place", finders.groupby("object_id", observed=True).cumcount() + 1)
    return finders[finders["place"] <= count].astype({"volunteer": np.int64})
