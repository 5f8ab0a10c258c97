"""Is the log true to what was done, and are the service and the platform true to the log?"""

from collections.abc import Collection, Sequence
from typing import Any

from swap_ensemble.config import Config
from swap_ensemble.inputs.key import UPLOAD_ID_FIELD
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.review import fingerprint, for_experts
from swap_ensemble.live.store import subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.rehearsal.lead import Lead
from swap_ensemble.rehearsal.standin.project import CANDIDATE_SET, Project
from swap_ensemble.rehearsal.volunteers import Cast


def missing(store: Store, acknowledged: Collection[int]) -> int:
    """How many of the ``acknowledged`` classifications are not in the log."""
    return len(set(acknowledged) - {key for (key,) in store.rows("SELECT id FROM classifications")})


def faults(
    store: Store, project: Project, lead: Lead, cast: Sequence[Cast], config: Config
) -> dict[str, int]:
    """Counts that are all 0 once the service has caught up. The replay starts from nothing."""
    replay = Replay(store)
    with project.lock:
        on_platform = _on_platform(project, replay, lead, config)
    return _in_log(store, replay, lead, cast) | on_platform


def outcome(project: Project, lead: Lead, cast: Sequence[Cast]) -> dict[str, Any]:
    tests = lead.subjects[lead.subjects["gold"].isna()]
    anonymous = [each.subject_id not in tests.index for each in cast if each.user_id is None]
    return {
        "classifications": len(cast),
        "retired": len(project.web.retired),
        "candidates": len(project.sets[CANDIDATE_SET]),
        "lenses_among_candidates": int(tests["truth"][[*project.sets[CANDIDATE_SET]]].sum()),
        "lenses_uploaded": int(tests["truth"].sum()),
        "anonymous_gold_share": sum(anonymous) / max(len(anonymous), 1),
        "later_subjects_seen": len(lead.later & {each.subject_id for each in cast}),
    }


def _in_log(store: Store, replay: Replay, lead: Lead, cast: Sequence[Cast]) -> dict[str, int]:
    rows = store.rows("SELECT id, subject_id, user_id, vote FROM classifications")
    review, table = store.note("review") or {}, replay.subjects()
    applied = review.get("spent", 0) + review.get("repeat_views", 0)
    stored = subjects.find(store, lead.subjects.index.tolist())
    uploaded = lead.subjects[["subject_id", "gold"]].fillna(-1).itertuples()
    roles = {key: (s.object_id, -1 if s.gold is None else s.gold) for key, s in stored.items()}
    unmade = len(lead.banned ^ replay.banned) + (review.get("budget") != lead.budget)
    unmade += len(lead.gilded - {*table["subject_id"][table["gold"].notna()]})
    return {
        "classifications never stored": len(cast) - len(rows),
        "votes unlike those cast": sum(cast[key - 1] != tuple(rest) for key, *rest in rows),
        "classifications not counted once": abs(applied - len(rows)),
        "subjects unlike their key": sum(roles.get(key) != (*role,) for key, *role in uploaded),
        "changes not in force": unmade,
        "scores unlike the replay's": int(review.get("fingerprint") != fingerprint(table)),
    }


def _on_platform(project: Project, replay: Replay, lead: Lead, config: Config) -> dict[str, int]:
    table, settings = replay.subjects(), config.zooniverse
    tests = table[table["gold"].isna() & (table["n_votes"] > 0)]
    likely = {*for_experts(tests.set_index("subject_id"), config)}
    queue, retired = {*replay.queue().tolist()}, {*replay.retired().index}
    counted = project.web.counted()
    golds = {*lead.subjects.index[lead.subjects["gold"].notna()]}
    public = [{*subject["metadata"]} for subject in project.subjects.values()]
    return {
        "retirements unlike the replay's": len(project.web.retired.keys() ^ retired),
        "queued subjects unlike the replay's": len((counted - retired - lead.gilded) ^ queue),
        "retired subjects not in the public count": len(retired & {*tests["subject_id"]} - counted),
        "candidates not passed on": len(likely - project.sets[CANDIDATE_SET]),
        "workflow open without work, or closed with it": project.web.resource["active"]
        != bool(queue),
        "golds not in the training set": len(golds ^ project.sets[settings.training_sets[0]]),
        "subjects uploaded twice": len(project.subjects) - len(lead.subjects),
        "subjects with more than an id in public": sum(
            each != {UPLOAD_ID_FIELD} for each in public
        ),
    }
