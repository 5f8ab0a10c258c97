"""What a vote is worth, and the price of a vote that a budget or a tolerated loss implies."""

import numpy as np

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.swap.information import information

CANDIDATE = 0.05  # the probability of being lens-like from which a subject counts as found
BRIER_SHARE = 0.25  # tuned on `cat` and simulated skies: 0.6 loses about 1% of the lenses
MOST_FROM_PRIOR = -1.0  # log-odds; derived: near where the worth of a first vote peaks
TEACHING = 2.0  # per unit of the prior's variance; tuned on `cat`: 0.5 to 3 hardly matters


def log_worth(
    prior: Floats,
    prior_variance: Floats | float,
    evidence: Floats | float,
    yes_if_lens: Floats | float,
    yes_if_not: Floats | float,
) -> Floats:
    """The log of what a typical volunteer's next vote is worth on each subject::

        worth = brier^BRIER_SHARE * bits^(1 - BRIER_SHARE) * (1 + TEACHING * prior_variance)

    ``brier`` and ``bits`` are what the vote is expected to take off the squared error and the log
    loss. Bits alone would overrate a long shot, which a noisy crowd needs many votes to confirm.
    A vote also teaches the ranker, the more so where it is unsure. A prior can make a subject
    worth a look, but only votes can settle it.
    """
    doubted = np.minimum(prior, MOST_FROM_PRIOR) + evidence
    prob = expit(np.maximum(doubted, np.minimum(prior + evidence, MOST_FROM_PRIOR)))
    yes = prob * yes_if_lens + (1 - prob) * yes_if_not
    brier = (prob * (1 - prob) * (yes_if_lens - yes_if_not)) ** 2 / (yes * (1 - yes) + 1e-30)
    bits = information(yes_if_lens, 1 - yes_if_not, prob)
    gain = BRIER_SHARE * np.log(brier + 1e-60) + (1 - BRIER_SHARE) * np.log(bits + 1e-30)
    return gain + np.log1p(TEACHING * prior_variance)


def price_for_budget(worth: Floats, counts: Floats, *, votes: float, fall: float) -> float:
    """The log price at which ``votes`` just finish every subject that is worth more.

    Each ``worth`` stands for ``counts`` subjects. Log worth falls by ``fall`` a vote on average,
    so by Wald's identity a subject needs about ``1 + (worth - price) / fall`` more votes.

    >>> price_for_budget(np.array([0.0, -2.0, -9.0]), np.ones(3), votes=4, fall=1.0)
    -2.0
    """
    order = np.argsort(-worth)
    worth, counts = worth[order], counts[order]
    n_above, sum_above = np.cumsum(counts), np.cumsum(counts * worth)
    cost = n_above + (sum_above - n_above * worth) / fall
    last = max(int(np.searchsorted(cost, votes, side="right")) - 1, 0)
    price = worth[last] - fall * max(votes - cost[last], 0) / n_above[last]
    return float(max(price, worth[last + 1]) if last + 1 < worth.size else price)


def threshold_for_loss(prob: Floats, loss: float) -> float:
    """The score below which subjects may be dropped, at the cost of a share ``loss`` of lenses.

    A subject dropped below ``t`` is a lens with probability at most ``t``, and one that starts
    lower is never shown, so ``t`` solves ``sum(min(prob, t)) = loss * sum(prob)``.

    >>> threshold_for_loss(np.array([0.5, 0.5]), 0.1)
    0.05
    """
    levels = np.concatenate([[0.0], np.sort(prob)])
    lost = np.cumsum(levels) + levels * np.arange(prob.size, -1, -1)
    return float(np.interp(loss * prob.sum(), lost, levels))
