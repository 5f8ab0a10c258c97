"""What a vote is worth, and the price of a vote that a budget or a tolerated loss implies."""

import numpy as np

from swap_ensemble.arrays import Floats, expit, logit
from swap_ensemble.swap.information import information
from swap_ensemble.swap.state import Records

CANDIDATE = 0.05  # a subject this probable reaches the experts, so more votes matter less
HIGHEST_TRUSTED_PRIOR = float(logit(0.2))  # the networks alone never settle a subject


def log_worth(subjects: Records) -> Floats:
    """The log of what a vote from a volunteer of ``skill`` (PD, PL) is worth on each subject.

    It is the vote's expected information on lens against non-lens, which dwindles as the subject's
    appeal becomes known, divided by ``1 + odds / CANDIDATE``.
    """
    log_odds = np.minimum(subjects["prior"], HIGHEST_TRUSTED_PRIOR) + subjects["evidence"]
    doubted = np.minimum(subjects["prior"], LOOKALIKE) + subjects["evidence"]
    prob = expit(np.maximum(doubted, np.minimum(log_odds, PEAK)))
    bits = information(subjects["yes_if_lens"], 1 - subjects["yes_if_not"], prob)
    return np.log(bits * (1 - prob) / (1 - prob + prob / DISC) + 1e-30)


LOOKALIKE = -5.0
PEAK = -2.0
DISC = 0.3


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
