"""Zooniverse's choice of subjects, in a closed loop with a campaign.

The campaign has only the levers that the real platform gives it. The platform

- draws at random from the queue as it stood at least ``lag`` votes ago;
- shows a logged-in volunteer a gold at the campaign's ``training_chance``, and nothing twice;
- lets golds compete with the queue by number for an anonymous volunteer, who may meet repeats;
- falls back on golds when a volunteer has seen the whole queue. With those used up too, the turn
  is spent and gives no vote.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.simulate.crowd import Crowd
from swap_ensemble.simulate.sky import FIRST_SUBJECT_ID, Sky

NOTHING = -1
POLLS_PER_LAG = 2
"""The campaign hears the votes, and is asked for its queue, this often within one lag."""


class Steerable(Protocol):
    """What the platform needs of a ``Campaign``."""

    def observe(self, votes: pd.DataFrame) -> Any: ...
    def queue(self) -> Any: ...
    def training_chance(self, n_seen: Ints) -> Any: ...


@dataclass(frozen=True)
class Run:
    """``votes`` has subject_id, volunteer_id, vote, session and seconds, indexed by turn."""

    votes: pd.DataFrame
    spent: int
    """Turns taken, those on golds included. Below the budget if the queue emptied."""
    starved: int
    """Turns on which a volunteer had already seen the whole queue."""


class Platform:
    """Picks each volunteer's next subject, and remembers what the logged-in ones have seen."""

    def __init__(self, golds: ArrayLike, rng: np.random.Generator) -> None:
        self.starved = 0
        self._golds = np.asarray(golds)
        self._rng = rng
        self._seen: defaultdict[int, set[int]] = defaultdict(set)
        self._unseen_golds: defaultdict[int, Iterator[Any]] = defaultdict(
            lambda: iter(rng.permutation(self._golds))
        )

    def show(self, volunteer_ids: Ints, queue: Ints, training_chance: Floats) -> Ints:
        """A subject, or ``NOTHING``, for each volunteer in turn. Anonymous ids are negative."""
        size, rng = volunteer_ids.size, self._rng
        shown = np.concatenate([queue, self._golds])[
            rng.integers(queue.size + self._golds.size, size=size)
        ]
        logged_in = volunteer_ids > 0
        turns = zip(
            volunteer_ids[logged_in].tolist(),
            (rng.random(size) < training_chance)[logged_in].tolist(),
            queue[rng.integers(queue.size, size=size)][logged_in].tolist(),
            strict=True,
        )
        draws = defaultdict[int, Iterator[int]](lambda: self._shuffle(queue))
        shown[logged_in] = [self._pick(*turn, draws) for turn in turns]
        return shown

    def _pick(
        self, volunteer: int, wants_gold: bool, subject: int, draws: dict[int, Iterator[int]]
    ) -> int:
        if wants_gold and (gold := next(self._unseen_golds[volunteer], NOTHING)) != NOTHING:
            return gold
        seen = self._seen[volunteer]
        if subject in seen:
            subject = next((other for other in draws[volunteer] if other not in seen), NOTHING)
        if subject == NOTHING:
            self.starved += 1
            return next(self._unseen_golds[volunteer], NOTHING)
        seen.add(subject)
        return subject

    def _shuffle(self, queue: Ints) -> Iterator[int]:
        """Random draws that reach every subject in the end. The first few usually suffice."""
        yield from queue[self._rng.integers(queue.size, size=min(queue.size, 256))].tolist()
        yield from self._rng.permutation(queue).tolist()


def run_campaign(
    campaign: Steerable,
    sky: Sky,
    crowd: Crowd,
    *,
    budget: int | None = None,
    lag: int = 500,
    seed: int = 0,
) -> Run:
    """Let ``crowd`` vote until ``budget`` turns are spent or the campaign's queue is empty."""
    budget = len(crowd.turns) if budget is None else budget
    crowd.require(budget)
    platform = Platform(sky.golds.index, np.random.default_rng([seed, *b"platform"]))
    volunteer_ids, n_seen = (crowd.turns[name].to_numpy() for name in ("volunteer_id", "n_seen"))
    appearance = sky.appearance.to_numpy()
    shown = np.full(budget, NOTHING)

    def plan(start: int) -> tuple[Ints, Ints, Floats]:
        turns = np.arange(start, min(start + step, budget))
        return turns, np.array(campaign.queue(), np.int64), campaign.training_chance(n_seen[turns])

    step, spent = -(-lag // POLLS_PER_LAG), 0
    plans = deque(plan(step * poll) for poll in range(POLLS_PER_LAG + 1))
    while spent < budget and plans[0][1].size:
        turns, queue, training_chance = plans.popleft()
        shown[turns] = platform.show(volunteer_ids[turns], queue, training_chance)
        spent += turns.size
        turns = turns[shown[turns] != NOTHING]
        votes = crowd.vote(turns, appearance[shown[turns] - FIRST_SUBJECT_ID]).astype(np.int64)
        columns = {"subject_id": shown[turns], "volunteer_id": volunteer_ids[turns], "vote": votes}
        campaign.observe(pd.DataFrame(columns, copy=False))
        plans.append(plan(spent + POLLS_PER_LAG * step))
    return Run(_cast_votes(sky, crowd, shown), spent, platform.starved)


def deal_votes(
    sky: Sky, crowd: Crowd, subject_ids: ArrayLike, *, votes_each: int, seed: int = 0
) -> pd.DataFrame:
    """Votes as in ``Run``, unsteered: ``votes_each`` a subject, and a tenth as many on golds.

    Subjects are dealt at random, so a keen volunteer may meet one again.
    """
    rng = np.random.default_rng([seed, *b"platform"])
    tests = np.repeat(subject_ids, votes_each)
    shown = np.concatenate([tests, rng.choice(sky.golds.index, tests.size // 10)])
    crowd.require(shown.size)
    return _cast_votes(sky, crowd, rng.permutation(shown))


def _cast_votes(sky: Sky, crowd: Crowd, shown: Ints) -> pd.DataFrame:
    turns = np.flatnonzero(shown != NOTHING)
    vote = crowd.vote(turns, sky.appearance.to_numpy()[shown[turns] - FIRST_SUBJECT_ID])
    votes = crowd.turns.iloc[turns].assign(subject_id=shown[turns], vote=vote.astype(np.int64))
    return votes[["subject_id", "volunteer_id", "vote", "session", "seconds"]].rename_axis("turn")
