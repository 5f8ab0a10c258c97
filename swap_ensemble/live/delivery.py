"""Sending stored decisions, again and again, until the platform shows them done."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product

from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.live.store import decisions
from swap_ensemble.live.store.decisions import Delivery
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.worker import backoff
from swap_ensemble.zooniverse.api import Zooniverse

BATCH = 100
RETIRING, PROMOTING = ("retire", "unretire"), ("promote",)
PLATFORM_REASONS = {
    "rejected": "nothing_here",
    "candidate": "consensus",
    "detected": "consensus",
    "vote_limit": "classification_count",
}

log = logging.getLogger(__name__)


class Courier:
    """Sends decisions and reads them back, which takes a request each and so is done apart.

    A subject retires from all of the volunteers' workflows, whose ``apis`` these are.
    """

    def __init__(self, store: Store, apis: Sequence[Zooniverse], config: ZooniverseConfig) -> None:
        self._store, self._apis, self._config = store, apis, config
        workflows = [api.workflow_id for api in apis]
        with store.transaction():
            if {*workflows} - {*store.note("retired_from", workflows[:1])}:
                decisions.send_again(store, now=time.time())
            store.set_note("retired_from", workflows)

    def send(self, actions: Sequence[str]) -> bool:
        """Send the new decisions among these ``actions``. True where more are waiting."""
        claimed = self._claim(actions, "due")
        self._send(claimed)
        return len(claimed) == BATCH

    def confirm(self, actions: Sequence[str]) -> bool:
        """Read back what went earlier, and repeat what is undone. True where more is waiting."""
        claimed = self._claim(actions, "sent")
        undone = self._read_back(claimed)
        now, pause = time.time(), self._config.poll_seconds
        next_tries = [(now + backoff(pause, each.checks + 1), each.id) for each in undone]
        decisions.postpone(self._store, next_tries)
        # A repeat could overtake a later decision, so the platform is first given time to act.
        self._send([delivery for delivery in undone if delivery.checks > 0])
        return len(claimed) == BATCH

    def _claim(self, actions: Sequence[str], state: str) -> list[Delivery]:
        now = time.time()
        retry_at = now + self._config.poll_seconds
        return decisions.claim(
            self._store, actions, states=[state], now=now, retry_at=retry_at, limit=BATCH
        )

    def _read_back(self, sent: Sequence[Delivery]) -> list[Delivery]:
        done, undone = list[Delivery](), list[Delivery]()
        try:
            for delivery in sent:
                (done if self._is_done(delivery) else undone).append(delivery)
        finally:
            decisions.mark(self._store, [delivery.id for delivery in done], "confirmed")
        for action, count in Counter(delivery.action for delivery in done).items():
            log.info("Confirmed: %s %d subjects", action, count)
        return undone

    def _is_done(self, delivery: Delivery) -> bool:
        if delivery.action != "promote":
            retired = (api.retirement(delivery.subject_id) is not None for api in self._apis)
            return all(each == (delivery.action == "retire") for each in retired)
        target = self._config.candidate_set
        return target is not None and self._apis[0].is_member(target, delivery.subject_id)

    def _send(self, deliveries: Sequence[Delivery]) -> None:
        groups = defaultdict(list)
        for delivery in deliveries:
            reason = PLATFORM_REASONS.get(delivery.reason, "other")
            groups[delivery.action, reason].append(delivery.subject_id)
        for api, ((action, reason), subject_ids) in product(self._apis, groups.items()):
            if action == "retire":
                api.retire(subject_ids, reason)
            elif action == "unretire":
                api.unretire(subject_ids)
            elif self._config.candidate_set and api is self._apis[0]:
                api.add(self._config.candidate_set, subject_ids)
