"""The workers that link one workflow on Zooniverse to the campaign."""

from collections.abc import Callable

from swap_ensemble.config import Config
from swap_ensemble.live.delivery import PROMOTING, RETIRING, Courier
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.listing import PoolSet, Removals, TrainingSets
from swap_ensemble.live.polling import Poller
from swap_ensemble.live.queue_set import QueueSet
from swap_ensemble.live.reductions import Reductions
from swap_ensemble.live.review import Plan
from swap_ensemble.live.steering import WorkflowKeeper
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.worker import Worker
from swap_ensemble.zooniverse.api import Zooniverse

PROMPT_SECONDS = 1.0
"""The pause of the workers that make no request unless there is something to send."""


def platform_workers(
    store: Store,
    intake: Intake,
    api: Zooniverse,
    config: Config,
    plan: Callable[[], Plan | None],
    may_retire: Callable[[], bool],
) -> list[Worker]:
    """A worker for each kind of request, so that one which keeps failing delays no other."""
    settings, removals = config.zooniverse, Removals(store, intake)
    usual, prompt = settings.poll_seconds, min(settings.poll_seconds, PROMPT_SECONDS)
    store.set_note("platform", {})
    sets: list[PoolSet | QueueSet] = []
    keeper = WorkflowKeeper(store, intake, api, config, lambda: all(each.listed for each in sets))
    courier = Courier(store, api, settings)
    steps: dict[str, tuple[Callable[[], bool | None], float]] = {
        "steer": (lambda: keeper.steer(plan()), usual),
        "golds": (TrainingSets(intake, api, settings).step, usual),
    }
    if settings.pool_set:
        sets.append(pool := PoolSet(store, removals, api, settings))
        steps["pool"] = pool.step, usual
    if settings.queue_set:
        sets.append(queue := QueueSet(store, removals, api, settings))
        steps["queue"] = lambda: queue.step(plan()), prompt
    if settings.poll:
        steps["poll"] = Poller(store, intake, api, overlap=settings.overlap_seconds).poll, usual
    if settings.write:
        steps["retire"] = lambda: may_retire() and courier.send(RETIRING), prompt
        steps["confirm"] = lambda: may_retire() and courier.confirm(RETIRING), usual
    if settings.write and settings.candidate_set:
        steps["promote"] = lambda: plan() is not None and courier.send(PROMOTING), prompt
        steps["confirm promotions"] = lambda: courier.confirm(PROMOTING), usual
    if settings.caesar_reducer:
        reductions = Reductions(store, api, settings)
        steps["reduce"] = lambda: reductions.post(plan()), usual
    return [Worker(name, step, seconds=seconds) for name, (step, seconds) in steps.items()]
