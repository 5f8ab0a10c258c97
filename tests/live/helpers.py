"""Messages, and a service whose workers are stepped by hand, so that no test waits on a clock."""

import json
from contextlib import ExitStack
from itertools import count

from swap_ensemble.config import Config
from swap_ensemble.config.section import merge
from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.live.diagnosis import problems
from swap_ensemble.live.opening import Setup, connect, open_campaign
from swap_ensemble.live.service import Service
from swap_ensemble.live.store import decisions
from swap_ensemble.live.store.changes import Budgets
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.workflows import Workflows
from swap_ensemble.zooniverse.messages import Description

MARK = [{"x": 10.0, "y": 20.0, "tool": 0}]
SIM, DUD = {"#feedback_1_type": "LENS"}, {"#feedback_1_type": "DUD"}

# Published SWAP from even odds. A volunteer who got 4 sims and 4 duds right has both skills at
# 5/6, and so moves the odds by 5: two such votes pass either threshold.
PLAIN = {
    "crowd": {"model": "online", "prior": 0.5},
    "retirement": {"rule": "thresholds", "reject_below": 0.1},
}
READING = {"zooniverse": {"project": 10, "poll_seconds": 1e-9}}
WRITING = {"zooniverse": {**READING["zooniverse"], "write": True}}
SETS = {"zooniverse": {"queue_set": 30, "training_sets": [31], "pool_set": 32}}
OWN_PRIORS = {"crowd": {"prior": None}, "queue": {"random_share": 0.0}}


def posted(number, subject=501, user=7, value=(), metadata=None, **changes):
    """A classification as Caesar posts it."""
    return {
        "id": number,
        "workflow_id": 20,
        "workflow_version": "1.1",
        "subject_id": subject,
        "user_id": user,
        "annotations": {"T0": [{"task": "T0", "value": value}]},
        "metadata": {"session": f"tab-{user}"},
        "subject": {"id": subject, "metadata": metadata or {}},
        "created_at": "2025-03-04T09:08:07.123Z",
        **changes,
    }


def shows(object_id):
    return {"#object_id": str(object_id)}


def run(live, project, rounds=4):
    for _ in range(rounds):
        live.step()
        project.settle()


def reported(live):
    """What `status` and the dashboard open with."""
    return " ".join(f"{each.what} {each.remedy}" for each in problems(live.service.status()))


class Harness(ExitStack):
    def __init__(self, path):
        super().__init__()
        self.path = path
        self.numbers = count(1000)

    def start(self, *settings, workflows=(20,), priors=None, confirm=False, **setup):
        """Start, or restart, with the ``settings`` laid over each other."""
        self.close()
        merged = {}
        for layer in settings:
            merged = merge(merged, layer)
        self.store = self.enter_context(Store(self.path, "write"))
        given = Config.parse(merged) if settings else None
        if priors is not None:
            setup["knowledge"] = Knowledge(priors["prob"])
        budgets = Budgets(
            *(setup.pop(name, None) for name in ("budget", "looks", "refinement_budget"))
        )
        followed = Workflows(workflows, setup.pop("refinement", None), setup.pop("experts", None))
        config = open_campaign(
            self.store, followed, Setup(given, budgets=budgets, **setup), confirm=confirm
        )
        api = connect(config) if config.zooniverse.project else None
        self.service = Service(self.store, self.enter_context(Store(self.path)), config, api)
        self.service.scorer.refresh()
        return self

    def post(self, *messages):
        bodies = [
            each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages
        ]
        self.service.receive_posts(bodies)

    def vote(self, subject, *users, yes=False, metadata=None):
        """Post a vote from each user, and return the last classification's id."""
        for user in users:
            number = next(self.numbers)
            self.post(posted(number, subject, user, MARK if yes else [], metadata))
        return number

    def train(self, *users):
        for gold in range(4):
            self.vote(9000 + gold, *users, yes=True, metadata=SIM)
            self.vote(9100 + gold, *users, metadata=DUD)

    def pool(self, objects):
        """Upload subjects, given as the object id of each, and let the service find them."""
        described = [Description(key, shows(name)) for key, name in objects.items()]
        self.service.intake.describe(described, pooled=True)
        self.service.review()
        self.service.review()

    def retired(self):
        """The subjects that the stored decisions leave retired, once the scorer has caught up."""
        self.service.score()
        return set(decisions.retired(self.store))

    def step(self, *names):
        """Run the named workers once each, or all of them."""
        workers = {worker.name: worker for worker in self.service.workers}
        for name in names or workers:
            while workers[name].attempt() == 0 and name != "sqs":
                pass

    def subjects(self):
        return self.service.scorer.refresh().subjects().set_index("subject_id")

    def decisions(self):
        return self.store.rows(
            "SELECT subject_id, action, classification_id, state FROM decisions ORDER BY id"
        )
