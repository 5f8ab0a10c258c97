"""The stand-in for Caesar's external extractor."""

import random
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import requests

from swap_ensemble.rehearsal.standin.workflow import Resource

LOST, REPEATED, DELAYED = 0.02, 0.1, 0.2
"""The shares of classifications that are never posted, posted twice, and held for a round."""
TRIES = 6
"""Caesar tries a job once and retries it five times. Then the classification is dropped."""


class Caesar:
    """Posts in parallel and out of order, repeats some, loses some, and in the end gives up."""

    def __init__(self, url: str, rng: random.Random) -> None:
        self._url, self._rng = url, rng
        self._session = requests.Session()
        self._session.trust_env = False
        self.waiting: list[Resource] = []
        self.acknowledged: set[int] = set()
        self.n_posts = self.n_given_up = 0
        self._failures: Counter[int] = Counter()

    def add(self, classifications: Iterable[Resource]) -> None:
        for classification in classifications:
            draw = self._rng.random()
            self.waiting += [classification] * ((draw > LOST) + (draw > 1 - REPEATED))

    def deliver(self) -> None:
        """One round of posts."""
        self._rng.shuffle(self.waiting)
        held = int(DELAYED * len(self.waiting))
        self.waiting, due = self.waiting[:held], self.waiting[held:]
        with ThreadPoolExecutor(4) as pool:
            for classification, accepted in zip(due, pool.map(self._post, due), strict=True):
                if accepted:
                    self.acknowledged.add(classification["id"])
                    self.n_posts += 1
                    continue
                self._failures[classification["id"]] += 1
                if self._failures[classification["id"]] < TRIES:
                    self.waiting.append(classification)
                else:
                    self.n_given_up += 1

    def _post(self, classification: Resource) -> bool:
        try:
            return self._session.post(self._url, json=classification, timeout=60).status_code == 204
        except requests.RequestException:
            return False
