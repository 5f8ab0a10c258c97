"""Whether a stored classification is a yes, a no or neither, by the rules that exports follow."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from swap_ensemble.config import Config
from swap_ensemble.inputs.answers import NoVote, Target, VoteRule, answers_in, version_key
from swap_ensemble.inputs.golds import subject_facts
from swap_ensemble.live.store import log, subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import Verdict
from swap_ensemble.live.store.subjects import Subject
from swap_ensemble.zooniverse.messages import Classification

COMMON_LENGTH = 100
"""Annotations as short as this, such as "no marks", recur, and their verdicts are cached."""


class Judge:
    """Live answers are indices, so each is named by the workflow version in which it was given."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self._workflow = store.note("workflow")
        self._settings = config.votes.of(self._workflow)
        self._unlabelled = VoteRule(self._settings)
        self._versions: dict[str, dict[str, Any]] = store.note("tasks", {})
        self._rule = lru_cache(self._rule_for)
        self._read_common = lru_cache(self._read)

    def is_ours(self, classification: Classification) -> bool:
        return classification.workflow_id in (self._workflow, None)

    def verdict(self, classification: Classification, subject: Subject | None) -> Verdict:
        if not self.is_ours(classification):
            return Verdict(None, f"it belongs to workflow {classification.workflow_id}")
        if (targets := self._targets(subject)) is None:
            return Verdict(None, "golds.must_hit needs the subject's metadata, which has not come")
        annotations = classification.annotations or "[]"
        read = self._read_common if len(annotations) < COMMON_LENGTH else self._read
        return read(classification.version or "", annotations, targets)

    def amend(self, where: str = "1", *values: object) -> int:
        """Judge again the stored classifications that meet ``where``, and count the changes."""
        n_changed = 0
        for page in log.stored(self._store, where, *values):
            ids = {each.subject_id for each, _ in page if self._config.golds.must_hit}
            known = subjects.find(self._store, ids)
            changes = [
                (each.id, verdict)
                for each, old in page
                if (verdict := self.verdict(each, known.get(each.subject_id))) != old
            ]
            log.amend(self._store, changes)
            n_changed += len(changes)
        return n_changed

    def learn(self, workflow: Mapping[str, Any]) -> bool:
        """Store the tasks of a workflow from the API. True if this version of them is new."""
        self._versions = self._store.note("tasks", {})
        if workflow["version"] in self._versions:
            return False
        self._versions[workflow["version"]] = workflow["tasks"]
        self._store.set_note("tasks", self._versions)
        self._rule.cache_clear()
        self._read_common.cache_clear()
        return True

    def _read(self, version: str, annotations: str, targets: tuple[Target, ...]) -> Verdict:
        try:
            (rule := self._rule(version)).check_version(version)
            return Verdict(rule.vote(answers_in(from_json(annotations)), targets))
        except NoVote as reason:
            return Verdict(None, str(reason)[:200])
        except Exception as error:  # It is kept, and must not take the rest of its batch with it.
            return Verdict(None, f"the annotations could not be read ({type(error).__name__})")

    def _rule_for(self, version: str) -> VoteRule:
        """Versions with the same first number differ only in wording, and so share indices."""
        major = version_key(version)[:1]
        alike = [known for known in self._versions if version_key(known)[:1] == major]
        if not alike:
            return self._unlabelled
        tasks = self._versions[version if version in alike else alike[-1]]
        return VoteRule.of_workflow(self._settings, tasks)

    def _targets(self, subject: Subject | None) -> tuple[Target, ...] | None:
        if not self._config.golds.must_hit:
            return ()
        if subject is None or subject.metadata is None:
            return None
        return subject_facts(from_json(subject.metadata), self._config.golds).targets


def reread(store: Store, before: Config, config: Config) -> int:
    """Retry what was set aside, and read everything again if ``config`` would read it otherwise.

    Returns the number of classifications whose verdict changed.
    """
    with store.transaction():
        for page in subjects.pages(store) if config.golds != before.golds else ():
            described = ((each, from_json(each.metadata)) for each in page if each.metadata)
            subjects.save(
                store, [each.with_metadata(data, config.golds) for each, data in described]
            )
        same = (config.votes, config.golds) == (before.votes, before.golds)
        return Judge(store, config).amend("reason NOTNULL" if same else "1")
