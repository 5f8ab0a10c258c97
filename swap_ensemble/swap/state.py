"""The records that describe a vote, a subject and a volunteer."""

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]

# A subject's kind. The first three are also rows of a table of appeal shapes.
DUD, SIM, TEST, HARD_SIM = 0, 1, 2, 3
# The two sides of a skill: PD, on what looks empty, and PL, on what looks like a lens.
EMPTY, LENSED = 0, 1

VOTE = np.dtype([("subject", "i4"), ("volunteer", "i4"), ("weight", "f8"), ("yes", "?")])

SUBJECT = np.dtype(
    [
        # What is known apart from the votes.
        ("prior", "f8"),  # log-odds
        ("prior_variance", "f4"),
        ("owed", "i4"),  # votes promised to a subject of the random sample
        ("kind", "i1"),
        ("grade", "i1"),  # 1 if experts call it a lens, -1 if they do not, 0 if ungraded
        ("listed", "?"),  # it may be queued before it has a vote
        # What the crowd model makes of the votes.
        ("vouched", "?"),  # its votes are not just one, from an untested volunteer
        ("n_votes", "i4"),
        ("n_yes", "i4"),
        ("slot", "i4"),  # its row in the model's tables of voted subjects
        ("mimic", "f4"),  # the chance that it is a mimic, if it is no lens
        ("evidence", "f8"),  # the sum of its votes' weights
        ("variance", "f8"),  # of the evidence, from the uncertainty of the skills
        ("yes_if_lens", "f8"),  # the chance that a typical volunteer now says yes
        ("yes_if_not", "f8"),
    ],
    align=True,
)

VOLUNTEER = np.dtype(
    [
        ("right", "f8", 2),  # by side; fractional where a subject's appeal is uncertain
        ("seen", "f8", 2),
        ("carried", "f8", (2, 2)),  # the right and seen that they bring from an earlier campaign
        ("alarm", "f8", 2),  # how much better a coin has lately predicted their votes, in nats
        ("calm_until", "i8", 2),  # the position at which that alarm was last zero
        ("calm_votes", "i8", 2),  # and how many votes they had given by then
        ("turned_at", "i8"),  # position of the first vote since; 0 if they never did
        ("contribution", "f8"),
        ("n_votes", "i8"),
        ("n_yes", "i8"),
        ("n_sims", "i8"),
        ("n_duds", "i8"),
    ],
    align=True,
)
