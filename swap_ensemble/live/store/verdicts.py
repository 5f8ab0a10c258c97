"""Whether a classification is a yes, a no, a grade or nothing, by the rules that exports follow."""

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
from swap_ensemble.live.store.workflows import followed
from swap_ensemble.zooniverse.grades import GradeRule
from swap_ensemble.zooniverse.messages import Classification

COMMON_LENGTH = 100
"""Annotations as short as this, such as "no marks", recur, and their verdicts are cached."""
AWAITS_METADATA = "golds.must_hit needs the subject's metadata, which has not come"


class Judge:
    """Live answers are indices, so each is named by the workflow version in which it was given."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self.workflows = followed(store)
        self._ours = {None: self.workflows.crowd[0]} | {each: each for each in self.workflows.every}
        """An extract names no workflow, and is taken only while there is but one."""
        self._unlabelled = {each: VoteRule(config.votes.of(each)) for each in self.workflows.crowd}
        self._versions: dict[int, dict[str, Any]] = {
            each: store.note(f"tasks:{each}", {}) for each in self.workflows.every
        }
        self._rule = lru_cache(self._rule_for)
        self._read_common = lru_cache(self._read)

    def is_ours(self, classification: Classification) -> bool:
        return classification.workflow_id in self._ours

    def verdict(self, classification: Classification, subject: Subject | None) -> Verdict:
        if (workflow := self._ours.get(classification.workflow_id)) is None:
            return Verdict(None, f"it belongs to workflow {classification.workflow_id}")
        if workflow == self.workflows.experts and classification.user_id is None:
            return Verdict(None, "it is in the experts' workflow, from someone not logged in")
        targets: tuple[Target, ...] = ()
        if self._config.golds.must_hit and workflow in self.workflows.crowd:
            if subject is None or subject.metadata is None:
                return Verdict(None, AWAITS_METADATA)
            targets = subject_facts(from_json(subject.metadata), self._config.golds).targets
        annotations = classification.annotations or "[]"
        read = self._read_common if len(annotations) < COMMON_LENGTH else self._read
        return read(workflow, classification.version or "", annotations, targets)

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
        number = int(workflow["id"])
        self._versions[number] = versions = self._store.note(note := f"tasks:{number}", {})
        if workflow["version"] in versions:
            return False
        versions[workflow["version"]] = workflow["tasks"]
        self._store.set_note(note, versions)
        self._rule.cache_clear()
        self._read_common.cache_clear()
        return True

    def _read(
        self, workflow: int, version: str, annotations: str, targets: tuple[Target, ...]
    ) -> Verdict:
        try:
            rule = self._rule(workflow, version)
            if isinstance(rule, GradeRule):
                return Verdict(None, grade=rule.grade(answers_in(from_json(annotations))))
            rule.check_version(version)
            return Verdict(rule.vote(answers_in(from_json(annotations)), targets))
        except NoVote as reason:
            which = f"in workflow {workflow}, " * (len(self.workflows.every) > 1)
            return Verdict(None, f"{which}{reason}"[:200])
        except Exception as error:  # It is kept, and must not take the rest of its batch with it.
            return Verdict(None, f"the annotations could not be read ({type(error).__name__})")

    def _rule_for(self, workflow: int, version: str) -> VoteRule | GradeRule:
        """Versions with the same first number differ only in wording, and so share indices."""
        major, versions = version_key(version)[:1], self._versions[workflow]
        alike = [known for known in versions if version_key(known)[:1] == major]
        tasks = versions[version if version in alike else alike[-1]] if alike else {}
        if workflow in self.workflows.grading:
            return GradeRule(tasks, self._config.votes.grade_labels)
        rule = self._unlabelled[workflow]
        return VoteRule.of_workflow(rule.settings, tasks) if alike else rule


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
