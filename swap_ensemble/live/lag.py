"""Noticing a part that falls behind without failing."""

from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.live.store.decisions import OPEN
from swap_ensemble.live.store.file import Store

LAG_SECONDS = 30  # chosen: thrice what a decision should take, and twice a replay of 10^7 votes


def lags(
    store: Store, scored_to: int, settings: ZooniverseConfig, *, since: float, now: float
) -> dict[str, str]:
    """What has waited too long, by the name of the part. Time before ``since`` does not count."""
    oldest_vote = store.value(
        "SELECT received_at FROM classifications WHERE position > ? AND reason ISNULL "
        "ORDER BY position LIMIT 1",
        scored_to,
    )
    # A decision that waits for an earlier one of its subject is the platform's delay, not ours.
    oldest_decision = store.value(
        "SELECT min(decided_at) FROM decisions AS this INDEXED BY open_decisions "
        f"WHERE {OPEN} AND state = 'due' AND action != 'promote' AND NOT EXISTS ("
        "  SELECT 1 FROM decisions INDEXED BY decisions_by_subject "
        "  WHERE subject_id = this.subject_id AND action != 'promote' AND state = 'sent')"
    )
    waits = {
        "scoring": (oldest_vote, "A vote has waited {:,.0f} s to be scored."),
        "sending": (
            oldest_decision if settings.write else None,
            "A decision has waited {:,.0f} s to be sent.",
        ),
    }
    return {
        part: sentence.format(waited)
        for part, (start, sentence) in waits.items()
        if start is not None and (waited := now - max(start, since)) > LAG_SECONDS
    }
