"""Decisions, from the vote that caused each to its confirmation by the platform."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from swap_ensemble.live.store.file import IN_LIST, Store

OPEN = "state IN ('due', 'sent')"


class Decision(NamedTuple):
    subject_id: int
    action: str
    reason: str
    classification_id: int | None


class Delivery(NamedTuple):
    """A decision on its way. ``checks`` counts the times that it was read back in vain."""

    id: int
    subject_id: int
    action: str
    reason: str
    state: str
    checks: int


def record(store: Store, decisions: Sequence[Decision], *, now: float) -> None:
    """Store decisions. One that undoes an unsent decision is cancelled along with it."""
    if not decisions:
        return
    with store.transaction():
        ids = json.dumps([decision.subject_id for decision in decisions])
        unsent = dict(
            store.rows(
                "SELECT subject_id, id FROM decisions INDEXED BY decisions_by_subject "
                f"WHERE subject_id {IN_LIST} AND action != 'promote' AND state = 'due' "
                "AND NOT checks",  # One with checks is due again, and has been sent before.
                ids,
            )
        )
        first = store.value("SELECT coalesce(max(id), 0) + 1 FROM decisions")
        cancelled = []
        for number, decision in enumerate(decisions, first):
            if decision.action == "promote":
                continue
            if (undone := unsent.pop(decision.subject_id, None)) is None:
                unsent[decision.subject_id] = number
            else:
                cancelled += [undone, number]
        store.write(
            "INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, 'due', 0, 0)",
            [(number, *decision, now) for number, decision in enumerate(decisions, first)],
        )
        mark(store, cancelled, "cancelled")


def reclaim(store: Store, subject_id: int, *, now: float) -> None:
    """Decide to bring back a subject that was found retired, unless a decision explains that."""
    with store.transaction():
        (explained,) = store.rows(
            f"SELECT total(action = 'retire') > total(action = 'unretire') OR total({OPEN}) "
            "FROM decisions WHERE subject_id = ? AND action != 'promote'",
            subject_id,
        )[0]
        if not explained:
            store.write(
                "INSERT INTO decisions VALUES (NULL, ?, ?, ?, NULL, ?, ?, 0, 0)",
                [
                    (subject_id, "retire", "found retired", now, "confirmed"),
                    (subject_id, "unretire", "still in the queue", now, "due"),
                ],
            )


def send_again(store: Store, *, now: float) -> None:
    """Make each standing retirement due once more, for a workflow that has joined since."""
    store.write(
        "UPDATE decisions SET state = 'due', checks = 1, next_try = 0, decided_at = ? "
        "WHERE action = 'retire' AND state = 'confirmed' AND id IN (SELECT max(id) FROM decisions "
        "WHERE action != 'promote' AND state != 'cancelled' GROUP BY subject_id)",
        [(now,)],
    )


def retired(store: Store) -> list[int]:
    """The subjects that the decisions so far, sent or not, leave retired."""
    listed = store.value(
        "SELECT json_group_array(subject_id) FROM (SELECT subject_id FROM decisions "
        "GROUP BY subject_id HAVING sum(action = 'retire') > sum(action = 'unretire'))"
    )
    return json.loads(listed)


def promoted(store: Store, subject_ids: Collection[int]) -> set[int]:
    """Those of ``subject_ids`` that have been promoted, or are about to be."""
    rows = store.rows(
        f"SELECT subject_id FROM decisions WHERE subject_id {IN_LIST} "
        "AND action = 'promote' AND state != 'cancelled'",
        json.dumps([*subject_ids]),
    )
    return {subject_id for (subject_id,) in rows}


def withdraw_promotions(store: Store, *, keep: Collection[int]) -> None:
    """Cancel the promotions that have not been sent, but for those of ``keep``."""
    store.write(
        "UPDATE decisions SET state = 'cancelled' "
        f"WHERE {OPEN} AND state = 'due' AND action = 'promote' AND subject_id NOT {IN_LIST}",
        [(json.dumps([*keep]),)],
    )


def cancel_promotions(store: Store) -> None:
    """Give up those that are unconfirmed, now that the experts' stage keeps their set."""
    store.write(f"UPDATE decisions SET state = 'cancelled' WHERE {OPEN} AND action = 'promote'")


def claim(
    store: Store,
    actions: Sequence[str],
    *,
    now: float,
    retry_at: float,
    limit: int,
    states: Sequence[str] = ("due", "sent"),
) -> list[Delivery]:
    """The decisions to work on now, as they were before being marked as sent.

    The mark comes first, so that a crash cannot hide a request that did arrive. The platform
    acts late and in any order, so a decision waits for its subject's earlier one. It also
    waits for the subject's metadata, since the subject may turn out to be a gold.
    """
    with store.transaction():
        rows = store.rows(
            f"SELECT {', '.join(Delivery._fields)} FROM decisions AS this "
            f"WHERE {OPEN} AND next_try <= ?2 AND action IN (SELECT value FROM json_each(?1)) "
            "AND state IN (SELECT value FROM json_each(?4)) "
            "AND NOT EXISTS (SELECT 1 FROM decisions INDEXED BY decisions_by_subject "
            f"  WHERE subject_id = this.subject_id AND id < this.id AND {OPEN} "
            "  AND action IN (SELECT value FROM json_each(?1))) "
            "AND NOT EXISTS (SELECT 1 FROM subjects WHERE id = this.subject_id AND metadata ISNULL)"
            "ORDER BY next_try LIMIT ?3",
            json.dumps(actions),
            now,
            limit,
            json.dumps(states),
        )
        claimed = [Delivery(*row) for row in rows]
        mark(store, [delivery.id for delivery in claimed], "sent", next_try=retry_at)
    return claimed


def mark(store: Store, ids: Sequence[int], state: str, *, next_try: float = 0) -> None:
    rows = [(state, next_try, decision_id) for decision_id in ids]
    store.write("UPDATE decisions SET state = ?, next_try = ? WHERE id = ?", rows)


def postpone(store: Store, next_tries: Sequence[tuple[float, int]]) -> None:
    """Note a fruitless check of each decision id, and when to try again."""
    store.write("UPDATE decisions SET checks = checks + 1, next_try = ? WHERE id = ?", next_tries)
