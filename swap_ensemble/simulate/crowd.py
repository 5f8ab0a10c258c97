"""A crowd that does not obey SWAP's assumptions.

A volunteer says yes when their impression of a subject passes their own threshold::

    appearance + noise * Logistic(0, 1) > threshold

So no one has a fixed pair of skills: a faint lens is missed, and a mimic marked, by many people at
once. Everything that does not depend on the subject is drawn in advance for each *turn*, one
volunteer's look at whatever the platform shows next. Every strategy then meets the same people, in
the same order and the same mood.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.errors import InputError
from swap_ensemble.simulate.settings import CrowdSettings

HOSTILE = ("yes-to-all", "no-to-all", "random", "contrary", "turned")

THRESHOLD, THRESHOLD_SPREAD = 3.2, 0.8
NOISE_SPREAD = 0.35
"""Scatter of the logarithm of the noise from one volunteer to the next."""
KEEN_ARE_SHARPER = 0.3
"""Correlation of effort with low noise."""
LAPSES = {"careless": 0.5, "random": 1.0}
USUAL_LAPSES = 0.02
"""Share of the turns on which a volunteer tosses a coin."""
LEARNING_TURNS = 60
"""An improving volunteer starts at three times their final noise, and learns on this scale."""

EFFORT_SPREAD, EFFORT_CAP = 2.82, 2.5
"""Effort is log-normal, and levels off this many standard deviations above its median."""
CASUAL = 2.0
"""Only volunteers below this, on the same scale, may be anonymous."""
CAMPAIGN_SECONDS, TURN_SECONDS = 60 * 86_400, 6.0


@dataclass(frozen=True)
class Crowd:
    """Who takes part, and their turns in order of arrival.

    ``volunteers`` has kind, logged_in, effort, threshold and noise, indexed by ``person``.
    ``turns`` has person, volunteer_id, session, seconds, n_seen (the person's earlier turns), cut
    and lies. A volunteer's id is their ``person``, or minus the session if they never log in.
    """

    volunteers: pd.DataFrame
    turns: pd.DataFrame

    def vote(self, turns: Ints | slice, appearance: Floats) -> Bools:
        """The votes cast at positions ``turns``, on subjects of the given appearance."""
        cut, lies = self.turns["cut"].to_numpy(), self.turns["lies"].to_numpy()
        return (appearance > cut[turns]) != lies[turns]

    def require(self, votes: int) -> None:
        """Fail unless the crowd offers that many votes."""
        if votes > len(self.turns):
            raise InputError(
                f"This needs {votes:,} votes, and the simulated crowd offers {len(self.turns):,}. "
                "Raise `votes` in the world's [crowd] settings."
            )


def simulate_crowd(settings: CrowdSettings | None = None, *, seed: int = 0) -> Crowd:
    """Draw the volunteers, and every turn that they offer.

    >>> crowd = simulate_crowd(CrowdSettings(volunteers=50, votes=2000))
    >>> len(crowd.volunteers), len(crowd.turns)
    (50, 2000)
    """
    settings = settings or CrowdSettings()
    rng = np.random.default_rng([seed, *b"crowd"])
    volunteers = _draw_volunteers(settings, rng)
    turns = _draw_arrivals(volunteers, rng)
    cut, lies = _draw_moods(volunteers, turns, rng)
    return Crowd(volunteers, turns.assign(cut=cut, lies=lies))


def _draw_volunteers(settings: CrowdSettings, rng: np.random.Generator) -> pd.DataFrame:
    """One row a person, the keenest first."""
    size = settings.volunteers
    keenness = -ndtri((np.arange(size) + 0.5) / size)
    weight = np.exp(EFFORT_SPREAD * np.minimum(keenness, EFFORT_CAP))
    sharpness = KEEN_ARE_SHARPER * keenness + np.sqrt(1 - KEEN_ARE_SHARPER**2) * rng.normal(
        size=size
    )
    columns = {
        "kind": _deal_kinds(settings, rng),
        "logged_in": (rng.random(size) >= settings.anonymous) | (keenness > CASUAL),
        "threshold": rng.normal(THRESHOLD, THRESHOLD_SPREAD, size),
        "noise": settings.noise * np.exp(-NOISE_SPREAD * sharpness),
        "effort": rng.multinomial(settings.votes, weight / weight.sum()),
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(1, size + 1, name="person"))


def _deal_kinds(settings: CrowdSettings, rng: np.random.Generator) -> pd.Categorical:
    """Steps of the golden ratio spread each kind evenly, so it has its share of the keenest too."""
    position = (rng.random() + np.arange(settings.volunteers) * (np.sqrt(5) - 1) / 2) % 1
    shares = {kind: settings.hostile / len(HOSTILE) for kind in HOSTILE}
    shares |= {"careless": settings.careless, "improving": settings.improving}
    codes = np.searchsorted(np.cumsum(list(shares.values())), position, side="right")
    return pd.Categorical.from_codes(codes, [*shares, "steady"])


def _draw_arrivals(volunteers: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Most people join soon after the launch, and the keen come back for many sessions."""
    effort = volunteers["effort"].to_numpy()
    n_sessions = np.ceil(np.sqrt(effort) / 4).astype(np.int64)
    joined = np.repeat(rng.beta(1, 3, effort.size), n_sessions)
    started = CAMPAIGN_SECONDS * (joined + (1 - joined) * rng.beta(1, 2, joined.size))

    row = np.repeat(np.arange(effort.size), effort)
    step, own_session = np.divmod(_count_up(effort), n_sessions[row])
    session = (np.cumsum(n_sessions) - n_sessions)[row] + own_session
    seconds = started[session] + TURN_SECONDS * step
    order = np.argsort(seconds, kind="stable")
    row, session = row[order], session[order] + 1

    person = volunteers.index.to_numpy()[row]
    turns = pd.DataFrame({"person": person, "session": session, "seconds": seconds[order]})
    return turns.assign(
        volunteer_id=np.where(volunteers["logged_in"].to_numpy()[row], person, -session),
        n_seen=turns.groupby("person").cumcount(),
    )


def _count_up(lengths: Ints) -> Ints:
    """0 to n - 1 for each n of ``lengths``, end to end."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _draw_moods(
    volunteers: pd.DataFrame, turns: pd.DataFrame, rng: np.random.Generator
) -> tuple[Floats, Bools]:
    """For each turn, the appearance above which the answer is yes, and whether they then lie."""
    who = volunteers.iloc[turns["person"].to_numpy() - 1]
    kind, n_seen = who["kind"].array, turns["n_seen"].to_numpy()

    unlearnt = (kind == "improving") * np.exp(-n_seen / LEARNING_TURNS)
    noise = who["noise"].to_numpy() * (1 + 2 * unlearnt)
    cut = who["threshold"].to_numpy() - noise * rng.logistic(size=n_seen.size)

    lapses = np.array([LAPSES.get(name, USUAL_LAPSES) for name in kind.categories])[kind.codes]
    toss = rng.random(n_seen.size)
    cut[toss < lapses] = np.inf
    cut[toss < lapses / 2] = -np.inf
    cut[kind == "yes-to-all"] = -np.inf
    cut[kind == "no-to-all"] = np.inf

    has_turned = (kind == "turned") & (2 * n_seen >= who["effort"].to_numpy())
    return cut, (kind == "contrary") | has_turned
