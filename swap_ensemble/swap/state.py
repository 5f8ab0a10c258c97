"""The records that the kernel reads and updates."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swap_ensemble.config.campaign import CrowdConfig

Records = NDArray[np.void]

# A subject's kind. The first three index the rows of a table of appeal shapes.
DUD, SIM, TEST, HARD_SIM = 0, 1, 2, 3
# The two sides of a skill: PD, on what looks empty, and PL, on what looks like a lens.
EMPTY, LENSED = 0, 1
# The two tallies behind each.
RIGHT, SEEN = 0, 1

VOTE = np.dtype([("subject", "i4"), ("volunteer", "i4"), ("weight", "f8"), ("yes", "?")])

SUBJECT = np.dtype(
    [
        ("prior", "f8"),  # log-odds
        ("evidence", "f8"),  # the sum of its votes' weights
        ("variance", "f8"),  # of the evidence, from the uncertainty of the skills
        ("yes_if_lens", "f8"),  # the chance that a typical volunteer now says yes
        ("yes_if_not", "f8"),
        ("n_votes", "i4"),
        ("n_yes", "i4"),
        ("kind", "i1"),
        ("vouched", "?"),  # its votes are not just one, from an untested volunteer
    ],
    align=True,
)

VOLUNTEER = np.dtype(
    [
        ("right", "f8", 2),  # by side; fractional where a subject's appeal is uncertain
        ("seen", "f8", 2),
        ("alarm", "f8", 2),  # how much better a coin has lately predicted their votes, in nats
        ("calm_until", "i8", 2),  # the position at which that alarm was last zero
        ("former_skill", "f8", 2),  # before they turned
        ("turned_at", "i8"),  # position of the first vote since; 0 if they never did
        ("contribution", "f8"),
        ("n_votes", "i8"),
        ("n_yes", "i8"),
        ("n_sims", "i8"),
        ("n_duds", "i8"),
    ],
    align=True,
)


class Learning(NamedTuple):
    """How skill is learnt. Pairs are by side: (PD, PL)."""

    start: tuple[float, float]
    """The first volunteer's skill."""
    strength: tuple[float, float]
    """How many votes a newcomer's starting skill is worth."""
    memory: tuple[float, float]
    """The most votes that a skill rests on. Older ones fade."""
    skill_limit: float
    curve_limit: float
    """The surest that a vote is taken to be. A skill may pass it, and so set the curve's slope."""
    from_newcomers: bool
    from_tests: bool
    watch_for_turns: bool
    golds_to_be_tested: int

    @classmethod
    def of(cls, config: CrowdConfig) -> "Learning":
        limit = min(config.skill_limit, 1 - 1e-7)
        if config.model != "appeal":
            strength = 2.0 * config.pseudo_count
            return cls(
                start=(0.5, 0.5),
                strength=(strength, strength),
                memory=(np.inf, np.inf),
                skill_limit=limit,
                curve_limit=limit,
                from_newcomers=False,
                from_tests=False,
                watch_for_turns=False,
                golds_to_be_tested=0,
            )
        return cls(
            start=(0.9, 0.7) if config.learn_newcomers else (0.5, 0.5),
            strength=(6.0, 4.0),
            memory=(float(config.memory), config.memory / 4),
            skill_limit=1 - (1 - limit) / 10,
            curve_limit=limit,
            from_newcomers=config.learn_newcomers,
            from_tests=config.learn_from_tests,
            watch_for_turns=True,
            golds_to_be_tested=2,
        )
