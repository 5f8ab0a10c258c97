"""Grids, in which a volunteer picks from many subjects at once. Each member gets a vote."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from swap_ensemble.inputs.answers import Answer, Answers, NoVote
from swap_ensemble.inputs.exports.classifications import Export


def split_grids(export: Export, tasks: Mapping[str, str]) -> None:
    """Turn each row of a grid task into a Yes or a No for each member.

    ``tasks`` has the key of that task, by workflow. The platform makes a subject to stand for
    each grid. Its metadata names the members, or else its id comes before theirs.
    """

    def picked(workflow: str, answers: Answers) -> frozenset[str | int] | None:
        if workflow not in tasks:
            return None
        answer = answers.get(tasks[workflow])
        if answer is None or answer.kind not in ("grid", "empty"):
            raise NoVote(f"task {tasks[workflow]} has no answer to a grid")
        return frozenset(answer.choices)

    picks = export.interpret(picked)
    listed = [ids.split(";") for ids in export.rows["subject_id"]]
    lacks_its_own = any(ids[0] in (chosen or ()) for ids, chosen in zip(listed, picks, strict=True))
    no = len(export.answers)
    export.answers += [dict.fromkeys(tasks.values(), Answer("single", (a,))) for a in ("No", "Yes")]
    subjects: list[str] = []
    answers: list[int] = []
    sizes = np.zeros(len(listed), int)
    for row, code in enumerate(export.rows["answers"]):
        ids, chosen = listed[row], picks[row]
        members = next(filter(None, map(export.grids.get, ids)), ids if lacks_its_own else ids[1:])
        if chosen is None:
            split = {";".join(ids): code}
        else:
            known = members if chosen <= {*members} else []
            split = {each: no + (each in chosen) for each in known}
        subjects += split
        answers += split.values()
        sizes[row] = len(split)
    export.ledger.counts["grids"] += int((pd.notna(picks) & (sizes > 0)).sum())
    export.skip(sizes == 0, "the members of this grid of subjects are not in subject_data")
    rows = export.rows.iloc[np.repeat(np.arange(len(export.rows)), sizes[sizes > 0])]
    export.rows = rows.assign(subject_id=pd.Categorical(subjects), answers=answers)
