"""An earlier campaign's ``volunteers.csv``, from which returning volunteers start."""

import pandas as pd

from swap_ensemble.inputs.truth import refuse
from swap_ensemble.tables import Readable, numbers, read_table

COLUMNS = ("volunteer_id", "p_dud", "p_lens", "n_votes")


def read_skills(path: Readable) -> pd.DataFrame:
    """``COLUMNS``, with a row for each volunteer."""
    table = read_table(path, require=COLUMNS, ids=COLUMNS[:1]).dropna(subset="volunteer_id")
    skills = table[[*COLUMNS]].assign(**{name: numbers(table, name, path) for name in COLUMNS[1:]})
    for name in ("p_dud", "p_lens"):
        refuse(abs(skills[name] - 0.5) > 0.5, table[name], path, "is no probability. Correct it")
    ids = skills["volunteer_id"]
    refuse(ids.duplicated(), ids, path, "is on an earlier line too. Keep one")
    return skills
