"""Small crowds for tests, made without the package's simulator."""

import numpy as np
import pandas as pd

from swap_ensemble import Campaign

FIRST_GOLD = 1_000_000
GOLDS = pd.Series(np.arange(2000) % 2, index=FIRST_GOLD + np.arange(2000))


def table(rows):
    return pd.DataFrame(list(rows), columns=["subject_id", "volunteer_id", "vote"])


def by_id(campaign):
    return campaign.subjects().set_index("subject_id")


def trained(config=None, *, volunteers, golds_each, **arguments):
    """A campaign whose volunteers have been right on ``golds_each`` sims and as many duds."""
    campaign = Campaign(config, golds=GOLDS, **arguments)
    golds = GOLDS.iloc[: 2 * golds_each]
    campaign.observe(table((s, who, g) for who in range(volunteers) for s, g in golds.items()))
    return campaign


def random_votes(seed, *, subjects=1500, votes=9000, lens_share=0.05, gold_share=0.15):
    """Votes from 40 volunteers who obey SWAP, and the truth about the test subjects."""
    rng = np.random.default_rng(seed)
    truth = pd.Series(rng.random(subjects) < lens_share).astype(int)
    shown = np.where(
        rng.random(votes) < gold_share,
        rng.choice(GOLDS.index, votes),
        rng.integers(subjects, size=votes),
    )
    who = rng.integers(40, size=votes)
    is_lens = pd.concat([truth, GOLDS])[shown].to_numpy() == 1
    p_yes = np.where(is_lens, rng.uniform(0.6, 0.95, 40)[who], rng.uniform(0.02, 0.2, 40)[who])
    return table(zip(shown, who, (rng.random(votes) < p_yes).astype(int), strict=True)), truth
