"""The workers that link the campaign to its workflows on Zooniverse."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from swap_ensemble.config import Config
from swap_ensemble.live.delivery import PROMOTING, RETIRING, Courier
from swap_ensemble.live.grading_set import GradingSet, check_grading, invite
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.listing import PoolSet, Removals, TrainingSets
from swap_ensemble.live.polling import Poller
from swap_ensemble.live.queue_set import QueueSet
from swap_ensemble.live.reductions import Reductions
from swap_ensemble.live.review import Plan
from swap_ensemble.live.steering import WorkflowKeeper
from swap_ensemble.live.store import decisions
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.status import forget_unsent
from swap_ensemble.live.store.subjects import pool_bit
from swap_ensemble.live.store.workflows import followed
from swap_ensemble.live.worker import Worker
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.checks import GRADING_SETS

PROMPT_SECONDS = 1.0
"""The pause of the workers that make no request unless there is something to send."""


class Link:
    """A worker for each kind of request, so that one which keeps failing delays no other."""

    def __init__(
        self,
        store: Store,
        intake: Intake,
        api: Zooniverse,
        config: Config,
        plan: Callable[[], Plan | None],
    ) -> None:
        self._store, self._intake, self._config, self._plan = store, intake, config, plan
        self._settings, self._workflows = config.zooniverse, followed(store)
        self._apis = {each: api.of(each) for each in self._workflows.every}
        self._crowd = [self._apis[each] for each in self._workflows.crowd]
        forget_unsent(store)

    def workers(self, may_retire: Callable[[], bool]) -> Iterator[Worker]:
        store, settings, first = self._store, self._settings, self._crowd[0]
        sharing = defaultdict(list)
        for api in self._crowd:
            sharing[pool_bit(store, settings, api.workflow_id)].append(api)
        yield self._worker("golds", TrainingSets(self._intake, first, settings).step)
        for bit, apis in sharing.items():
            yield from self._for_pool(bit, apis)
        for workflow in self._workflows.grading:
            yield from self._for_grading(self._apis[workflow])
        for api in self._apis.values() if settings.poll else ():
            poller = Poller(store, self._intake, api, overlap=settings.overlap_seconds)
            yield self._worker("poll", poller.poll, api)
        if settings.write:
            yield from self._couriers(may_retire)
        if settings.caesar_reducer:
            yield self._worker("reduce", self._planned(Reductions(store, first, settings).post))

    def _for_pool(self, bit: int, apis: list[Zooniverse]) -> Iterator[Worker]:
        """For the workflows that draw on one pool, and so share a queue set."""
        store, settings = self._store, self._settings.of(apis[0].workflow_id)
        removals, sets = Removals(store, self._intake, bit), list[PoolSet | QueueSet]()
        for api in apis:
            keeper = WorkflowKeeper(
                store, self._intake, api, self._config, lambda: all(each.listed for each in sets)
            )
            yield self._worker("steer", self._planned(keeper.steer), api)
        if settings.pool_set:
            sets.append(pool := PoolSet(store, removals, apis[0], settings))
            yield self._worker("pool", pool.step, apis[0])
        if settings.queue_set:
            sets.append(queue := QueueSet(store, removals, apis, settings))
            yield self._worker("queue", self._planned(queue.step), apis[0], prompt=True)

    def _for_grading(self, api: Zooniverse) -> Iterator[Worker]:
        store, settings, role = self._store, self._settings, self._workflows.role(api.workflow_id)
        yield self._worker(
            "steer", partial(check_grading, store, self._intake, api, self._config), api
        )
        if subject_set := getattr(settings, GRADING_SETS[str(role)]):
            keeper = GradingSet(store, api, settings, subject_set)
            yield self._worker("grading", self._planned(keeper.step), api, prompt=True)
        if role == "refinement" and settings.invite:
            yield self._worker("invite", self._planned(partial(invite, store, api, settings)))

    def _couriers(self, may_retire: Callable[[], bool]) -> Iterator[Worker]:
        courier = Courier(self._store, self._crowd, self._settings)
        yield self._worker("retire", lambda: may_retire() and courier.send(RETIRING), prompt=True)
        yield self._worker("confirm", lambda: may_retire() and courier.confirm(RETIRING))
        if self._workflows.experts:
            decisions.cancel_promotions(self._store)
        elif self._settings.candidate_set:
            send = self._planned(lambda plan: plan is not None and courier.send(PROMOTING))
            yield self._worker("promote", send, prompt=True)
            yield self._worker("confirm promotions", partial(courier.confirm, PROMOTING))

    def _planned(self, step: Callable[[Plan | None], bool | None]) -> Callable[[], bool | None]:
        return lambda: step(self._plan())

    def _worker(
        self,
        task: str,
        step: Callable[[], bool | None],
        api: Zooniverse | None = None,
        *,
        prompt: bool = False,
    ) -> Worker:
        """Where there are several workflows, the name of a worker for one ends in its id."""
        name = f"{task} {api.workflow_id}" if api and len(self._apis) > 1 else task
        usual = self._settings.poll_seconds
        return Worker(name, step, seconds=min(usual, PROMPT_SECONDS) if prompt else usual)
