"""How a campaign stands, from its state file alone, whether or not the service is running."""

import json
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from swap_ensemble.live.store.decisions import OPEN, Decision
from swap_ensemble.live.store.file import Store, free_bytes, is_served
from swap_ensemble.live.store.problems import read_problems
from swap_ensemble.live.store.subjects import removed_by_hand
from swap_ensemble.live.store.workflows import followed

HOURS = 24
LISTED = 10
LATEST = 100


def read_status(store: Store, *, now: float) -> dict[str, Any]:
    """Counts from the log, and what the service last noted. Everything in it is plain JSON."""
    with store.transaction(write=False):
        service = store.note("service", {})
        workflows = followed(store)
        return {
            "at": now,
            "workflow": next(iter(workflows.crowd), None),
            "workflows": workflows._asdict(),
            "workflows_named": str(workflows),
            "running": is_served(store.path),
            "writing": service.get("writing", False),
            "started_at": service.get("started_at"),
            "heard_at": service.get("at"),
            "review_seconds": service.get("review_seconds", 0),
            "errors": service.get("errors", {}),
            "refused": service.get("refused", {}),
            "problems": [problem._asdict() for problem in read_problems(store)],
            "free_bytes": free_bytes(store.path),
            "votes": count_votes(store),
            "invited": sum(store.note("invited", {}).values()),
            "votes_by_route": dict(store.rows("SELECT route, sum(votes) FROM traffic GROUP BY 1")),
            "votes_by_hour": _votes_by_hour(store, now),
            **_pauses(store),
            "set_aside": set_aside(store),
            "latest_reasons": _latest_reasons(store),
            "unknown_kinds": dict(
                store.rows(
                    "SELECT unknown, count(*) FROM subjects WHERE unknown NOTNULL GROUP BY 1"
                )
            ),
            **_decisions(store, now),
            "review": store.note("review"),
            "platform": _platform(store) if service.get("linked") else None,
            "reductions": store.note("reductions", 0) if service.get("linked") else 0,
        }


def unsent(status: Mapping[str, Any]) -> list[str]:
    """What is waiting to be sent, or would be sent if writing were on."""
    counts = {action: n["due"] + n["sent"] for action, n in status["decisions"].items()}
    counts |= {"reductions": status["reductions"], **(status["platform"] or {})}
    phrases = {
        "retire": "retire {:,} subject{s}",
        "unretire": "bring back {:,} subject{s}",
        "promote": "add {:,} subject{s} to the candidate set",
        "add": "add {:,} subject{s} to the queue set",
        "remove": "remove {:,} subject{s} from the queue set",
        "add_to_grade": "add {:,} subject{s} to the sets for grading",
        "remove_graded": "remove {:,} subject{s} from the sets for grading",
        "invite": "assign the refinement workflow to {:,} volunteer{s}",
        "schedule": "set the chance of a gold to {0[0]:.0%} at first and {0[1]:.0%} in the end",
        "reductions": "post {:,} score{s} to Caesar",
    }
    due = [(phrase, counts[key]) for key, phrase in phrases.items() if counts.get(key)]
    return [phrase.format(count, s="s" * (count != 1)) for phrase, count in due]


def count_votes(store: Store) -> int:
    return store.value(
        "SELECT (SELECT coalesce(sum(n_votes), 0) FROM blocks) + count(*) FROM classifications "
        "WHERE position > (SELECT coalesce(max(last_position), 0) FROM blocks) AND vote NOTNULL"
    )


def set_aside(store: Store) -> dict[str, int]:
    """How many messages are kept aside for each reason, the commonest first."""
    return dict(
        store.rows(
            "SELECT reason, count(*) FROM (SELECT reason FROM classifications WHERE reason NOTNULL "
            "UNION ALL SELECT reason FROM unreadable) GROUP BY 1 ORDER BY 2 DESC, 1"
        )
    )


def note_unsent(store: Store, source: object, **unsent: object) -> None:
    """Tell `status` what the part that keeps ``source`` has still to send."""
    if store.note(note := f"platform:{source}") != unsent:
        store.set_note(note, unsent)


def forget_unsent(store: Store) -> None:
    store.write("DELETE FROM notes WHERE name GLOB 'platform*'")


def _platform(store: Store) -> dict[str, Any]:
    """What is still to be sent, with the counts of all parts added up."""
    merged: dict[str, Any] = {"by_hand": len(removed_by_hand(store))}
    for (noted,) in store.rows("SELECT value FROM notes WHERE name GLOB 'platform*'"):
        for key, value in json.loads(noted).items():
            so_far = merged.get(key)
            merged[key] = value + (so_far or 0) if isinstance(value, int) else value or so_far
    return merged


def _votes_by_hour(store: Store, now: float) -> list[int]:
    """Votes received live in each of the last hours, the latest last."""
    minute = int(now // 60)
    counts = dict(
        store.rows(
            "SELECT (?1 - minute) / 60, sum(votes) FROM traffic "
            "WHERE minute > ?1 - ?2 AND route != 'export' GROUP BY 1",
            minute,
            60 * HOURS,
        )
    )
    return [counts.get(hours_ago, 0) for hours_ago in reversed(range(HOURS))]


def _pauses(store: Store) -> dict[str, Any]:
    """When the last live vote came, and the longest pause in the day before it, to the minute."""
    minutes = store.rows(
        "SELECT DISTINCT minute FROM traffic WHERE route != 'export' ORDER BY 1 DESC LIMIT ?",
        60 * HOURS,
    )
    ends = [60 * (minute + 1) for (minute,) in minutes]
    pauses = (end - start for end, start in pairwise(ends) if ends[0] - end < 3600 * HOURS)
    return {"last_vote_at": ends[0] if ends else None, "longest_pause": max(pauses, default=0)}


def _latest_reasons(store: Store) -> list[str | None]:
    """Why each of the latest live messages gave no vote, the newest first. None is a vote."""
    latest = (
        "SELECT * FROM (SELECT received_at, reason, route FROM {} ORDER BY rowid DESC LIMIT ?1)"
    )
    rows = store.rows(
        f"SELECT reason FROM ({latest.format('classifications')} UNION ALL "
        f"{latest.format('unreadable')}) WHERE route != 'export' "
        "ORDER BY received_at DESC LIMIT ?1",
        LATEST,
    )
    return [reason for (reason,) in rows]


def _decisions(store: Store, now: float) -> dict[str, Any]:
    counts: dict[str, dict[str, int]] = {}
    for action, state, count in store.rows(
        "SELECT action, state, count(*) FROM decisions WHERE state != 'cancelled' GROUP BY 1, 2"
    ):
        counts.setdefault(action, {"due": 0, "sent": 0, "confirmed": 0})[state] = count
    waiting = store.rows(
        f"SELECT decided_at, {', '.join(Decision._fields)} FROM decisions "
        f"INDEXED BY open_decisions WHERE {OPEN} ORDER BY id LIMIT {LISTED}"
    )
    return {
        "decisions": counts,
        "backlog": sum(states["due"] + states["sent"] for states in counts.values()),
        "backlog_seconds": now - waiting[0][0] if waiting else 0,
        "waiting": [Decision(*row[1:])._asdict() for row in waiting],
    }
