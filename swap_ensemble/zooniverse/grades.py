"""The grade in a live classification, whose answers are indices."""

from collections.abc import Mapping, Sequence
from typing import Any

from swap_ensemble.grading.scale import grade_of
from swap_ensemble.inputs.answers import Answers, NoVote, plain_label


class GradeRule:
    """Reads the one question whose answers spell grades.

    ``tasks`` are the workflow's, where the API has given them. ``labels`` replace their answers.
    """

    def __init__(self, tasks: Mapping[str, Mapping[str, Any]], labels: Sequence[str] = ()) -> None:
        self._given, self._is_known = _grades(labels), bool(tasks)
        self.questions: dict[str, list[str | None]] = {}
        """The grade that each answer spells, by task."""
        for key, task in tasks.items():
            own = _grades([answer.get("label", "") for answer in task.get("answers") or ()])
            grades = self._given if len(own) == len(self._given) else own
            if len({*grades} - {None}) > 1:
                self.questions[key] = grades

    def grade(self, answers: Answers) -> str:
        """A, B, C or X, or raise ``NoVote``."""
        if not (self._is_known or self._given):
            raise NoVote(
                "a grade is an index, which needs zooniverse.project or votes.grade_labels"
            )
        questions = self.questions if self._is_known else dict.fromkeys(answers, self._given)
        chosen = [
            (questions[task], answer.choices[0])
            for task, answer in answers.items()
            if task in questions and answer and answer.kind in ("single", "multiple")
            if len(answer.choices) == 1
        ]
        if len(chosen) != 1:
            raise NoVote(f"{'several questions' if chosen else 'no question'} gave a grade")
        grades, choice = chosen[0]
        grade = grade_of(choice) if isinstance(choice, str) else dict(enumerate(grades)).get(choice)
        if grade is None:
            raise NoVote(f"the answer {str(choice)[:60]} is not A, B, C or X")
        return grade


def _grades(labels: Sequence[str]) -> list[str | None]:
    return [grade_of(plain_label(label)) for label in labels]
