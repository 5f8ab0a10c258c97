"""The periodic look at the whole campaign, which costs time in proportion to its subjects."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.live.admission import Admissions
from swap_ensemble.live.grading import Funnel, Queues, queues, skilled
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.scorer import Scorer
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.problems import Problem
from swap_ensemble.live.store.subjects import SHARED_POOL, lacking_key, removed_by_hand

SHOWN = 12
SCHEDULE_LENGTH = 1000
COLUMNS = ("subject_id", "gold", "score", "log_odds", "n_votes", "n_yes", "lens_like", "retired_as")


class Plan(NamedTuple):
    """What the platform should look like."""

    pool: pd.Series
    """The uploaded test subjects that the plan knows of: the bits of each one's pools, by id."""
    queue: frozenset[int]
    retired: pd.Index
    spent: bool
    """Whether the budget is used up."""
    training_chances: list[float]
    """By the number of subjects seen. The last one holds from there on."""
    scores: pd.DataFrame
    """``score``, ``log_odds`` and ``n_votes`` of each test subject that has votes."""
    shown: list[int]
    """The subjects on the dashboard."""
    to_grade: Queues
    skilled: list[int]
    """The users who may be assigned the refinement workflow, best first."""

    def shown_from(self, pool_bit: int, subject_ids: Collection[int]) -> set[int]:
        """Those that belong with this pool. One that is in none goes with the shared pool."""
        ids = pd.Index([*subject_ids], np.int64)
        bits = self.pool.reindex(ids, fill_value=SHARED_POOL).to_numpy()
        return set(ids[bits & pool_bit > 0].tolist())


class Review(NamedTuple):
    plan: Plan
    digest: dict[str, Any]
    """For `status`."""
    problems: list[Problem]


class Reviewer:
    """While nothing happens, it gives the last review again."""

    def __init__(self, store: Store, reader: Store, scorer: Scorer, config: Config) -> None:
        self._store, self._scorer, self._config = store, scorer, config
        self._admissions = Admissions(store, reader)
        self._funnel = Funnel(config.live.review_seconds)
        self._last: tuple[object, Review] | None = None

    def review(self, *, final: bool = False) -> Review:
        """Promote candidates, and plan. The ``final`` one brings the funnel up to date too."""
        with self._scorer.lock:
            moved = self._admissions.log_moves(self._scorer.refresh())
            replay, removed = self._scorer.refresh(), {*removed_by_hand(self._store)}
            funnel = self._funnel.update(replay, now=final)
            known = replay.progress, replay.last_subject, removed
            if moved or funnel or self._last is None or self._last[0] != known:
                self._last = known, self._work_out(replay, removed)
            return self._last[1]

    def _work_out(self, replay: Replay, removed: set[int]) -> Review:
        config, pool = self._config, self._admissions.pool(replay)
        campaign, objects = replay.campaign, replay.objects
        voted, volunteers = campaign.subjects(voted=True)[[*COLUMNS]], campaign.volunteers()
        summary, queued = campaign.summary(), pd.Index(campaign.queue())
        chances = campaign.training_chance(np.arange(SCHEDULE_LENGTH)).round(3).tolist()
        queue, retired = pool.index.intersection(replay.queue()), replay.retired().index
        by_key = voted[voted["gold"].isna()]
        rows, ids = objects.subjects(by_key["subject_id"].to_numpy(np.int64))
        scores = by_key[["score", "log_odds", "n_votes"]].iloc[rows].set_axis(ids)
        tests, named = objects.named(by_key).set_index("subject_id"), objects.named(voted)
        to_grade = queues(replay, pool, removed)
        if config.zooniverse.candidate_set and not replay.workflows.experts:
            self._scorer.promote(for_experts(tests, config).tolist())
        problems = _problems(replay, volunteers, any_known=bool(len(tests) or len(pool)))
        n_unseen_in_queue = int((~queued.isin(voted["subject_id"])).sum())
        spent = summary["votes"] + summary["votes_banned"]
        top = tests.nlargest(SHOWN, "log_odds")
        flagged = volunteers[volunteers["flag"].notna()]
        digest = {
            **summary,
            "spent": spent,
            "queue": len(queued),
            "pooled": len(pool),
            "last_change": replay.last_change,
            "subjects_waiting": summary["subjects_waiting"] - n_unseen_in_queue,
            "fingerprint": fingerprint(named),
            "funnel": self._funnel.figures(replay, votes=spent, budget=summary["budget"]),
            "to_grade": {str(each): len(queue) for each, queue in to_grade.items()},
            "top": _records(top.reset_index()),
            "skills": np.histogram(volunteers["skill_bits"], bins=10, range=(0, 1))[0].tolist(),
            "leading": _records(volunteers.nlargest(SHOWN, "contribution")),
            "n_flagged": len(flagged),
            "flagged": _records(flagged.nlargest(4 * SHOWN, "n_votes")),
        }
        plan = Plan(
            pool=pool,
            queue=frozenset(queue.tolist()),
            retired=retired,
            spent=spent >= (summary["budget"] or np.inf),
            training_chances=chances,
            scores=scores,
            shown=top.index.tolist(),
            to_grade=to_grade,
            skilled=skilled(volunteers) if config.zooniverse.invite else [],
        )
        return Review(plan, digest, problems)


def fingerprint(subjects: pd.DataFrame) -> str:
    """A hash of every voted subject's online score, to compare one run with another.

    Log-odds are rounded, since their last bit can depend on how the votes were batched.
    """
    voted = subjects.loc[subjects["n_votes"] > 0, ["subject_id", "n_votes", "log_odds"]]
    voted = voted.assign(log_odds=voted["log_odds"].round(6) + 0.0)  # Adding turns -0.0 into 0.0.
    rows = pd.util.hash_pandas_object(voted.astype({"subject_id": np.int64}), index=False)
    return f"{rows.to_numpy().sum():016x}"


def for_experts(tests: pd.DataFrame, config: Config) -> pd.Index:
    """The ungraded rows that look like lenses. Only experts can tell those from look-alikes."""
    likely = (tests["lens_like"] > config.zooniverse.candidate_score) & (tests["n_yes"] > 0)
    return tests.index[likely & (tests["retired_as"] != "graded")]


def missing_key(store: Store) -> list[Problem]:
    if (subject_id := lacking_key(store)) is None:
        return []
    what = f"No key says what subject {subject_id} shows, so it has no prior and cannot be a gold."
    return [Problem(what, "Run `swap-ensemble add --key LIST-key.csv` with the key of its list.")]


def _problems(replay: Replay, volunteers: pd.DataFrame, *, any_known: bool) -> list[Problem]:
    found = [
        Problem(
            f"The {table.name} of change {table.change.id} name no known subject.",
            "Upload those subjects, or give their key with `add --key`. If the ids are wrong, "
            f"run `undo {table.change.id}`, and list them by object id or Zooniverse subject id.",
        )
        for table in replay.register.unmatched()
        if any_known and table.name != "golds"
    ]
    if n_unlisted := replay.register.n_unlisted:
        what = f"{n_unlisted:,} subjects of the pool are in no list, so they rank as average ones."
        found.append(
            Problem(what, "Give their list with `swap-ensemble add --priors` or --scores.")
        )
    unknown = replay.banned - replay.graders
    if strangers := unknown and unknown - {*volunteers["volunteer_id"].astype(str)}:
        what = f"No vote is from the banned {sorted(strangers)[:SHOWN]}."
        found.append(Problem(what, "--banned takes ids. To ban by login, use `ban`."))
    return found


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records", double_precision=15))
