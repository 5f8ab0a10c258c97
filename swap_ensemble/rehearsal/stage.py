"""A small simulated survey, set up on the stand-in, with a crowd to classify it."""

import io
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.image import imsave

from swap_ensemble.ensemble import Ensemble
from swap_ensemble.rehearsal.standin.project import POOL_SET, QUEUE_SET, TRAINING_SET, Resource
from swap_ensemble.rehearsal.standin.server import StandIn
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.platform import NOTHING, Platform
from swap_ensemble.simulate.records import MARK, subject_metadata
from swap_ensemble.simulate.settings import CrowdSettings, SkySettings
from swap_ensemble.simulate.sky import simulate_sky

LATE = 0.02
"""The share of classifications that the API shows only after later ones."""


class Stage:
    """The networks' best tenth of a sky is uploaded. Their priors come from another sky."""

    def __init__(self, site: StandIn, *, votes: int, seed: int) -> None:
        settings = SkySettings(galaxies=max(2 * votes, 4000), lens_share=0.005, golds=200)
        earlier, self.sky = (simulate_sky(settings, seed=2 * seed + each) for each in (0, 1))
        model = Ensemble().fit(earlier.scores, earlier.truth)
        priors = pd.Series(np.asarray(model.predict(self.sky.scores)), self.sky.scores.index)
        self.priors = priors.nlargest(len(priors) // 10).sort_index()
        self.cast: list[tuple[int, str, int]] = []
        """The subject, volunteer and vote of each classification, whose ids run from 1."""
        self.turn = 0
        self._project = site.project
        self._rng = np.random.default_rng(seed)
        self._crowd = simulate_crowd(CrowdSettings(votes=2 * votes), seed=seed)
        self._platform = Platform(self.sky.golds.index, self._rng)
        self._appearance = self.sky.appearance
        self._fetched = np.zeros(0, np.int64)
        self._upload(site)

    @property
    def turns_left(self) -> int:
        return len(self._crowd.turns) - self.turn

    def classify(self, n_turns: int) -> list[Resource]:
        """Let the next volunteers vote, on subjects that their browsers fetched a step ago."""
        with self._project.lock:
            queue = self._fetched
            shown = self._project.sets[QUEUE_SET] - self._project.retired.keys()
            self._fetched = np.array(sorted(shown), np.int64)
            settings = self._project.workflow["configuration"]
        if not queue.size:
            return []
        turns = self._crowd.turns.iloc[self.turn : self.turn + n_turns]
        numbers, self.turn = np.arange(len(turns)) + self.turn, self.turn + len(turns)
        chances = [
            *settings.get("training_chances", []),
            settings.get("training_default_chance", 0),
        ]
        chance = np.take(chances, turns["n_seen"], mode="clip")
        subjects = self._platform.show(turns["volunteer_id"].to_numpy(), queue, chance)
        seen = subjects != NOTHING
        votes = self._crowd.vote(numbers[seen], self._appearance[subjects[seen]].to_numpy())
        columns = (subjects[seen], turns["volunteer_id"][seen], turns["session"][seen], votes)
        return [self._record(*row) for row in zip(*(c.tolist() for c in columns), strict=True)]

    def _record(self, subject: int, volunteer: int, session: Any, vote: int) -> Resource:
        user, session = (volunteer if volunteer > 0 else None), f"session-{session}"
        self.cast.append((subject, str(user or session), int(vote)))
        late = self._rng.random() < LATE
        return self._project.classify(subject, [MARK] * vote, user=user, session=session, late=late)

    def _upload(self, site: StandIn) -> None:
        sky, project = self.sky, self._project
        truth = pd.concat([sky.truth[self.priors.index], sky.golds["gold"]])
        project.files |= {f"{lens}.png": _picture(ring=bool(lens)) for lens in (0, 1)}
        for key, metadata in subject_metadata(sky, truth.index).items():
            project.add_subject(
                metadata, TRAINING_SET if key in sky.golds.index else POOL_SET, id=key
            )
            image = f"{site.address}/files/{int(truth[key])}.png"
            project.subjects[key]["locations"] = [{"image/png": image}]


def _picture(*, ring: bool) -> bytes:
    """A cartoon galaxy, with an Einstein ring if it is a lens."""
    radius = np.hypot(*np.mgrid[-1:1:64j, -1:1:64j])
    light = np.exp(-5 * radius) + ring * 0.4 * np.exp(-(((radius - 0.55) / 0.08) ** 2))
    imsave(file := io.BytesIO(), light, cmap="magma", format="png")
    return file.getvalue()
