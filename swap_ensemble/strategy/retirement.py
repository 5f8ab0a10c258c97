"""The rules that retire a subject."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, Ints, logit
from swap_ensemble.config.campaign import RetirementConfig
from swap_ensemble.swap.crowd import margin
from swap_ensemble.swap.state import TEST, Records
from swap_ensemble.swap.vote import compiled

Statuses = NDArray[np.int8]

WAITING, GOLD, OPEN, REJECTED, CANDIDATE_FOUND, DETECTED, VOTE_LIMIT = range(7)
REASONS = np.array([None, None, None, "rejected", "candidate", "detected", "vote_limit"])
COMEBACK = 0.7  # log-odds by which a retired subject must clear a bar, so that none flickers


class Bars(NamedTuple):
    """What a subject must clear to stay."""

    log_odds: float
    log_worth: float
    candidate: float
    """The log-odds from which a subject that leaves is a candidate, and not rejected."""


def verdicts(
    subjects: Records, worth: Floats, owed: NDArray[np.int32], bars: Bars, config: RetirementConfig
) -> tuple[Statuses, Statuses]:
    """Each subject's due status if it is open now, and if it is retired now.

    ``owed`` is the number of votes promised to each, whatever its prior: thrice that while the
    crowd leans to yes.
    """
    n_votes, evidence = subjects["n_votes"], subjects["evidence"]
    log_odds = subjects["prior"] + evidence
    doubt = margin(subjects) if config.use_interval else 0.0
    free = (n_votes >= config.min_votes) & (n_votes >= np.where(evidence > 0, 3 * owed, owed))
    free &= subjects["vouched"]
    spent = np.where(log_odds < bars.candidate, REJECTED, CANDIDATE_FOUND)

    def due(slack: float) -> Statuses:
        status = np.where(worth + doubt < bars.log_worth + slack, spent, OPEN).astype(np.int8)
        if config.max_votes:
            status[n_votes >= config.max_votes] = VOTE_LIMIT
        if config.retire_detected:
            status[log_odds - doubt > logit(config.detect_above) - slack] = DETECTED
        status[log_odds + doubt < bars.log_odds + slack] = REJECTED
        status[~free] = OPEN
        status[subjects["kind"] != TEST] = GOLD
        return status

    return due(0.0), due(COMEBACK)


@compiled
def enact(
    subject: Ints, if_open: Statuses, if_retired: Statuses, status: Statuses, final: bool
) -> Ints:
    """Apply verdicts in order, and return the indices of those that retire or bring back."""
    changes = np.empty(subject.size, np.int64)
    n_changes = 0
    for i in range(subject.size):
        retired = status[subject[i]] > OPEN
        if retired and final:
            continue
        status[subject[i]] = if_retired[i] if retired else if_open[i]
        if retired != (status[subject[i]] > OPEN):
            changes[n_changes] = i
            n_changes += 1
    return changes[:n_changes]
