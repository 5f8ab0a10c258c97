"""SWAP as published (Marshall et al. 2016). A volunteer's skills are ``(right + g) / (seen + 2g)``
on golds, and a vote weighs::

    yes: ln(PL / (1 - PD))        no: ln((1 - PL) / PD)
"""

import math

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit, logit
from swap_ensemble.errors import InputError
from swap_ensemble.swap.crowd import USUAL_SKILL, Crowd
from swap_ensemble.swap.state import DUD, EMPTY, HARD_SIM, LENSED, TEST, Records
from swap_ensemble.swap.vote import Pair, Record, compiled, count, inlined

SUREST = 1 - 1e-7  # keeps a weight finite when skill_limit is 1
MOST_STEPS, SETTLED = 500, 1e-7  # of expectation-maximisation, and the change in skill that ends it


class OnlineSwap(Crowd):
    """Each vote is weighed by the skill that its volunteer has shown until then."""

    def _observe(
        self, votes: Records, first_position: int, subjects: Records
    ) -> tuple[Records, Floats]:
        return _observe(votes, subjects, self.volunteers, self.config.pseudo_count, self._limit)

    @property
    def _limit(self) -> float:
        return min(self.config.skill_limit, SUREST)

    def refit(self, votes: Records, subjects: Records, free: Bools, *, final: bool) -> float:
        return 0.0

    def skills(self) -> Floats:
        g, volunteers = self.config.pseudo_count, self.volunteers
        skills = (volunteers["right"] + g) / (volunteers["seen"] + 2 * g)
        return skills.clip(1 - self._limit, self._limit)

    def first_vote(self, prior: Floats) -> tuple[Floats, Floats]:
        return np.array(_YES_IF_LENS), np.array(_YES_IF_NOT)

    def weighing(self) -> str:
        self._require_golds()
        return (
            "online SWAP: each vote by the skill that its volunteer had shown on golds until then"
        )

    def _require_golds(self) -> None:
        if not self.votes_on_golds():
            raise InputError(
                "No vote is on a gold subject, so published SWAP can learn no skill and weigh no "
                "vote. Give golds (--golds, --subjects, or the [golds] settings), or use the "
                "default config, which needs none."
            )


class OfflineSwap(OnlineSwap):
    """After the last vote, constant skills and all subjects are fitted together."""

    def refit(self, votes: Records, subjects: Records, free: Bools, *, final: bool) -> float:
        subject, who, yes = votes["subject"], votes["volunteer"], votes["yes"]
        kind, volunteers = subjects["kind"], self.volunteers
        teaches = yes | (kind[subject] != HARD_SIM)
        rated, shift = free & (kind == TEST) & (subjects["n_votes"] > 0), 0.0
        for _ in range(MOST_STEPS):
            skills = self.skills()
            pd, pl = skills.T
            votes["weight"] = np.log([(1 - pl) / pd, pl / (1 - pd)])[yes.view(np.int8), who]
            subjects["evidence"] = np.bincount(subject, votes["weight"], subjects.size)
            prior = subjects["prior"] + shift * free
            prob = np.where(kind == TEST, expit(prior + subjects["evidence"]), kind != DUD)
            if rated.any():
                shift += float(
                    logit((prob[rated].sum() + 0.5) / (rated.sum() + 1)) - prior[rated][0]
                )
            is_lens = prob[subject]
            for side, share, right in ((EMPTY, 1 - is_lens, ~yes), (LENSED, is_lens, yes)):
                volunteers["seen"][:, side] = np.bincount(who, share * teaches, volunteers.size)
                volunteers["right"][:, side] = np.bincount(who, share * right, volunteers.size)
            if np.abs(self.skills() - skills).max() < SETTLED:
                break
        odds = (skills / (1 - skills))[who] ** np.where(yes[:, np.newaxis], [1, -1], [-1, 1])
        support = volunteers["seen"][who] + 2 * self.config.pseudo_count
        subjects["variance"] = np.bincount(
            subject, (odds / (support + 1)).sum(axis=1), subjects.size
        )
        return shift

    def weighing(self) -> str:
        self._require_golds()
        return "offline SWAP: constant skills, fitted to golds and test subjects alike"


_YES_IF_LENS, _YES_IF_NOT = USUAL_SKILL[LENSED], 1 - USUAL_SKILL[EMPTY]


@inlined
def _skill(volunteer: Record, side: int, g: float, limit: float) -> Pair:
    """One side of a skill, and its variance."""
    support = volunteer.seen[side] + 2 * g
    skill = min(max((volunteer.right[side] + g) / support, 1 - limit), limit)
    return skill, skill * (1 - skill) / (support + 1)


@compiled
def _observe(
    votes: Records, subjects: Records, volunteers: Records, g: float, limit: float
) -> tuple[Records, Floats]:
    after, skills = np.empty(votes.size, subjects.dtype), np.empty((votes.size, 2))
    for i in range(votes.size):
        vote, yes = votes[i], votes[i].yes
        subject, volunteer = subjects[vote.subject], volunteers[vote.volunteer]
        pd, pd_variance = _skill(volunteer, EMPTY, g, limit)
        pl, pl_variance = _skill(volunteer, LENSED, g, limit)
        if_lens, if_not = (pl, 1 - pd) if yes else (1 - pl, pd)
        vote.weight = math.log(if_lens / if_not)
        subject.evidence += vote.weight
        subject.variance += pl_variance / if_lens**2 + pd_variance / if_not**2
        subject.yes_if_lens, subject.yes_if_not, subject.vouched = _YES_IF_LENS, _YES_IF_NOT, True
        count(subject, volunteer, yes)
        after[i] = subject
        skills[i, EMPTY], skills[i, LENSED] = pd, pl
        if subject.kind != TEST and (yes or subject.kind != HARD_SIM):
            side = EMPTY if subject.kind == DUD else LENSED
            volunteer.seen[side] += 1
            volunteer.right[side] += yes == (side == LENSED)
    return after, skills
