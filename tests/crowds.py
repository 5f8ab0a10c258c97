"""Small crowds for tests, made without the package's simulator."""

import numpy as np
import pandas as pd

from swap_ensemble import Campaign

FIRST_GOLD = 1_000_000
GOLDS = pd.Series(np.arange(2000) % 2, index=FIRST_GOLD + np.arange(2000))
PRIORS = pd.Series(0.3 / (1 + np.arange(20_000) / 40))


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


def play(campaign, seed, budget, *, truth=None, p_yes=(0.08, 0.8)):
    """A crowd of 200 votes on the queue, in rounds of 200. Returns who the lenses are.

    ``p_yes`` is the chance of a yes by the value of ``truth``, which by default follows PRIORS.
    """
    rng = np.random.default_rng(seed)
    truth = (rng.random(PRIORS.size) < PRIORS).astype(int) if truth is None else truth
    known = pd.concat([truth, GOLDS])
    for _ in range(budget // 200):
        if not (queue := campaign.queue()).size:
            break
        shown = np.concatenate([rng.choice(queue, 180), rng.choice(GOLDS.index, 20)])
        yes = rng.random(200) < np.take(p_yes, known[shown])
        campaign.observe(table(zip(shown, rng.permutation(200), yes, strict=True)))
    return truth


def even_votes(seed, truth, votes_each, *, p_yes=(0.08, 0.85)):
    """Each subject gets ``votes_each`` votes, from 40 volunteers who are all alike."""
    rng = np.random.default_rng(seed)
    who = rng.random((len(truth), 40)).argsort(axis=1)[:, :votes_each]
    yes = rng.random(who.shape) < np.take(p_yes, np.asarray(truth, int))[:, np.newaxis]
    rows = zip(truth.index.repeat(votes_each), who.ravel(), yes.ravel() * 1, strict=True)
    return table(rows).sample(frac=1, random_state=seed)
