"""Whether a stored classification is a yes, a no or neither, by the rules that exports follow."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import from_json

from swap_ensemble.config import Config
from swap_ensemble.io.answers import NoVote, Target, VoteRule, answers_in, version_key
from swap_ensemble.io.golds import subject_facts
from swap_ensemble.io.store import subjects
from swap_ensemble.io.store.file import Store
from swap_ensemble.io.store.log import Classification, Verdict, stored
from swap_ensemble.io.store.subjects import Subject


class Judge:
    """Live answers are indices, so each is named by the workflow version in which it was given."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self._workflow = store.note("workflow")
        self._unlabelled = VoteRule(config.votes)
        self._versions: dict[str, dict[str, Any]] = store.note("tasks", {})
        self._rules: dict[str, VoteRule] = {}

    def is_ours(self, classification: Classification) -> bool:
        return classification.workflow_id in (self._workflow, None)

    def verdict(self, classification: Classification, subject: Subject | None) -> Verdict:
        if not self.is_ours(classification):
            return Verdict(None, f"it belongs to workflow {classification.workflow_id}")
        version = classification.version or ""
        rule = self._rules.get(version) or self._rule(version)
        try:
            rule.check_version(version)
            answers = answers_in(from_json(classification.annotations or "[]"))
            return Verdict(rule.vote(answers, self._targets(subject)))
        except NoVote as reason:
            return Verdict(None, str(reason)[:200])
        except Exception as error:  # It is kept, and must not take the rest of its batch with it.
            return Verdict(None, f"the annotations could not be read ({type(error).__name__})")

    def changes(self, where: str = "1", *values: object) -> Iterator[list[tuple[int, Verdict]]]:
        """Pages of the classifications that are now judged otherwise than when they were stored."""
        for page in stored(self._store, where, *values):
            ids = {each.subject_id for each, _ in page if self._config.golds.must_hit}
            known = subjects.find(self._store, ids)
            yield [
                (each.id, verdict)
                for each, old in page
                if (verdict := self.verdict(each, known.get(each.subject_id))) != old
            ]

    def learn(self, workflow: Mapping[str, Any]) -> bool:
        """Store the tasks of a workflow from the API. True if this version of them is new."""
        self._versions = self._store.note("tasks", {})
        if workflow["version"] in self._versions:
            return False
        self._versions[workflow["version"]] = workflow["tasks"]
        self._store.set_note("tasks", self._versions)
        self._rules.clear()
        return True

    def _rule(self, version: str) -> VoteRule:
        """Versions with the same first number differ only in wording, and so share indices."""
        major = version_key(version)[:1]
        alike = [known for known in self._versions if version_key(known)[:1] == major]
        if not alike:
            return self._unlabelled
        tasks = self._versions[version if version in alike else alike[-1]]
        labels = {
            key: [
                option.get("label", "") for option in task.get("answers") or task.get("tools", [])
            ]
            for key, task in tasks.items()
        }
        task = tasks.get(self._config.votes.task or next(iter(tasks), None), {})
        rule = VoteRule(self._config.votes, labels, marker=task.get("type") == "drawing")
        return self._rules.setdefault(version, rule)

    def _targets(self, subject: Subject | None) -> tuple[Target, ...]:
        if not self._config.golds.must_hit:
            return ()
        if subject is None or subject.metadata is None:
            raise NoVote("golds.must_hit needs the subject's metadata, which has not arrived")
        return subject_facts(from_json(subject.metadata), self._config.golds).targets
