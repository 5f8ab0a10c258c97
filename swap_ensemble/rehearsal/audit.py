"""Is the log true to what was done, and are the service and the platform true to the log?"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from swap_ensemble.config import Config
from swap_ensemble.inputs.key import UPLOAD_ID_FIELD
from swap_ensemble.live.admission import Admissions
from swap_ensemble.live.grading import queues
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.review import fingerprint, for_experts
from swap_ensemble.live.store import subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.rehearsal.lead import Lead
from swap_ensemble.rehearsal.standin.project import CANDIDATE_SET, EXPERTS, Project
from swap_ensemble.rehearsal.standin.workflow import Workflow
from swap_ensemble.rehearsal.volunteers import Cast


def missing(store: Store, acknowledged: Collection[int]) -> int:
    """How many of the ``acknowledged`` classifications are not in the log."""
    return len(set(acknowledged) - {key for (key,) in store.rows("SELECT id FROM classifications")})


def faults(
    store: Store, project: Project, lead: Lead, cast: Sequence[Cast], config: Config
) -> dict[str, int]:
    """Counts that are all 0 once the service has caught up. The replay starts from nothing."""
    replay = Replay(store)
    found = Counter(_in_log(store, replay, lead, cast))
    with project.lock:
        for workflow in replay.workflows.crowd:
            found.update(_of_crowd(project.workflows[workflow], replay, lead))
        return (
            dict(found)
            | _of_graders(store, project, replay, config)
            | _of_uploads(project, lead, config)
        )


def conclusion(
    store: Store, project: Project, lead: Lead, cast: Sequence[Cast], config: Config
) -> tuple[dict[str, Any], dict[str, int]]:
    """Once the service has stopped: what the campaign found, and the faults in its last funnel."""
    tests = lead.subjects[lead.subjects["gold"].isna()]
    votes = [each for each in cast if isinstance(each.answer, int)]
    anonymous = [each.subject_id not in tests.index for each in votes if each.user_id is None]
    candidates = project.sets[config.zooniverse.candidate_set or 0] | {
        *project.workflows[EXPERTS].counts
    }
    outcome: dict[str, Any] = {
        "classifications": len(cast),
        "by_workflow": {str(key): each.counts.total() for key, each in project.workflows.items()},
        "retired": len(project.web.retired),
        "candidates": len(candidates),
        "lenses_among_candidates": sum(lead.is_lens[each] for each in candidates),
        "lenses_uploaded": int(tests["truth"].sum()),
        "anonymous_gold_share": sum(anonymous) / max(len(anonymous), 1),
        "later_subjects_seen": len(lead.later & {each.subject_id for each in votes}),
        "invited": len(_assigned(project)),
    }
    if (stage := Replay(store).stage) is None:
        return outcome, {}
    ours, theirs = stage.funnel(), store.note("review")["funnel"]
    unlike = sum(
        not np.allclose(value or 0, theirs[key] or 0, rtol=1e-4) for key, value in ours.items()
    )
    outcome |= {
        "funnel": ours,
        "lenses_confirmed": sum(lead.is_lens[each] for each in stage.confirmed()),
    }
    return outcome, {"figures of the funnel unlike the replay's": unlike}


def _in_log(store: Store, replay: Replay, lead: Lead, cast: Sequence[Cast]) -> dict[str, int]:
    rows = store.rows("SELECT id, subject_id, user_id, coalesce(vote, grade) FROM classifications")
    review, table = store.note("review") or {}, replay.subjects()
    applied = review.get("spent", 0) + review.get("repeat_views", 0)
    stored = subjects.find(store, lead.subjects.index.tolist())
    uploaded = lead.subjects[["subject_id", "gold"]].fillna(-1).itertuples()
    roles = {key: (s.object_id, -1 if s.gold is None else s.gold) for key, s in stored.items()}
    funnel = review.get("funnel") or {}
    budgets = review.get("budget"), funnel.get("look_budget"), funnel.get("refinement_budget")
    unmade = len(lead.banned ^ replay.banned) + (budgets != lead.budgets)
    unmade += len(lead.gilded - {*table["subject_id"][table["gold"].notna()]})
    looks = [each for each in cast if isinstance(each.answer, str)]
    counting = {  # Experts have no other workflow, so a person and a subject name a look.
        (each.user_id, each.subject_id)
        for each in looks
        if str(each.user_id) not in lead.banned and each.subject_id not in lead.gilded
    }
    graded = funnel.get("looks", 0) + funnel.get("refinement_votes", 0)
    return {
        "classifications never stored": len(cast) - len(rows),
        "answers unlike those given": len({*rows} - {*cast}),
        "votes not counted once": abs(applied - (len(cast) - len(looks))),
        "looks not counted once": abs(graded - len(counting)),
        "subjects unlike their key": sum(roles.get(key) != (*role,) for key, *role in uploaded),
        "changes not in force": unmade,
        "scores unlike the replay's": int(review.get("fingerprint") != fingerprint(table)),
    }


def _of_crowd(workflow: Workflow, replay: Replay, lead: Lead) -> dict[str, int]:
    table = replay.subjects()
    voted = {*table["subject_id"][table["gold"].isna() & (table["n_votes"] > 0)]}
    queue, retired = {*replay.queue().tolist()}, {*replay.retired().index}
    counted = workflow.counted()
    return {
        "retirements unlike the replay's": len(workflow.retired.keys() ^ retired),
        "queued subjects unlike the replay's": len((counted - retired - lead.gilded) ^ queue),
        "retired subjects not in the public count": len(retired & voted - counted),
        "workflows open without work, or closed with it": workflow.resource["active"]
        != bool(queue),
    }


def _of_graders(store: Store, project: Project, replay: Replay, config: Config) -> dict[str, int]:
    found = {}
    if replay.stage:
        wanted = queues(replay, Admissions(store, store).pool(replay), removed=())
        found["subjects to grade unlike the replay's"] = sum(
            len(queue ^ project.workflows[each].counted()) for each, queue in wanted.items()
        )
    if replay.workflows.refinement:
        invited, limit = {*map(int, store.note("invited", {}))}, config.zooniverse.invite
        assigned = _assigned(project)
        found["volunteers wrongly assigned"] = len(assigned ^ invited) + (len(assigned) > limit)
    if not replay.workflows.experts:
        table = replay.subjects().set_index("subject_id")
        likely = for_experts(table[table["gold"].isna() & (table["n_votes"] > 0)], config)
        found["candidates not passed on"] = len({*likely} - project.sets[CANDIDATE_SET])
    return found


def _of_uploads(project: Project, lead: Lead, config: Config) -> dict[str, int]:
    golds = {*lead.subjects.index[lead.subjects["gold"].notna()]}
    public = [{*subject["metadata"]} for subject in project.subjects.values()]
    training = project.sets[config.zooniverse.training_sets[0]]
    return {
        "golds not in the training set": len(golds ^ training),
        "subjects uploaded twice": len(project.subjects) - len(lead.subjects),
        "subjects with more than an id in public": sum(
            each != {UPLOAD_ID_FIELD} for each in public
        ),
    }


def _assigned(project: Project) -> set[int]:
    return {user for user, settings in project.user_settings.items() if settings}
