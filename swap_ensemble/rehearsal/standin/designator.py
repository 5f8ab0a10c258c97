"""The stand-in for Designator, which picks what each volunteer sees from a cached workflow."""

import copy
import random
from collections import defaultdict
from collections.abc import Mapping

from swap_ensemble.rehearsal.standin.workflow import Resource, Workflow
from swap_ensemble.zooniverse.checks import LEGACY_TRAINING_KEYS

PAGE = 10
"""The subjects that a browser fetches at once, and shows whatever happens to them meanwhile."""
LEGACY_CHANCE = 0.4
DRAWS_PER_SUBJECT = 20
"""After this many draws of seen subjects, Designator is taken to have run out of time."""


class Designator:
    """Sees the workflow as it was at the last reload, or when its cache last ran out."""

    def __init__(self, workflow: Workflow, rng: random.Random) -> None:
        self._workflow, self._rng = workflow, rng
        self._seen: defaultdict[int, set[int]] = defaultdict(set)
        self._reload()

    def expire(self) -> None:
        """The configuration's cache runs out. That of the sets does not."""
        self._settings: Resource = copy.deepcopy(self._workflow.resource["configuration"])

    def select(self, user: int | None, *, on_team: bool = False) -> list[int]:
        """A page for a user, who is anonymous if None. Only the team opens an inactive workflow."""
        workflow = self._workflow
        if not (workflow.resource["active"] or on_team):
            return []
        if self._reloads != workflow.reloads:
            self._reload()
        seen = self._seen[user] if user else set()
        page = [] if workflow.resource["finished_at"] else self._draw(seen, logged_in=bool(user))
        page = page or self._fall_back(seen)
        seen.update(page)
        return page

    def _reload(self) -> None:
        workflow = self._workflow
        self._reloads = workflow.reloads
        self.expire()
        live = {
            each: sorted(workflow.sets[each] - workflow.retired.keys()) for each in workflow.linked
        }
        self._sets = {each: members for each, members in live.items() if members}

    def _draw(self, seen: set[int], *, logged_in: bool) -> list[int]:
        weights = self._weights(len(seen) if logged_in else None)
        page: list[int] = []
        while weights and len(page) < PAGE:
            # A set of weight 0 is still served once the others have run out.
            (chosen,) = self._rng.choices([*weights], [w + 1e-9 for w in weights.values()])
            draws = (self._rng.choice(self._sets[chosen]) for _ in range(DRAWS_PER_SUBJECT))
            subject = next((each for each in draws if each not in seen and each not in page), None)
            if subject is None:
                del weights[chosen]
            else:
                page.append(subject)
        return [each for each in page if each not in self._workflow.retired]

    def _weights(self, n_seen: int | None) -> dict[int, float]:
        settings = self._settings
        factors, chances = (
            settings.get(f"subject_set_{key}", {}) for key in ("weights", "chances")
        )
        weights = {
            each: chances.get(str(each), len(members) * factors.get(str(each), 1))
            for each, members in self._sets.items()
        }
        if self._workflow.resource["grouped"]:
            return dict([*weights.items()][:1])
        if legacy := next((settings[key] for key in LEGACY_TRAINING_KEYS if key in settings), None):
            return _shared(weights, legacy, LEGACY_CHANCE)
        if n_seen is None or "training_set_ids" not in settings:
            return weights
        schedule = [
            *settings.get("training_chances", []),
            settings.get("training_default_chance", 0),
        ]
        return _shared(
            weights, settings["training_set_ids"], schedule[min(n_seen, len(schedule) - 1)]
        )

    def _fall_back(self, seen: set[int]) -> list[int]:
        """Panoptes' own choice: no golds and, with nothing else left, retired or seen subjects."""
        counted = self._workflow.counted()
        left = sorted(counted - seen - self._workflow.retired.keys() or counted)
        return self._rng.sample(left, min(PAGE, len(left)))


def _shared(weights: Mapping[int, float], training: list[int], chance: float) -> dict[int, float]:
    """Weights that give the ``training`` sets ``chance`` between them. Text ids match nothing."""
    totals = {False: 0.0, True: 0.0}
    for each, weight in weights.items():
        totals[each in training] += weight
    shares = {False: 1 - chance, True: chance}
    return {
        each: shares[each in training] * weight / (totals[each in training] or 1)
        for each, weight in weights.items()
    }
