"""From messages to the log. Every route comes through here."""

import json
import logging
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from pydantic_core import from_json, to_json

from swap_ensemble.config import Config
from swap_ensemble.live.metrics import Metrics
from swap_ensemble.live.store import log as votes
from swap_ensemble.live.store import subjects
from swap_ensemble.live.store.file import IN_LIST, Store
from swap_ensemble.live.store.subjects import Subject
from swap_ensemble.live.store.verdicts import Judge
from swap_ensemble.zooniverse.messages import Description, Message, Unreadable, parse

MOST_REPORTED = 100
RECENT_SUBJECTS = 30_000

log = logging.getLogger(__name__)


class Intake:
    """When a method returns, what it was given is on disk: as a vote, or aside with a reason."""

    def __init__(self, store: Store, config: Config, metrics: Metrics | None = None) -> None:
        self._store, self._config, self._metrics = store, config, metrics or Metrics()
        self._judge = Judge(store, config)
        workflows = self._judge.workflows
        self._task = config.votes.of(workflows.crowd[0]).task
        self._takes_extracts = config.zooniverse.needs_question_extracts
        self._takes_extracts &= len(workflows.every) == 1
        self._recent: dict[int, int] = {}  # a hash of each subject's latest description
        self._reported: set[str] = set()

    def receive(self, bodies: Sequence[bytes], route: str) -> None:
        self.add(self.read(bodies, route), route)

    def read(self, bodies: Sequence[bytes], route: str) -> list[Message]:
        """The classifications among ``bodies``. The others are kept aside."""
        messages, unreadable = [], []
        task, extracts = self._task, self._takes_extracts
        for body in bodies:
            try:
                messages.append(parse(body, route, task=task, question_extracts=extracts))
            except Unreadable as error:
                unreadable.append((body, str(error)))
                self._report(f"Keeping messages aside: {error}")
        votes.keep_unreadable(self._store, unreadable, route=route, now=time.time())
        self._metrics.messages.labels(route, "set_aside").inc(len(unreadable))
        return messages

    def add(self, messages: Sequence[Message], route: str) -> None:
        if not messages:
            return
        news, hashes = self._news(messages)
        with self._metrics.commit_seconds.time(), self._store.transaction():
            known = self._learn(
                {each.classification.subject_id for each in news},
                [each.subject for each in news if each.subject],
            )
            entries = [
                (sent, self._judge.verdict(sent, known.get(sent.subject_id)))
                for sent, _ in messages
            ]
            verdicts = votes.append(self._store, entries, route=route, now=time.time())
        if len(self._recent) > RECENT_SUBJECTS:
            self._recent.clear()
        self._recent.update(hashes)
        reasons = Counter(verdict.reason for verdict in verdicts)
        n_votes = reasons.pop(None, 0)
        counts = n_votes, reasons.total(), len(messages) - len(verdicts)
        for outcome, count in zip(("vote", "set_aside", "duplicate"), counts, strict=True):
            self._metrics.messages.labels(route, outcome).inc(count)
        for reason in reasons:
            self._report(f"Keeping classifications aside: {reason}")

    def describe(self, descriptions: Sequence[Description], *, pooled: int = 0) -> None:
        """Store what the API says of subjects. ``pooled`` is the bit of a pool that they join."""
        if descriptions:
            with self._store.transaction():
                self._learn({each.id for each in descriptions}, descriptions, pooled=pooled)

    def withdraw(self, subject_ids: Collection[int]) -> None:
        """Take subjects out of the pool, until they are described as pooled again."""
        with self._store.transaction():
            found = subjects.find(self._store, subject_ids).values()
            subjects.save(self._store, [each._replace(pooled=0) for each in found])

    def add_key(self, key: pd.DataFrame) -> None:
        """Learn what upload ids stand for. It holds for subjects described before, too."""
        subjects.add_key(self._store, key)

    def learn_labels(self, workflow: Mapping[str, Any]) -> None:
        """Note this version's answers, and retry what was set aside for want of them."""
        with self._store.transaction():
            if self._judge.learn(workflow):
                self._judge.amend("reason NOTNULL")

    def _news(self, messages: Sequence[Message]) -> tuple[list[Message], dict[int, int]]:
        """The messages whose subjects must be looked up, and a hash of what each says of it.

        Most repeat what is already on disk.
        """
        news, hashes, always = [], {}, self._config.golds.must_hit
        for message in messages:
            classification, subject = message
            if not self._judge.is_ours(classification):
                continue
            if subject is not None:
                said = hash((to_json(subject.metadata), subject.updated_at))
                if self._recent.get(subject.id) == said and not always:
                    continue
                hashes[subject.id] = said
            news.append(message)
        return news, hashes

    def _learn(
        self, ids: set[int], descriptions: Iterable[Description], *, pooled: int = 0
    ) -> dict[int, Subject]:
        before = subjects.find(self._store, ids)
        known = {key: before.get(key) or Subject(key) for key in ids}
        for description in descriptions:
            subject = self._updated(known[description.id], description)
            known[subject.id] = (
                subject._replace(pooled=subject.pooled | pooled) if pooled else subject
            )
        subjects.save(self._store, [each for each in known.values() if each != before.get(each.id)])
        if self._config.golds.must_hit:  # A vote then depends on where the metadata puts the sim.
            edited = [old for key, old in before.items() if old.metadata != known[key].metadata]
            if edited:
                late = all(old.metadata is None for old in edited)  # Their votes are all aside.
                where = f"subject_id {IN_LIST}{' AND reason NOTNULL' * late}"
                self._judge.amend(where, json.dumps([old.id for old in edited]))
        return known

    def _updated(self, subject: Subject, description: Description) -> Subject:
        """Messages come in any order, so metadata is replaced only by what is no older."""
        _, metadata, updated_at, image = description
        if image or (image == "" and subject.image is None):
            subject = subject._replace(image=image)
        if subject.metadata is not None and (
            metadata is None
            or updated_at < subject.updated_at
            or metadata == from_json(subject.metadata)
        ):
            return subject
        subject = subject._replace(updated_at=updated_at)
        return subject.with_metadata(metadata or {}, self._config.golds)

    def _report(self, problem: str) -> None:
        """Log each kind of problem once."""
        if problem not in self._reported and len(self._reported) < MOST_REPORTED:
            self._reported.add(problem)
            log.warning("%s", " ".join(problem.split()))
