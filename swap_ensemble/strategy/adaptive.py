"""The default policy: show the subjects on which a vote is worth most, and retire the rest."""

import math

import numpy as np

from swap_ensemble.arrays import Floats, Ints, expit, grown, logit
from swap_ensemble.config import Config
from swap_ensemble.strategy.policy import (
    CANDIDATE_FOUND,
    OPEN,
    REJECTED,
    Policy,
    Prospect,
    Statuses,
)
from swap_ensemble.strategy.ranking import falling_order, nth_best
from swap_ensemble.strategy.worth import (
    CANDIDATE,
    MOST_FROM_PRIOR,
    TEACHING,
    log_worth,
    price_for_budget,
    threshold_for_loss,
)
from swap_ensemble.swap.crowd import margin
from swap_ensemble.swap.state import Records

USUAL_LOSS = 0.05  # of the lenses, where no budget says how hard to look
COMEBACK = 0.7  # log-odds by which a retired subject must pass a threshold, so that none flickers
SETTLED = 2.0  # log worth below a first vote at the threshold, at which votes tell nothing more
# The platform draws at random, so a subject gets about one vote for each turn of the queue. A small
# queue can give a candidate more votes, and a large one wastes fewer on decisions that act late.
# These are tuned on `cat` and simulated skies, where half or twice as much loses about 1%.
SETTLING_FALL, TURNS = 8.0, (3, 10)  # in log worth; it turns as often as that fall takes
MIN_SIZE_PER_ROOT_VOTE, USUAL_MIN_SIZE = 8.0, 600  # of the budget, and with no budget
OPEN_QUEUES = 2  # smallest queues' worth of subjects that never retire for want of budget
# Of the smallest queue: subjects new to everyone, so that nobody runs out. Twice as many spread a
# noisy crowd too thinly, and lose 1% of the lenses.
UNSEEN_SHARE = 0.125
LOWEST_PRIOR, GRID = -25.0, 200  # log-odds below which no survey has a lens, and steps from there
PRICE_SAMPLE = 10_000  # voted subjects, and waiting ones, from which the price is forecast
USUAL_FALL, USUAL_FALL_VOTES = 1.0, 100  # in log worth a vote, and the votes that guess is worth


class WorthPolicy(Policy):
    """A subject retires when its next vote is worth less than the last one that will be cast."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._worth = np.zeros(0)
        self._price = -np.inf
        self._min_size = self._sizes.min_size or USUAL_MIN_SIZE
        self._size_per_vote = 1.0

    def make_room(self, subjects: Records) -> None:
        super().make_room(subjects)
        self._worth = grown(self._worth, subjects.size)

    def queue(self, remaining: int | None) -> Ints:
        size = self._sizes.size
        if remaining is not None:
            size = min(max(int(self._size_per_vote * remaining), self._min_size), size)
        sample = self._owed_votes((size + 1) // 2)
        size -= sample.size
        unseen, waiting = np.split(
            self._next_waiting(size), [int(UNSEEN_SHARE * min(size, self._min_size))]
        )
        others, room = np.concatenate([self._open(), waiting]), size - unseen.size
        if others.size > room:
            others = others[np.sort(np.argpartition(-self._worth[others], room)[:room])]
        return np.concatenate([sample, unseen, others])

    def _line_up(self, prospect: Prospect, waiting: Ints) -> Ints:
        prior, variance = (prospect.subjects[name][waiting] for name in ("prior", "prior_variance"))
        worth = self._worth[waiting] = _first_worth(prospect, prior, variance)
        # Past MOST_FROM_PRIOR worth is level, and the likeliest still go first.
        merit = worth + np.maximum(prior - MOST_FROM_PRIOR, 0) + 1e-6 * prospect.merit[waiting]
        within_reach = (prospect.remaining or np.inf) + self._sizes.size
        if within_reach < waiting.size:
            kept = merit >= nth_best(merit, int(within_reach))
            waiting, merit = waiting[kept], merit[kept]
        return waiting[falling_order(merit)]

    def _set_thresholds(self, prospect: Prospect) -> None:
        rules, listed, prior = self._rules, prospect.subjects["listed"], prospect.subjects["prior"]
        budgeted = prospect.budget is not None and listed.any()
        if rules.reject_below is None:
            prob = expit(prior[listed] if listed.any() else np.array([prospect.base]))
            loss = rules.tolerated_loss or (0.0 if budgeted else USUAL_LOSS)
            self._lowest = float(logit(threshold_for_loss(prob, loss))) if loss else -np.inf
        if rules.tolerated_loss:  # The campaign then ends when nothing is left above it.
            self._waiting = self._waiting[prior[self._waiting] >= self._lowest]
        if not budgeted:
            self._price = float(_first_worth(prospect, np.array(self._lowest), 0.0)) - SETTLED
        elif prospect.budget and prospect.remaining:
            fits = round(MIN_SIZE_PER_ROOT_VOTE * math.sqrt(prospect.budget))
            self._min_size = self._sizes.min_size or min(fits, self._sizes.size)
            self._price, reach, fall = self._forecast(prospect, prospect.remaining)
            turns = np.clip(SETTLING_FALL / fall, *TURNS)
            self._size_per_vote = reach / prospect.remaining / turns

    def _forecast(self, prospect: Prospect, remaining: int) -> tuple[float, float, float]:
        """The log worth of the last vote that the budget will buy, how many subjects are worth
        more, and how far a vote lowers the log worth.
        """
        groups = np.flatnonzero(self.status >= OPEN), self._waiting[:remaining]
        strides = [1 + group.size // PRICE_SAMPLE for group in groups]
        seen, unseen = prospect.subjects.take(groups[0][:: strides[0]]), groups[1][:: strides[1]]
        seen = seen[(seen["n_votes"] < (self._rules.max_votes or np.inf)) & (seen["grade"] == 0)]
        if not seen.size + unseen.size:
            return -np.inf, 0.0, USUAL_FALL
        worth = np.concatenate([_worth_of(seen), self._worth[unseen]])
        counts = np.repeat(np.array(strides, float), [seen.size, unseen.size])
        # A reliable crowd makes worth fall fast, so the same budget reaches more subjects.
        first = _first_worth(prospect, seen["prior"], seen["prior_variance"])
        fallen = max(np.sum(first - worth[: seen.size]), 0) + USUAL_FALL * USUAL_FALL_VOTES
        fall = fallen / (seen["n_votes"].sum() + USUAL_FALL_VOTES)
        price = price_for_budget(worth, counts, votes=remaining, fall=fall)
        # Enough subjects stay to fill the queue, unless that is a large part of them.
        fewest = min(OPEN_QUEUES * self._min_size, counts.sum() // 4)
        price = min(price, price_for_budget(worth, counts, votes=fewest, fall=1e9))
        return price, float(counts[worth >= price].sum()), fall

    def _verdicts(self, subject: Ints, standing: Records) -> tuple[Statuses, Statuses]:
        self._worth[subject] = worth = _worth_of(standing)
        return self._due(standing, worth, 0.0), self._due(standing, worth, COMEBACK)

    def _if_retired(self, standing: Records) -> Statuses:
        return self._due(standing, _worth_of(standing), COMEBACK)

    def _due(self, standing: Records, worth: Floats, slack: float) -> Statuses:
        found = standing["prior"] + standing["evidence"] >= logit(CANDIDATE)
        doubt = margin(standing) if self._rules.use_interval else 0.0
        spent = worth + doubt < self._price + slack
        status = np.where(spent, np.where(found, CANDIDATE_FOUND, REJECTED), OPEN)
        return self._by_rules(standing, status.astype(np.int8), slack)


def _worth_of(subjects: Records) -> Floats:
    fields = "prior", "prior_variance", "evidence", "yes_if_lens", "yes_if_not"
    return log_worth(*(subjects[name] for name in fields))


def _first_worth(prospect: Prospect, prior: Floats, variance: Floats | float) -> Floats:
    """The log worth of a first vote. It is smooth in the prior, so a table serves for millions."""
    grid = np.linspace(LOWEST_PRIOR, MOST_FROM_PRIOR, GRID)
    table = log_worth(grid, 0.0, 0.0, *prospect.first_vote(grid))
    place = (prior.clip(grid[0], grid[-1]) - grid[0]) / (grid[1] - grid[0])
    below = place.astype(np.int64)
    between = (place - below) * np.diff(table, append=0)[below]
    return table[below] + between + np.log1p(TEACHING * variance)
